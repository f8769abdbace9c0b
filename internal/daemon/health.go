package daemon

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"time"
)

// serveHealth answers /healthz until stop is called. It stays well once joined is
// closed: workers outlast etcd's absence, and a restart then would only stop them.
func serveHealth(listener net.Listener, joined <-chan struct{}) (stop func()) {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		select {
		case <-joined:
			fmt.Fprintln(w, "ok")
		default:
			http.Error(w, "this supervisor has not joined the cluster yet; its log says why", http.StatusServiceUnavailable)
		}
	})
	server := &http.Server{
		Handler: routes, ReadTimeout: 5 * time.Second, WriteTimeout: 5 * time.Second, MaxHeaderBytes: 8 << 10,
		ErrorLog: log.New(io.Discard, "", 0),
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = server.Serve(listener) // Whoever probes will notice, and the workers need not stop for it.
	}()
	return func() { server.Close(); <-ended }
}
