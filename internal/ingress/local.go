package ingress

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/connector/web"
	"github.com/shamal-stream/shamal/internal/supervisor"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/internal/wait"
)

// Local is the door of `shamal run`.
type Local struct {
	door Door
	// ports is by the setting `listen`, which several spouts may share.
	ports map[string]*port
}

type port struct {
	listener  net.Listener
	entrances map[string]*web.Entrance
}

// Listen takes the address of each of a topology's http spouts. Close must follow.
func Listen(t *topology.Topology) (*Local, error) {
	l := &Local{ports: map[string]*port{}}
	for i := range t.Components {
		if c := &t.Components[i]; web.IsSpout(c) {
			if err := l.add(t, c); err != nil {
				l.Close()
				return nil, err
			}
		}
	}
	return l, nil
}

func (l *Local) add(t *topology.Topology, c *topology.Component) error {
	e, err := web.EntranceOf(t, c)
	if err != nil {
		return err
	}
	address, err := net.ResolveTCPAddr("tcp", e.Listen)
	if err == nil && e.IsOpen() && !address.IP.IsLoopback() {
		return t.ErrorAt(c.Path("config", "listen"), "%s would take requests from anyone who can reach %s; add a token or an hmac_secret, or listen on 127.0.0.1", c.Label(), e.Listen)
	}
	if err == nil && l.ports[e.Listen] == nil {
		var listener net.Listener
		if listener, err = net.Listen("tcp", address.String()); err == nil {
			l.ports[e.Listen] = &port{listener, map[string]*web.Entrance{}}
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w; choose another address with --set spouts.%s.config.listen=127.0.0.1:0", c.Label(), err, c.Name)
	}
	l.ports[e.Listen].entrances[c.Name] = e
	return nil
}

// Close gives the addresses up.
func (l *Local) Close() {
	for _, p := range l.ports {
		p.listener.Close()
	}
}

// lastAnswers is how long the answers of a run that has ended get to leave.
const lastAnswers = 2 * time.Second

// Serve logs each spout's URL once the group's workers are open, and returns when ctx has ended.
func (l *Local) Serve(ctx context.Context, group *supervisor.Group, log *zap.Logger) {
	for len(l.ports) > 0 && !group.Stage().Opened {
		if !wait.For(ctx, 10*time.Millisecond) {
			return
		}
	}
	var serving sync.WaitGroup
	defer serving.Wait()
	strangers, _ := zap.NewStdLogAt(log, zap.DebugLevel) // It fails only for a level that does not exist.
	for _, p := range l.ports {
		server := &http.Server{
			Handler: l.handler(p, group), ErrorLog: strangers,
			ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 128 << 10,
		}
		for _, name := range slices.Sorted(maps.Keys(p.entrances)) {
			log.Info(fmt.Sprintf("spout %s is listening on http://%s/%[1]s", name, p.listener.Addr()))
		}
		serving.Go(func() {
			if err := server.Serve(p.listener); !errors.Is(err, http.ErrServerClosed) {
				log.Error("cannot take requests", zap.Error(err))
			}
		})
		serving.Go(func() {
			<-ctx.Done()
			grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastAnswers)
			defer cancel()
			if server.Shutdown(grace) != nil {
				server.Close()
			}
		})
	}
}

func (l *Local) handler(p *port, group *supervisor.Group) http.HandlerFunc {
	call := func(ctx context.Context, task web.Task, body []byte) web.Answer {
		return Submit(ctx, group, task, body)
	}
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			writeError(w, api.Errorf(api.NotFound, "there is no route %.16s; POST to the URL that `shamal run` has logged", r.Method))
			return
		}
		l.door.Serve(w, r, func(context.Context, bool) (*Spout, error) {
			for name, e := range p.entrances {
				if path := strings.Trim(r.URL.Path, "/"); path == name || path == "" && len(p.entrances) == 1 {
					return &Spout{Entrance: e, Call: call}, nil
				}
			}
			return nil, nil
		})
	}
}
