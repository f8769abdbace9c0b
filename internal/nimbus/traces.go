package nimbus

import (
	"context"
	"errors"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
	"github.com/shamal-stream/shamal/internal/measure"
	"github.com/shamal-stream/shamal/internal/traces"
)

type tracesQuery struct {
	TopologyPath
	Failed    bool   `query:"failed" doc:"Only messages that have failed"`
	Component string `query:"component" maxLength:"128" doc:"Only messages that this component failed"`
	Limit     int    `query:"limit" minimum:"1" maximum:"1000" default:"50"`
}

type tracePath struct {
	TopologyPath
	ID string `path:"id" maxLength:"64" doc:"A message's id: 16 hexadecimal digits"`
}

func (s *server) traceRoutes() {
	route(s, "GET /topologies/{name}/traces", huma.Operation{OperationID: "list-traces", Summary: "List the latest messages that were sampled or failed"}, s.listTraces)
	route(s, "GET /topologies/{name}/traces/{id}", huma.Operation{OperationID: "get-trace", Summary: "Show a message's failures and tuple trees"}, s.getTrace)
}

func (s *server) tracesOf(t *cluster.Topology) traces.Ask {
	return func(ctx context.Context, q traces.Question) ([]traces.Answer, []string, error) {
		return gather(ctx, s, t.Machines, func(m *cluster.Machine) (traces.Answer, error) { return s.asker.Traces(ctx, m, t.ID, q) })
	}
}

func (s *server) listTraces(ctx context.Context, tenant string, in *tracesQuery) (*reply[api.Traces], error) {
	t, err := s.existing(ctx, in.key(tenant))
	if err != nil {
		return nil, err
	}
	list, err := traces.List(ctx, s.tracesOf(t), traces.Query{Failed: in.Failed, Component: in.Component, Limit: in.Limit})
	return &reply[api.Traces]{list}, err
}

func (s *server) getTrace(ctx context.Context, tenant string, in *tracePath) (*reply[api.Trace], error) {
	t, err := s.existing(ctx, in.key(tenant))
	if err != nil {
		return nil, err
	}
	var id measure.ID
	if id.UnmarshalText([]byte(in.ID)) != nil {
		return nil, api.Errorf(api.BadRequest, "%q is not a message's id, which has 16 hexadecimal digits; see `shamal trace %s`", in.ID, t.Name)
	}
	trace, err := traces.Find(ctx, s.tracesOf(t), id)
	if errors.Is(err, traces.ErrNotFound) {
		silent := ""
		if len(trace.Unreachable) > 0 {
			silent = ", or it is on a machine that did not answer (" + strings.Join(trace.Unreachable, ", ") + ")"
		}
		return nil, api.Errorf(api.NotFound, "message %s: %v%s; see `shamal trace %s`", id, err, silent, t.Name)
	}
	return &reply[api.Trace]{trace}, err
}
