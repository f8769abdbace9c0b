package client

import (
	"context"
	"net/http"

	"github.com/shamal-stream/shamal/internal/api"
)

// CreateToken makes a token of the tenant.
func (c *Client) CreateToken(ctx context.Context, order api.TokenRequest) (api.NewToken, error) {
	return call[api.NewToken](ctx, c, "token", request{method: http.MethodPost, path: []string{"tokens"}, document: order})
}

// Tokens lists the tenant's tokens.
func (c *Client) Tokens(ctx context.Context) ([]api.Token, error) {
	list, err := call[api.Tokens](ctx, c, "tokens", request{method: http.MethodGet, path: []string{"tokens"}})
	return list.Tokens, err
}

// RevokeToken ends the token that has an id.
func (c *Client) RevokeToken(ctx context.Context, id string) error {
	return c.do(ctx, request{method: http.MethodDelete, path: []string{"tokens", id}})
}

// SetSecret stores a value, which must be UTF-8.
func (c *Client) SetSecret(ctx context.Context, name, value string) error {
	return c.do(ctx, request{method: http.MethodPut, path: []string{"secrets", name}, document: api.SecretValue{Value: value}})
}

// Secrets lists the tenant's secrets, without their values.
func (c *Client) Secrets(ctx context.Context) ([]api.Secret, error) {
	list, err := call[api.Secrets](ctx, c, "secrets", request{method: http.MethodGet, path: []string{"secrets"}})
	return list.Secrets, err
}

// DeleteSecret deletes a secret that no topology uses.
func (c *Client) DeleteSecret(ctx context.Context, name string) error {
	return c.do(ctx, request{method: http.MethodDelete, path: []string{"secrets", name}})
}
