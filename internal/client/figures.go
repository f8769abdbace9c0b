package client

import (
	"context"
	"net/http"

	"github.com/shamal-stream/shamal/internal/api"
)

// Metrics reads a topology's graph and figures.
func (c *Client) Metrics(ctx context.Context, topology string) (api.Metrics, error) {
	return call[api.Metrics](ctx, c, "components", request{method: http.MethodGet, path: []string{"topologies", topology, "metrics"}})
}

// Advice asks for a topology's bottleneck.
func (c *Client) Advice(ctx context.Context, topology string) (api.Advice, error) {
	return call[api.Advice](ctx, c, "summary", request{method: http.MethodGet, path: []string{"topologies", topology, "advice"}})
}
