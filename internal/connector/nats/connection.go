package nats

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/setting"
	"github.com/shamal-stream/shamal/internal/grant"
)

const (
	// requestTimeout is for a connection to one server, and for each of JetStream's answers.
	requestTimeout = 5 * time.Second
	pingPeriod     = 10 * time.Second
	firstRetry     = 50 * time.Millisecond
	longestWait    = 2 * time.Second
	maxAdvertised  = 32
)

var errNoAnswer = errors.New("the server did not answer in time")

func backOff(failures int) time.Duration {
	wait := min(firstRetry<<min(failures, 10), longestWait)
	return wait - rand.N(wait/4)
}

// server is a place to dial, and the name that its certificate must have.
type server struct{ address, name string }

// cluster makes a task's connections, one after another. The client's own reconnecting
// is off: it hides why it fails, and sends later what the engine has already replayed.
type cluster struct {
	config            *setting.Config
	signIn            nats.Option
	seeds, advertised []server
	// turn picks the server to try first, so that one which hangs does not keep the others waiting.
	turn int
	last *link
}

func newCluster(config *setting.Config) (*cluster, error) {
	option, err := signIn(config)
	if _, tlsErr := config.TLS(); !grant.Refused(tlsErr) {
		err = errors.Join(err, tlsErr)
	}
	if err != nil {
		return nil, component.Fatal(err)
	}
	c := &cluster{config: config, signIn: option}
	addresses, _ := servers(config)
	for _, address := range addresses {
		host, _, _ := net.SplitHostPort(address)
		c.seeds = append(c.seeds, server{address, host})
	}
	return c, nil
}

// connect tries each server once. onError hears of what the server refuses, such
// as a forbidden subject, and reports whether the link is still of use.
func (c *cluster) connect(ctx context.Context, onError func(error) bool) (*link, error) {
	c.learn()
	all := slices.Concat(c.seeds, c.advertised)
	failures := make([]error, len(all))
	for range all {
		i := c.turn % len(all)
		c.turn++
		l, err := c.dial(ctx, all[i], onError)
		if err == nil {
			c.last = l
			return l, nil
		}
		failures[i] = fmt.Errorf("cannot connect to the server at %s: %w", all[i].address, err)
		if ctx.Err() != nil {
			break
		}
	}
	// A missing grant is what the user can mend.
	if i := slices.IndexFunc(failures, grant.Refused); i >= 0 {
		first := cmp.Or(failures...)
		if !grant.Refused(first) {
			return nil, fmt.Errorf("%w; %w", first, failures[i])
		}
	}
	return nil, cmp.Or(failures...)
}

// learn takes the servers that the last link was told of.
func (c *cluster) learn() {
	if c.last == nil {
		return
	}
	found := []server{c.last.server}
	for _, url := range c.last.DiscoveredServers() {
		_, address, _ := strings.Cut(url, "://")
		name, _, _ := net.SplitHostPort(address)
		if net.ParseIP(name) != nil { // Servers advertise addresses, while certificates have names.
			name = c.last.server.name
		}
		found = append(found, server{address, name})
	}
	// A server that is down is not advertised, and may be the first to come back.
	found, c.advertised, c.last = append(found, c.advertised...), nil, nil
	for _, s := range found {
		same := func(other server) bool { return other.address == s.address }
		if len(c.advertised) < maxAdvertised && isAddress(s.address) && !slices.ContainsFunc(c.seeds, same) && !slices.ContainsFunc(c.advertised, same) {
			c.advertised = append(c.advertised, s)
		}
	}
}

func (c *cluster) dial(ctx context.Context, to server, onError func(error) bool) (*link, error) {
	l := &link{server: to}
	l.alive, l.end = context.WithCancelCause(context.Background())
	options := []nats.Option{
		c.signIn, nats.Name("shamal"), nats.NoReconnect(), nats.SkipHostLookup(), nats.SetCustomDialer(l),
		nats.Timeout(requestTimeout), nats.FlusherTimeout(requestTimeout), nats.PingInterval(pingPeriod),
		nats.ClosedHandler(func(conn *nats.Conn) {
			l.end(fmt.Errorf("lost the connection to %s: %w", to.address, cmp.Or(conn.LastError(), nats.ErrConnectionClosed)))
		}),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			if !onError(err) {
				l.end(err)
			}
		}),
	}
	if wantsTLS(c.config) {
		// The files are read each time, since they may be renewed, or granted late.
		secure, err := c.config.TLS()
		if err != nil {
			return nil, err
		}
		secure.ServerName = cmp.Or(secure.ServerName, to.name)
		if options = append(options, nats.Secure(secure)); c.config.Bool("tls_first") {
			options = append(options, nats.TLSHandshakeFirst())
		}
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var err error
	if l.socket, err = c.config.Gate.DialContext(ctx, "tcp", to.address); err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, l.cut)()
	if l.Conn, err = nats.Connect("nats://"+to.address, options...); err != nil {
		l.cut()
		return nil, l.explain(cmp.Or(ctx.Err(), err))
	}
	if l.js, err = jetstream.New(l.Conn, jetstream.WithDefaultTimeout(requestTimeout)); err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

// link is one connection to one server. It is not mended once it breaks.
type link struct {
	*nats.Conn
	js     jetstream.JetStream
	server server
	socket net.Conn
	// alive ends with the link, and its cause says why.
	alive context.Context
	end   context.CancelCauseFunc
}

// Dial gives the client the socket that came through the gate. It can have no other.
func (l *link) Dial(_, _ string) (net.Conn, error) { return l.socket, nil }

// cut also ends a write that is blocked.
func (l *link) cut() { l.socket.Close() }

func (l *link) close() {
	l.cut()
	l.Close()
}

// within returns a context that also ends with the link.
func (l *link) within(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(parent)
	stop := context.AfterFunc(l.alive, cancel)
	return ctx, func() { stop(); cancel() }
}

// explain returns the cause behind the error of a request.
func (l *link) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case l.alive.Err() != nil:
		return context.Cause(l.alive)
	case errors.Is(err, context.DeadlineExceeded):
		return errNoAnswer
	case errors.Is(err, nats.ErrNoResponders):
		return fmt.Errorf("JetStream does not answer; check that the server and the account have it enabled (%w)", err)
	}
	return err
}
