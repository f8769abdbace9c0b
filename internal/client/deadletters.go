package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/deadletter"
)

// DeadLetters returns a page. after is "" or the Next of the one before, and a limit of 0 is the server's own.
func (c *Client) DeadLetters(ctx context.Context, topology string, filter deadletter.Filter, after string, limit int) (api.DeadLetters, error) {
	query := url.Values{"id": filter.IDs}
	setUnlessEmpty(query, "component", filter.Component)
	setUnlessEmpty(query, "after", after)
	setUnlessZero(query, "since", filter.Since)
	setUnlessZero(query, "until", filter.Until)
	if limit > 0 {
		query.Set("limit", strconv.Itoa(limit))
	}
	return call[api.DeadLetters](ctx, c, "dead_letters", request{
		method: http.MethodGet, path: []string{"topologies", topology, "dead-letters"}, query: query,
	})
}

func setUnlessZero(query url.Values, key string, moment time.Time) {
	if !moment.IsZero() {
		query.Set(key, moment.UTC().Format(time.RFC3339Nano))
	}
}

// ReplayDeadLetters orders a replay, unless it is a dry run or nothing is chosen.
func (c *Client) ReplayDeadLetters(ctx context.Context, topology string, selection api.Selection) (api.Selected, error) {
	return c.choose(ctx, topology, "replay", selection)
}

// PurgeDeadLetters deletes the chosen letters.
func (c *Client) PurgeDeadLetters(ctx context.Context, topology string, selection api.Selection) (api.Selected, error) {
	return c.choose(ctx, topology, "purge", selection)
}

func (c *Client) choose(ctx context.Context, topology, action string, selection api.Selection) (api.Selected, error) {
	return call[api.Selected](ctx, c, "count", request{
		method: http.MethodPost, path: []string{"topologies", topology, "dead-letters", action}, document: selection,
	})
}
