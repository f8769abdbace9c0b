package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/measure"
	"github.com/shamal-stream/shamal/internal/traces"
)

// Traces lists the latest messages that were sampled or have failed. A limit of 0 is the server's own.
func (c *Client) Traces(ctx context.Context, topology string, q traces.Query) (api.Traces, error) {
	query := url.Values{}
	setUnlessEmpty(query, "component", q.Component)
	if q.Failed {
		query.Set("failed", "true")
	}
	if q.Limit > 0 {
		query.Set("limit", strconv.Itoa(q.Limit))
	}
	return call[api.Traces](ctx, c, "messages", request{method: http.MethodGet, path: []string{"topologies", topology, "traces"}, query: query})
}

// Trace reads a message's failures and trees.
func (c *Client) Trace(ctx context.Context, topology string, id measure.ID) (api.Trace, error) {
	return call[api.Trace](ctx, c, "attempts", request{method: http.MethodGet, path: []string{"topologies", topology, "traces", id.String()}})
}
