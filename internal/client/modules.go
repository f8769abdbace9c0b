package client

import (
	"context"
	"io"
	"net/http"
	"net/url"

	"github.com/shamal-stream/shamal/internal/api"
)

// Upload stores size bytes of wasm as the newest version of name.
func (c *Client) Upload(ctx context.Context, name string, wasm io.ReaderAt, size int64) (api.Upload, error) {
	return call[api.Upload](ctx, c, "digest", request{
		method: http.MethodPut, path: []string{"modules", name}, module: io.NewSectionReader(wasm, 0, size),
	})
}

// Modules lists the tenant's modules.
func (c *Client) Modules(ctx context.Context) ([]api.Module, error) {
	list, err := call[api.Modules](ctx, c, "modules", request{method: http.MethodGet, path: []string{"modules"}})
	return list.Modules, err
}

// Module returns the history of a name.
func (c *Client) Module(ctx context.Context, name string) (api.Module, error) {
	return call[api.Module](ctx, c, "versions", request{method: http.MethodGet, path: []string{"modules", name}})
}

// DeleteModule deletes one version, or all of them if digest is "".
func (c *Client) DeleteModule(ctx context.Context, name, digest string) error {
	query := url.Values{}
	setUnlessEmpty(query, "digest", digest)
	return c.do(ctx, request{method: http.MethodDelete, path: []string{"modules", name}, query: query})
}

func setUnlessEmpty(query url.Values, key, value string) {
	if value != "" {
		query.Set(key, value)
	}
}
