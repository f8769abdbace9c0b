package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/setting"
	"github.com/shamal-stream/shamal/internal/grant"
	"github.com/shamal-stream/shamal/internal/topology"
)

const (
	dialTimeout = 10 * time.Second
	// A failed connection is taken to explain other errors for this long.
	failureLife = 10 * time.Second
	firstRetry  = 50 * time.Millisecond
	longestWait = 2 * time.Second
	// metadataAge is how long a new partition can go unnoticed.
	metadataAge = 10 * time.Second
)

var errNoAnswer = errors.New("the brokers did not answer in time")

var brokersSetting = setting.Setting{Name: "brokers", Type: setting.TextList, Required: true, Help: "One or more of the cluster's brokers, as `HOST:PORT`"}

var securitySettings = slices.Concat([]setting.Setting{
	{Name: "sasl", Type: setting.Text, Choices: []string{"plain", "scram-sha-256", "scram-sha-512"}, Help: "How to sign in"},
	{Name: "username", Type: setting.Text, Help: "For `sasl`"},
	{Name: "password", Type: setting.Text, Help: "For `sasl`"},
	{Name: "tls", Type: setting.Bool, Default: false, Help: "Connect with TLS. Any `tls_` setting also turns it on"},
}, setting.TLSSettings)

// brokers also takes a list with commas, as Kafka's own tools do.
func brokers(config *setting.Config) (addresses []string) {
	for _, text := range config.TextList("brokers") {
		for address := range strings.SplitSeq(text, ",") {
			addresses = append(addresses, strings.TrimSpace(address))
		}
	}
	return addresses
}

func checkConnection(config *setting.Config) error {
	var problems []error
	for i, address := range brokers(config) {
		if !topology.HasSecret(address) && !isAddress(address) {
			// It is not shown, since it may be a URL with a password.
			problems = append(problems, config.Errorf("brokers", "broker %d is not HOST:PORT; write one such as localhost:9092, with no scheme", i+1))
		}
	}
	for _, name := range []string{"username", "password"} {
		if config.Given("sasl") && !config.Given(name) {
			problems = append(problems, config.Errorf("sasl", "sasl needs a %s; add one", name))
		} else if config.Given(name) && !config.Given("sasl") {
			problems = append(problems, config.Errorf(name, "%s is for sasl; add sasl: plain, scram-sha-256 or scram-sha-512", name))
		}
	}
	if config.Given("tls") && !config.Bool("tls") && config.TLSGiven() {
		problems = append(problems, config.Errorf("tls", "tls is false, but there are tls_ settings; remove one or the other"))
	}
	return errors.Join(problems...)
}

func isAddress(address string) bool {
	host, port, err := net.SplitHostPort(address)
	number, portErr := strconv.ParseUint(port, 10, 16)
	return err == nil && portErr == nil && number > 0 && host != "" && !strings.ContainsAny(host, "/@ ")
}

// connection makes a task's clients, and remembers why they could not connect:
// they retry in silence, and in the end report only a timeout.
type connection struct {
	config *setting.Config

	mu       sync.Mutex
	failure  error
	failedAt time.Time
}

func newConnection(config *setting.Config) (*connection, error) {
	if _, err := config.TLS(); err != nil && !grant.Refused(err) {
		return nil, component.Fatal(err)
	}
	return &connection{config: config}, nil
}

// newClient does not dial. Cancelling ctx ends the client's requests, but it must still be closed.
func (c *connection) newClient(ctx context.Context, options ...kgo.Opt) (*kgo.Client, error) {
	common := []kgo.Opt{
		kgo.WithContext(ctx), kgo.SeedBrokers(brokers(c.config)...), kgo.Dialer(c.dial), kgo.WithHooks(c),
		kgo.ClientID("shamal"), kgo.DisableClientMetrics(), kgo.RetryBackoffFn(backOff),
		kgo.MetadataMinAge(250 * time.Millisecond), kgo.MetadataMaxAge(metadataAge),
	}
	if mechanism := c.mechanism(); mechanism != nil {
		common = append(common, kgo.SASL(mechanism))
	}
	client, err := kgo.NewClient(append(common, options...)...)
	if err != nil {
		return nil, component.Fatal(err)
	}
	return client, nil
}

func backOff(failures int) time.Duration {
	wait := min(firstRetry<<min(max(failures-1, 0), 10), longestWait)
	return wait - rand.N(wait/4)
}

func (c *connection) mechanism() sasl.Mechanism {
	user, password := c.config.Text("username"), c.config.Text("password")
	switch c.config.Text("sasl") {
	case "plain":
		return plain.Auth{User: user, Pass: password}.AsMechanism()
	case "scram-sha-256":
		return scram.Auth{User: user, Pass: password}.AsSha256Mechanism()
	case "scram-sha-512":
		return scram.Auth{User: user, Pass: password}.AsSha512Mechanism()
	}
	return nil
}

// dial is the only way to a broker, also to one that another has advertised.
func (c *connection) dial(ctx context.Context, network, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	if !c.config.Bool("tls") && !c.config.TLSGiven() {
		return c.config.Gate.DialContext(ctx, network, address)
	}
	// The files are read each time, since they may be renewed, or granted late.
	secure, err := c.config.TLS()
	if err != nil {
		return nil, err
	}
	if secure.ServerName == "" {
		secure.ServerName, _, _ = net.SplitHostPort(address)
	}
	raw, err := c.config.Gate.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	conn := tls.Client(raw, secure)
	if err := conn.HandshakeContext(ctx); err != nil {
		raw.Close()
		return nil, err
	}
	return conn, nil
}

// OnBrokerConnect is a hook of the client's. Its error covers signing in too.
func (c *connection) OnBrokerConnect(broker kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	if err == nil || isAny(err, context.Canceled, kgo.ErrClientClosed) {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if grant.Refused(err) || !grant.Refused(c.failure) || time.Since(c.failedAt) > failureLife {
		c.failure, c.failedAt = &connectError{net.JoinHostPort(broker.Host, strconv.Itoa(int(broker.Port))), err}, time.Now()
	}
}

// explain returns the cause of an error that is not a broker's answer, if that is known.
func (c *connection) explain(err error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case err == nil || errors.As(err, new(*kerr.Error)):
		return err
	case c.failure != nil && time.Since(c.failedAt) <= failureLife:
		return c.failure
	case errors.Is(err, context.DeadlineExceeded):
		return errNoAnswer
	}
	return err
}

type connectError struct {
	address string
	cause   error
}

func (e *connectError) Error() string {
	return "cannot connect to the broker at " + e.address + ": " + e.cause.Error()
}

func (e *connectError) Unwrap() error { return e.cause }
