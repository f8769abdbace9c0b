package nimbus

import (
	"context"
	"slices"
	"sync"

	"github.com/danielgtaylor/huma/v2"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
	"github.com/shamal-stream/shamal/internal/recorder"
)

func (s *server) figureRoutes() {
	route(s, "GET /topologies/{name}/metrics", huma.Operation{OperationID: "get-metrics", Summary: "Show a topology's graph and figures"}, ofTopology(s, s.metricsOf))
	route(s, "GET /topologies/{name}/history", huma.Operation{OperationID: "get-history", Summary: "Show a topology's rates over the last half hour"}, ofTopology(s, s.historyOf))
	route(s, "GET /topologies/{name}/advice", huma.Operation{OperationID: "get-advice", Summary: "Name a topology's bottleneck, and what lifts it"}, ofTopology(s, s.adviceOf))
}

// ofTopology makes a handler of a function that needs no request.
func ofTopology[T any](s *server, read func(context.Context, *cluster.Topology) (T, error)) func(context.Context, string, *TopologyPath) (*reply[T], error) {
	return func(ctx context.Context, tenant string, in *TopologyPath) (*reply[T], error) {
		t, err := s.existing(ctx, in.key(tenant))
		if err != nil {
			return nil, err
		}
		body, err := read(ctx, t)
		return &reply[T]{body}, err
	}
}

// gather is askEach for a question that has an answer.
func gather[T any](ctx context.Context, s *server, names []string, ask func(*cluster.Machine) (T, error)) (answers []T, unreachable []string, err error) {
	var mu sync.Mutex
	unreachable, err = s.askEach(ctx, names, func(m *cluster.Machine) error {
		answer, err := ask(m)
		if err == nil {
			mu.Lock()
			defer mu.Unlock()
			answers = append(answers, answer)
		}
		return err
	})
	return answers, unreachable, err
}

// metricsOf has the figures of the present run, or of the last if there is none.
func (s *server) metricsOf(ctx context.Context, t *cluster.Topology) (api.Metrics, error) {
	return s.metricsFrom(ctx, t, func(m *cluster.Machine) (recorder.Figures, error) { return s.asker.Figures(ctx, m, t.ID) })
}

func (s *server) metricsFrom(ctx context.Context, t *cluster.Topology, ask func(*cluster.Machine) (recorder.Figures, error)) (api.Metrics, error) {
	plan, machines := shownPlan(t), t.Machines
	_, parsed, err := s.load(ctx, t, plan.Version, plan.Shape)
	if err != nil {
		return api.Metrics{}, err
	}
	if t.Run != nil {
		machines = t.Run.Machines()
	}
	figures, unreachable, err := gather(ctx, s, machines, ask)
	if t.Run != nil {
		// A machine may be a run behind the record, or ahead of it, and so have another shape.
		figures = slices.DeleteFunc(figures, func(f recorder.Figures) bool { return f.Epoch != t.Run.Epoch })
	}
	metrics := recorder.Metrics(parsed, figures...)
	if metrics.Unreachable = unreachable; t.Run != nil {
		metrics.Epoch = t.Run.Epoch
	} else {
		metrics.Ended = !metrics.Time.IsZero()
	}
	return metrics, err
}

func (s *server) historyOf(ctx context.Context, t *cluster.Topology) (api.History, error) {
	steps, unreachable, err := gather(ctx, s, t.Machines, func(m *cluster.Machine) (recorder.Steps, error) { return s.asker.Steps(ctx, m, t.ID) })
	history := recorder.History(steps...)
	history.Unreachable = unreachable
	return history, err
}
