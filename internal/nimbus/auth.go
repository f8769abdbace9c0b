package nimbus

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
)

// requester is who made a request, and for which tenant.
type requester struct {
	*cluster.Token
	bearer, tenant string
	// named says that the request named its tenant.
	named bool
	// since hides what an earlier tenant of the same name left in its journals.
	since time.Time
}

type callerKey struct{}

func callerOf(ctx context.Context) *requester { return ctx.Value(callerKey{}).(*requester) }

// operator is above every role.
const operator api.Role = "operator"

var ranks = []api.Role{api.Viewer, api.Deployer, api.Admin, operator}

const (
	// roleKey is the extension of an operation that has the least role for it.
	roleKey = "x-role"
	// outlastsTenant is a key of Metadata, for what the operator may ask of a deleted tenant.
	outlastsTenant = "outlasts-tenant"
)

// needing is an operation for a role other than its method's: viewer for GET, and otherwise deployer.
func needing(role api.Role, id, summary string) huma.Operation {
	return huma.Operation{OperationID: id, Summary: summary, Extensions: map[string]any{roleKey: role}}
}

func settleRole(op *huma.Operation) {
	if op.Extensions == nil {
		op.Extensions = map[string]any{roleKey: api.Deployer}
		if op.Method == http.MethodGet {
			op.Extensions[roleKey] = api.Viewer
		}
	}
	if op.Extensions[roleKey] != operator {
		op.Parameters = append(op.Parameters, &huma.Param{
			Name: api.TenantHeader, In: "header", Description: "For the operator: the tenant to act for", Schema: &huma.Schema{Type: "string"},
		})
	}
}

// authenticate comes before every route, and before any of its body is read.
func (s *server) authenticate(ctx huma.Context, next func(huma.Context)) {
	who, err := s.identify(ctx)
	if err == nil {
		err = s.authorize(ctx, who)
	}
	if err != nil {
		_, w := humago.Unwrap(ctx)
		writeError(w, s.public(ctx.Context(), err))
		return
	}
	inner := context.WithValue(ctx.Context(), callerKey{}, who)
	if op := ctx.Operation(); op.Method != http.MethodGet {
		inner = cluster.WithAudit(s.Store.WithBearer(inner, who.bearer), &api.AuditEntry{
			Tenant: who.tenant, Token: cmp.Or(who.ID, string(operator)), Action: op.OperationID, Object: cmp.Or(ctx.Param("name"), ctx.Param("id")),
		})
	}
	next(huma.WithContext(ctx, inner))
}

func (s *server) identify(ctx huma.Context) (*requester, error) {
	scheme, value, _ := strings.Cut(ctx.Header("Authorization"), " ")
	if value = strings.TrimSpace(value); !strings.EqualFold(scheme, "Bearer") || value == "" {
		return nil, api.Errorf(api.Unauthenticated, "there is no token; set SHAMAL_TOKEN, or send the header Authorization: Bearer TOKEN")
	}
	token, err := s.Store.Token(ctx.Context(), value)
	switch {
	case err != nil:
		return nil, err
	case token == nil:
		return nil, api.Errorf(api.Unauthenticated, "this cluster does not know the token, or it was revoked; the operator's is in admin.token, in the server's data directory")
	case token.HasExpired(time.Now()):
		return nil, api.Errorf(api.Unauthenticated, "the token expired at %s; ask the tenant's admin for another", token.Expires.Format(time.RFC3339))
	}
	named := ctx.Header(api.TenantHeader)
	return &requester{Token: token, bearer: value, tenant: cmp.Or(named, token.Tenant), named: named != ""}, nil
}

func (s *server) authorize(ctx huma.Context, who *requester) error {
	op := ctx.Operation()
	if who.Operator {
		return s.checkNamedTenant(ctx.Context(), who.tenant, op.Metadata[outlastsTenant] != nil)
	}
	own, err := s.Store.Tenant(ctx.Context(), who.Tenant)
	if err != nil {
		return err
	} else if own == nil {
		return api.Errorf(api.Unauthenticated, "the token's tenant has been deleted")
	}
	if err := s.rates.allow(own); err != nil {
		return err
	}
	switch least := op.Extensions[roleKey].(api.Role); {
	case least == operator:
		return api.Errorf(api.Forbidden, "only the cluster's operator may do this")
	case who.tenant != who.Tenant:
		return cluster.NoTenant(who.tenant)
	case slices.Index(ranks, who.Role) < slices.Index(ranks, least):
		return api.Errorf(api.Forbidden, "this needs a token with the role %s, and this one's is %s", least, who.Role)
	}
	who.since = own.Created
	return nil
}

func (s *server) checkNamedTenant(ctx context.Context, name string, mayBeDeleted bool) error {
	if !tenantPattern.MatchString(name) {
		return cluster.NoTenant(name)
	}
	tenant, err := s.Store.Tenant(ctx, name)
	if err == nil && tenant == nil && !mayBeDeleted {
		return cluster.NoTenant(name)
	}
	return err
}

// note adds to the audit entry of a request. It must never be given a secret.
func note(ctx context.Context, detail string) {
	const longest = 2000
	cluster.AuditOf(ctx).Detail = strings.ToValidUTF8(detail[:min(len(detail), longest)], "")
}
