package nimbus

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
)

type tokenPath struct {
	ID string `path:"id" maxLength:"64"`
}

func (s *server) tokenRoutes() {
	create := needing(api.Admin, "create-token", "Make a token")
	create.DefaultStatus = http.StatusCreated
	route(s, "POST /tokens", create, s.createToken)
	route(s, "GET /tokens", needing(api.Admin, "list-tokens", "List the tokens"), s.listTokens)
	route(s, "DELETE /tokens/{id}", needing(api.Admin, "revoke-token", "Revoke a token"),
		func(ctx context.Context, tenant string, in *tokenPath) (*struct{}, error) {
			if strings.HasPrefix(in.ID, cluster.TokenPrefix) { // An error would repeat it.
				return nil, api.Errorf(api.BadRequest, "that is a token, and not its id; see `shamal token list`")
			}
			return nil, s.Store.RevokeToken(ctx, tenant, in.ID)
		})
}

func newToken(tenant string, request api.TokenRequest) *cluster.Token {
	return &cluster.Token{
		Tenant: tenant, Created: time.Now().UTC(), ID: strings.ToLower(cluster.NewID()[:12]),
		Role: request.Role, Name: request.Name, Expires: request.Expires.UTC(),
	}
}

func showToken(t *cluster.Token) api.Token {
	return api.Token{ID: t.ID, Created: t.Created, TokenRequest: api.TokenRequest{Role: t.Role, Name: t.Name, Expires: t.Expires}}
}

func (s *server) createToken(ctx context.Context, tenant string, in *struct{ Body api.TokenRequest }) (*reply[api.NewToken], error) {
	token, value := newToken(tenant, in.Body), cluster.NewTokenValue()
	if token.HasExpired(token.Created) {
		return nil, api.Errorf(api.BadRequest, "expires is %s, which has passed", token.Expires.Format(time.RFC3339))
	}
	if token.Expires.Year() > 9999 {
		return nil, api.Errorf(api.BadRequest, "expires is after the year 9999 in UTC; leave it out for a token that lasts")
	}
	// Otherwise a token that expires could make itself last.
	if own := callerOf(ctx).Expires; !own.IsZero() && (token.Expires.IsZero() || token.Expires.After(own)) {
		token.Expires = own
	}
	cluster.AuditOf(ctx).Object = token.ID
	note(ctx, fmt.Sprintf("role %s", token.Role))
	return &reply[api.NewToken]{api.NewToken{Token: showToken(token), Value: value}}, s.Store.PutToken(ctx, value, token)
}

func (s *server) listTokens(ctx context.Context, tenant string, _ *struct{}) (*reply[api.Tokens], error) {
	all, err := s.Store.Tokens(ctx, tenant)
	shown := make([]api.Token, len(all))
	for i, t := range all {
		shown[i] = showToken(t)
	}
	slices.SortFunc(shown, func(a, b api.Token) int { return a.Created.Compare(b.Created) })
	return &reply[api.Tokens]{api.Tokens{Tokens: shown}}, err
}
