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

// HoldState keeps every checkpoint for a time, or with 0 ends that.
func (c *Client) HoldState(ctx context.Context, seconds int) error {
	return c.do(ctx, request{method: http.MethodPut, path: []string{"state", "hold"}, document: api.StateHold{Seconds: seconds}})
}
