package nimbus

import (
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
)

type callerKey struct{}

// operatorOnly is a key of an operation's Metadata.
const operatorOnly = "operator-only"

// authenticate comes before every route, and before any of its body is read.
func (s *server) authenticate(ctx huma.Context, next func(huma.Context)) {
	caller, err := s.caller(ctx)
	if err != nil {
		_, w := humago.Unwrap(ctx)
		writeError(w, s.public(ctx.Context(), err))
		return
	}
	next(huma.WithValue(ctx, callerKey{}, caller))
}

func (s *server) caller(ctx huma.Context) (*cluster.Token, error) {
	scheme, token, _ := strings.Cut(ctx.Header("Authorization"), " ")
	if token = strings.TrimSpace(token); !strings.EqualFold(scheme, "Bearer") || token == "" {
		return nil, api.Errorf(api.Unauthenticated, "there is no token; set SHAMAL_TOKEN, or send the header Authorization: Bearer TOKEN")
	}
	caller, err := s.Store.Token(ctx.Context(), token)
	switch {
	case err != nil:
		return nil, err
	case caller == nil:
		return nil, api.Errorf(api.Unauthenticated, "this cluster does not know the token; the operator's is in admin.token, in the server's data directory")
	case ctx.Operation().Metadata[operatorOnly] != nil && !caller.Operator:
		return nil, api.Errorf(api.Forbidden, "only the cluster's operator may do this")
	}
	return caller, nil
}
