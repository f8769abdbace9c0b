// Package localapi serves the web UI for `shamal run`, with the part of nimbus's API that reads
// one topology. It knows nothing of clusters, and changes nothing.
package localapi

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/recorder"
	"github.com/shamal-stream/shamal/internal/traces"
	"github.com/shamal-stream/shamal/internal/ui"
)

// Server shows a series of runs, one at a time, at one address and under one token.
type Server struct {
	listener net.Listener
	// host is as the user named it.
	host, token string
	http        http.Server
	start       sync.Once
	serving     sync.WaitGroup

	traces  *traces.Store
	figures recorder.Recorder
	log     logRing
	latest  atomic.Pointer[shownRun]
}

// New takes over a listener, and answers on it from the first call of Show. Close must follow.
func New(listener net.Listener, host string, traced *traces.Store) *Server {
	s := &Server{listener: listener, host: host, token: rand.Text(), traces: traced}
	s.http = http.Server{
		Handler: s.checkHost(ui.Before(s.checkToken(s.routes()))), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		WriteTimeout: 2 * api.MaxWait * time.Second, MaxHeaderBytes: 64 << 10,
		ErrorLog: log.New(io.Discard, "", 0), // A probe of the port is not news.
	}
	return s
}

// URL opens the UI. The token is in the fragment, which a browser sends to nobody.
func (s *Server) URL() string {
	address := *s.listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return (&url.URL{Scheme: "http", Host: address.String(), Path: "/", Fragment: "token=" + s.token}).String()
}

// Log takes whole lines for the topology's log, from any goroutine.
func (s *Server) Log() io.Writer { return &s.log }

// Close ends every request.
func (s *Server) Close() {
	s.http.Close()
	s.listener.Close() // It may never have been served.
	s.serving.Wait()
}

// checkHost refuses a page of another site whose name has been pointed at this machine.
// An address cannot be such a name, and the port may differ behind a tunnel.
func (s *Server) checkHost(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host := (&url.URL{Host: r.Host}).Hostname()
		if _, err := netip.ParseAddr(host); err != nil && !strings.EqualFold(host, "localhost") && (host == "" || !strings.EqualFold(host, s.host)) {
			reply(w, nil, api.Errorf(api.Forbidden, "this is not the host %.100q; use the address that shamal run printed", host))
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (s *Server) checkToken(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare([]byte(strings.TrimSpace(token)), []byte(s.token)) != 1 {
			w.Header().Set("WWW-Authenticate", "Bearer")
			reply(w, nil, api.Errorf(api.Unauthenticated, "this is not the run's token; that follows #token= in the address that shamal run printed"))
			return
		}
		next.ServeHTTP(w, r)
	})
}

func reply(w http.ResponseWriter, body any, err error) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	if err != nil {
		refusal, known := errors.AsType[*api.Error](err)
		if !known {
			refusal = api.Errorf(api.Internal, "%v", err)
		}
		w.WriteHeader(refusal.GetStatus())
		body = refusal
	}
	_ = json.NewEncoder(w).Encode(body) // It fails only if the caller has gone.
}
