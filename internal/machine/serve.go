package machine

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net/http"
	"strconv"
	"time"

	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/cluster"
	"github.com/shamal-stream/shamal/internal/keyedtls"
	"github.com/shamal-stream/shamal/internal/logbook"
	"github.com/shamal-stream/shamal/internal/report"
)

// Standing is a share as it is now.
type Standing struct {
	// Workers is by index in the topology.
	Workers map[int]report.Worker `json:"workers"`
	Counts  engine.Counts         `json:"counts"`
}

// Excerpt is a stretch of a log, and the offset after it.
type Excerpt struct {
	Lines []logbook.Line `json:"lines"`
	Next  int64          `json:"next"`
}

// refreshLimit is how long a question waits for workers to send fresh counts.
const refreshLimit = 300 * time.Millisecond

const writeLimit = time.Minute

// serve answers nimbus and other supervisors, which prove by TLS that they can read this machine's record.
func (m *Machine) serve(ctx context.Context) error {
	record, _ := m.presence.snapshot()
	settings, err := keyedtls.Config(record.Secret)
	if err != nil {
		return errors.Join(err, m.listener.Close())
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /v1/runs/{run}", m.serveStanding)
	routes.HandleFunc("GET /v1/logs/{topology}", m.serveLog)
	routes.HandleFunc("POST /v1/usage", m.serveFlush)
	routes.HandleFunc("POST /v1/runs/{run}/requests/{spout}/{task}", m.serveRequest)
	routes.HandleFunc("POST /v1/runs/{run}/replies", m.serveReplies)
	m.records.route(routes)
	server := &http.Server{
		Handler: routes, ReadHeaderTimeout: 5 * time.Second, WriteTimeout: writeLimit, IdleTimeout: 2 * time.Minute,
		ErrorLog: log.New(io.Discard, "", 0), // A probe of the port is not news.
	}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	return server.Serve(tls.NewListener(m.listener, settings))
}

func (m *Machine) serveStanding(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	s := m.shares[r.PathValue("run")]
	m.mu.Unlock()
	if s == nil {
		http.NotFound(w, r)
		return
	}
	standing := Standing{Workers: map[int]report.Worker{}}
	if group := s.group.Load(); group != nil {
		ctx, cancel := context.WithTimeout(r.Context(), refreshLimit)
		defer cancel()
		group.Refresh(ctx)
		for i, worker := range group.Workers() {
			standing.Workers[s.workers[i]] = worker
		}
		standing.Counts = group.Counts()
	}
	_ = json.NewEncoder(w).Encode(standing) // It fails only if nimbus has gone.
}

func (m *Machine) serveLog(w http.ResponseWriter, r *http.Request) {
	id := r.PathValue("topology")
	if !cluster.IsID(id) {
		http.NotFound(w, r)
		return
	}
	var excerpt Excerpt
	lines, err := strconv.Atoi(r.FormValue("tail"))
	if err == nil {
		excerpt.Lines, excerpt.Next, err = logbook.Tail(m.logs.dir(id), lines)
	} else if excerpt.Next, err = strconv.ParseInt(r.FormValue("after"), 10, 64); err == nil {
		excerpt.Lines, excerpt.Next, err = logbook.After(m.logs.dir(id), excerpt.Next)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	_ = json.NewEncoder(w).Encode(excerpt) // It fails only if nimbus has gone.
}
