package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/shamal-stream/shamal/internal/api"
)

// State reads one key of a bolt's state.
func (c *Client) State(ctx context.Context, topology, bolt string, key []string) (api.KeyState, error) {
	return call[api.KeyState](ctx, c, "cells", request{
		method: http.MethodGet, path: []string{"topologies", topology, "state", bolt}, query: url.Values{"key": key},
	})
}
