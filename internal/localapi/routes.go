package localapi

import (
	"errors"
	"net/http"
	"runtime"

	"github.com/shamal-stream/shamal/internal/advise"
	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/deadletter"
	"github.com/shamal-stream/shamal/internal/exporter"
	"github.com/shamal-stream/shamal/internal/measure"
	"github.com/shamal-stream/shamal/internal/recorder"
	"github.com/shamal-stream/shamal/internal/traces"
)

func (s *Server) routes() http.Handler {
	routes := http.NewServeMux()
	get := func(path string, read func(*request) (any, error)) {
		routes.HandleFunc("GET "+api.Prefix+path, func(w http.ResponseWriter, r *http.Request) {
			run := s.latest.Load()
			if name := r.PathValue("name"); name != "" && name != run.Topology.Name {
				reply(w, nil, noTopology(name, run))
				return
			}
			body, err := read(&request{Request: r, run: run})
			reply(w, body, err)
		})
	}
	get("/whoami", func(*request) (any, error) { return api.Whoami{Tenant: tenant, Role: api.Viewer, Local: true}, nil })
	get("/topologies", listTopologies)
	get("/topologies/{name}", func(r *request) (any, error) { return r.run.status(r.Context()), nil })
	get("/topologies/{name}/metrics", func(r *request) (any, error) { return s.metrics(r.Context(), r.run), nil })
	get("/topologies/{name}/history", func(*request) (any, error) { return recorder.History(s.figures.Steps()), nil })
	get("/topologies/{name}/advice", s.getAdvice)
	get("/topologies/{name}/traces", s.listTraces)
	get("/topologies/{name}/traces/{id}", s.getTrace)
	get("/topologies/{name}/logs", s.getLogs)
	get("/topologies/{name}/dead-letters", listLetters)
	routes.HandleFunc("GET /metrics", s.scrape)
	routes.HandleFunc("GET "+api.Prefix+"/metrics", s.scrape)
	routes.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		reply(w, nil, api.Errorf(api.NotFound, "shamal run has no route %.20s %.200q; it only shows its own topology, so use shamal server for the rest", r.Method, r.URL.Path))
	})
	return routes
}

func noTopology(name string, run *shownRun) error {
	return api.Errorf(api.NotFound, "there is no topology %.100q; this run has only %q", name, run.Topology.Name)
}

func (s *Server) scrape(w http.ResponseWriter, incoming *http.Request) {
	r := &request{Request: incoming, run: s.latest.Load()}
	detail := parsed(r, "detail", exporter.ByWorker, "worker, executor or task", func(text string) (exporter.Detail, bool) {
		detail := exporter.Detail(text)
		return detail, detail == exporter.ByWorker || detail == exporter.ByExecutor || detail == exporter.ByTask
	})
	if name := r.text("topology"); name != "" && name != r.run.Topology.Name {
		r.fault = noTopology(name, r.run)
	}
	if r.fault != nil {
		reply(w, nil, r.fault)
		return
	}
	shown := exporter.Topology{Standing: r.run.standing(), Name: r.run.Topology.Name, Metrics: s.metrics(r.Context(), r.run)}
	if r.run.ended.Load() == nil {
		shown.Placed = r.run.Topology.Workers
	}
	(&exporter.Scrape{Topologies: []exporter.Topology{shown}, Detail: detail}).ServeHTTP(w, incoming)
}

func listTopologies(r *request) (any, error) {
	t := r.run.Topology
	return api.Topologies{Topologies: []api.Summary{{Name: t.Name, Standing: r.run.standing(), Workers: t.Workers}}}, nil
}

func (s *Server) getAdvice(r *request) (any, error) {
	room := advise.Room{Local: true, Machines: []advise.Machine{{Cores: float64(runtime.GOMAXPROCS(0))}}}
	room.File, room.Set, room.WorkerMemory = r.run.Topology.File, r.run.Set, r.run.Topology.WorkerMemory
	return advise.For(s.metrics(r.Context(), r.run), room), nil
}

func (s *Server) listTraces(r *request) (any, error) {
	query := traces.Query{Failed: r.boolean("failed"), Component: r.text("component"), Limit: r.integer("limit", traces.DefaultLimit, 1, traces.MaxLimit)}
	if r.fault != nil {
		return nil, r.fault
	}
	return traces.List(r.Context(), s.traces.Ask, query)
}

func (s *Server) getTrace(r *request) (any, error) {
	var id measure.ID
	if id.UnmarshalText([]byte(r.PathValue("id"))) != nil {
		return nil, api.Errorf(api.BadRequest, "%.64q is not a message's id, which has 16 hexadecimal digits", r.PathValue("id"))
	}
	trace, err := traces.Find(r.Context(), s.traces.Ask, id)
	if errors.Is(err, traces.ErrNotFound) {
		return nil, api.Errorf(api.NotFound, "message %s: %v", id, err)
	}
	return trace, err
}

func listLetters(r *request) (any, error) {
	filter := deadletter.Filter{IDs: r.URL.Query()["id"], Component: r.text("component"), Since: r.moment("since"), Until: r.moment("until")}
	limit := r.integer("limit", 1000, 1, 10000)
	if r.fault != nil {
		return nil, r.fault
	}
	records, next, err := r.run.DeadLetters.Page(r.Context(), filter, r.text("after"), limit)
	page := api.DeadLetters{DeadLetters: append([]*deadletter.Record{}, records...), Next: next}
	switch {
	case errors.Is(err, deadletter.ErrBadPage):
		return nil, api.Errorf(api.BadRequest, "after is not the next of an earlier page")
	case errors.Is(err, deadletter.ErrDamaged):
		page.Damaged, err = err.Error(), nil
	}
	return page, err
}
