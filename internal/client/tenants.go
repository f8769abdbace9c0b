package client

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/shamal-stream/shamal/internal/api"
)

// CreateTenant makes a tenant, and its first token.
func (c *Client) CreateTenant(ctx context.Context, name string, change api.TenantChange) (api.NewTenant, error) {
	return call[api.NewTenant](ctx, c, "token", request{method: http.MethodPost, path: []string{"tenants", name}, document: change})
}

// UpdateTenant changes a tenant's grants and quotas.
func (c *Client) UpdateTenant(ctx context.Context, name string, change api.TenantChange) (api.Tenant, error) {
	return call[api.Tenant](ctx, c, "quota", request{method: http.MethodPatch, path: []string{"tenants", name}, document: change})
}

// DeleteTenant deletes a tenant that has no topology.
func (c *Client) DeleteTenant(ctx context.Context, name string) error {
	return c.do(ctx, request{method: http.MethodDelete, path: []string{"tenants", name}})
}

// Tenants lists the tenants.
func (c *Client) Tenants(ctx context.Context) ([]api.Tenant, error) {
	list, err := call[api.Tenants](ctx, c, "tenants", request{method: http.MethodGet, path: []string{"tenants"}})
	return list.Tenants, err
}

// Tenant returns the grants and quotas of a tenant, or with "" of the client's.
func (c *Client) Tenant(ctx context.Context, name string) (api.Tenant, error) {
	return call[api.Tenant](ctx, c, "quota", request{method: http.MethodGet, path: []string{"tenant"}, tenant: name})
}

// Stretch chooses part of a tenant's past. A zero time is no bound.
type Stretch struct {
	// Tenant is "" for the client's.
	Tenant   string
	From, To time.Time
}

func (s Stretch) request(journal string) request {
	query := url.Values{}
	setUnlessZero(query, "from", s.From)
	setUnlessZero(query, "to", s.To)
	return request{method: http.MethodGet, path: []string{journal}, query: query, tenant: s.Tenant}
}

// Usage has one entry, or one for each tenant when the operator names none.
func (c *Client) Usage(ctx context.Context, stretch Stretch) ([]api.Usage, error) {
	list, err := call[api.Usages](ctx, c, "usage", stretch.request("usage"))
	return list.Usage, err
}

// Audit returns every page of a stretch of the audit log.
func (c *Client) Audit(ctx context.Context, stretch Stretch) (entries []api.AuditEntry, err error) {
	for r := stretch.request("audit"); ; {
		page, err := call[api.Audit](ctx, c, "entries", r)
		if entries = append(entries, page.Entries...); err != nil || page.Next == "" {
			return entries, err
		}
		r.query.Set("after", page.Next)
	}
}
