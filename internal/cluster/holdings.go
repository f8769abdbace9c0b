package cluster

import (
	"context"

	"github.com/shamal-stream/shamal/internal/api"
)

// Holdings counts a tenant's topologies and storage as its quota does.
func (s *Store) Holdings(ctx context.Context, tenant string) (api.Holdings, error) {
	all, err := s.Topologies(ctx, tenant)
	if err != nil {
		return api.Holdings{}, err
	}
	held := Claimed(all)
	held.Stored, err = s.StoredBytes(ctx, tenant)
	return held, err
}
