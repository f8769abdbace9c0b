package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/shamal-stream/shamal/internal/api"
)

// Deploy starts or upgrades a topology.
func (c *Client) Deploy(ctx context.Context, name string, order api.Deploy) (api.Change, error) {
	return call[api.Change](ctx, c, "action", request{method: http.MethodPut, path: []string{"topologies", name}, document: order})
}

// Topologies lists the tenant's topologies.
func (c *Client) Topologies(ctx context.Context) ([]api.Summary, error) {
	list, err := call[api.Topologies](ctx, c, "topologies", request{method: http.MethodGet, path: []string{"topologies"}})
	return list.Topologies, err
}

// Status returns a topology's standing and counts.
func (c *Client) Status(ctx context.Context, name string) (api.Status, error) {
	return call[api.Status](ctx, c, "spouts", request{method: http.MethodGet, path: []string{"topologies", name}})
}

// Activate has a topology's spouts read again.
func (c *Client) Activate(ctx context.Context, name string) (api.Change, error) {
	return c.order(ctx, name, "activate", nil)
}

// Deactivate stops a topology's spouts, and drains it.
func (c *Client) Deactivate(ctx context.Context, name string) (api.Change, error) {
	return c.order(ctx, name, "deactivate", nil)
}

// Rebalance changes a topology's workers and executors.
func (c *Client) Rebalance(ctx context.Context, name string, order api.Rebalance) (api.Change, error) {
	return c.order(ctx, name, "rebalance", order)
}

// Rollback returns a topology to an earlier version.
func (c *Client) Rollback(ctx context.Context, name string, order api.Rollback) (api.Change, error) {
	return c.order(ctx, name, "rollback", order)
}

// Kill ends a topology.
func (c *Client) Kill(ctx context.Context, name string, order api.Kill) (api.Change, error) {
	return c.order(ctx, name, "kill", order)
}

func (c *Client) order(ctx context.Context, name, action string, document any) (api.Change, error) {
	return call[api.Change](ctx, c, "action", request{method: http.MethodPost, path: []string{"topologies", name, action}, document: document})
}

// Change returns a change once it has ended, or after wait seconds.
func (c *Client) Change(ctx context.Context, topology, id string, wait int) (api.Change, error) {
	return call[api.Change](ctx, c, "action", request{
		method: http.MethodGet, path: []string{"topologies", topology, "changes", id},
		query: url.Values{"wait": {strconv.Itoa(wait)}}, wait: wait,
	})
}

// LogQuery chooses a stretch of a log.
type LogQuery struct {
	// After is the Next of an earlier stretch. Without it, the stretch is the last Tail lines.
	After string
	Tail  int
	// Wait is the seconds to wait for a line, if there is none.
	Wait int
}

// Logs returns a stretch of a topology's log.
func (c *Client) Logs(ctx context.Context, topology string, q LogQuery) (api.Logs, error) {
	query := url.Values{"after": {q.After}}
	if q.After == "" {
		query = url.Values{"tail": {strconv.Itoa(q.Tail)}}
	}
	if q.Wait > 0 {
		query.Set("wait", strconv.Itoa(q.Wait))
	}
	return call[api.Logs](ctx, c, "lines", request{method: http.MethodGet, path: []string{"topologies", topology, "logs"}, query: query, wait: q.Wait})
}
