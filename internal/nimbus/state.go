package nimbus

import (
	"context"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cells"
	"github.com/shamal-stream/shamal/internal/cluster"
)

type stateQuery struct {
	TopologyPath
	Bolt string   `path:"bolt" maxLength:"80"`
	Key  []string `query:"key,explode" maxItems:"64" doc:"A value for each grouping field, in order: JSON, or else text"`
}

func (s *server) stateRoutes() {
	route(s, "GET /topologies/{name}/state/{bolt}", huma.Operation{OperationID: "get-state", Summary: "Read one key of a bolt's state, as of its last checkpoint"},
		func(ctx context.Context, tenant string, in *stateQuery) (*reply[api.KeyState], error) {
			t, err := s.existing(ctx, in.key(tenant))
			if err != nil {
				return nil, err
			}
			state, err := cells.Read(ctx, s.Store.State(t), in.Bolt, in.Key)
			return &reply[api.KeyState]{state}, err
		})
	route(s, "PUT /state/hold", needing(operator, "hold-state", "Keep old checkpoints while a backup is taken"),
		func(ctx context.Context, _ string, in *struct{ Body api.StateHold }) (*struct{}, error) {
			entry := cluster.AuditOf(ctx)
			entry.Tenant, entry.Object = cluster.DefaultTenant, (time.Duration(in.Body.Seconds) * time.Second).String()
			var until time.Time
			if in.Body.Seconds > 0 {
				until = time.Now().Add(time.Duration(in.Body.Seconds) * time.Second)
			}
			return nil, s.Store.HoldState(ctx, until)
		})
}
