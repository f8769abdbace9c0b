package conformance

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// meetingPatience only ends a check that has failed. It is below a request's default timeout.
const meetingPatience = 8 * time.Second

// server is what the http guest talks to, on loopback.
type server struct {
	url string
	// transport reaches this server and nothing else.
	transport *http.Transport
	echoes    atomic.Int64
	// gaveUp ends when requests that had to meet did not.
	gaveUp context.Context
	giveUp context.CancelFunc

	http     http.Server
	serving  sync.WaitGroup
	mu       sync.Mutex
	meetings map[string]*meeting
}

// meeting holds requests until enough are open.
type meeting struct {
	arrived int
	full    chan struct{}
}

func startServer() (*server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	own := listener.Addr().String()
	s := &server{url: "http://" + own, meetings: map[string]*meeting{}}
	s.gaveUp, s.giveUp = context.WithCancel(context.Background())
	s.transport = &http.Transport{MaxIdleConnsPerHost: 64, DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		if address != own {
			return nil, errors.New("only the suite's own server can be reached")
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}}
	routes := http.NewServeMux()
	routes.HandleFunc("/echo/{$}", s.echo)
	routes.HandleFunc("/echo/{text}", s.echo)
	routes.HandleFunc("/meet/{size}/{name}/{text}", s.meet)
	routes.HandleFunc("/status/{status}", func(w http.ResponseWriter, r *http.Request) {
		status, _ := strconv.Atoi(r.PathValue("status"))
		w.WriteHeader(min(max(status, http.StatusOK), 999))
	})
	routes.HandleFunc("/hang-up/", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	routes.HandleFunc("/silent/", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	s.http.Handler = routes
	s.serving.Go(func() { _ = s.http.Serve(listener) })
	return s, nil
}

func (s *server) stop() {
	s.giveUp()
	s.transport.CloseIdleConnections()
	_ = s.http.Close()
	s.serving.Wait()
}

func reply(method, text, note string) string { return fmt.Sprintf("%s %q %s", method, text, note) }

func (s *server) echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // One that is cut short shows in the echo.
	s.echoes.Add(1)
	w.Header().Set("X-Reply", reply(r.Method, r.PathValue("text")+r.URL.Query().Get("text"), r.Header.Get("X-Note")))
	_, _ = w.Write(body)
}

func (s *server) meet(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	m := s.meetings[r.PathValue("name")]
	if m == nil {
		m = &meeting{full: make(chan struct{})}
		s.meetings[r.PathValue("name")] = m
	}
	if m.arrived++; strconv.Itoa(m.arrived) == r.PathValue("size") {
		close(m.full)
	}
	s.mu.Unlock()
	select {
	case <-m.full:
	case <-s.gaveUp.Done():
	case <-time.After(meetingPatience):
		s.giveUp()
	}
	s.echo(w, r)
}
