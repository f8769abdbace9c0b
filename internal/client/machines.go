package client

import (
	"context"
	"net/http"

	"github.com/shamal-stream/shamal/internal/api"
)

// Machines lists the cluster's machines.
func (c *Client) Machines(ctx context.Context) ([]api.Machine, error) {
	list, err := call[api.Machines](ctx, c, "machines", request{method: http.MethodGet, path: []string{"machines"}})
	return list.Machines, err
}

// DrainMachine orders a machine's workers to move, and does not wait for them.
func (c *Client) DrainMachine(ctx context.Context, name string) error {
	return c.do(ctx, request{method: http.MethodPost, path: []string{"machines", name, "drain"}})
}

// ResumeMachine lets a machine take workers again.
func (c *Client) ResumeMachine(ctx context.Context, name string) error {
	return c.do(ctx, request{method: http.MethodPost, path: []string{"machines", name, "resume"}})
}
