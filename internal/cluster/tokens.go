package cluster

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/shamal-stream/shamal/internal/api"
)

// maxTokens lets one transaction delete a tenant with all of its tokens.
const maxTokens = 100

// Token is who a bearer token speaks for. Only its hash is stored.
type Token struct {
	Tenant string `json:"tenant"`
	// Operator may do anything, in any tenant. It has no ID or Role.
	Operator bool      `json:"operator,omitempty"`
	Created  time.Time `json:"created"`

	ID      string    `json:"id,omitempty"`
	Role    api.Role  `json:"role,omitempty"`
	Name    string    `json:"name,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
}

// TokenPrefix lets scanners find a token that has leaked.
const TokenPrefix = "shamal_"

// NewTokenValue returns a token.
func NewTokenValue() string { return TokenPrefix + rand.Text() }

// hashOf needs no salt or stretching, since tokens are long and random.
func hashOf(token string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(token))) }

func (s *Store) tokenKey(token string) string { return s.key("tokens", hashOf(token)) }

// Token is nil for a token that is not known. It may have expired.
func (s *Store) Token(ctx context.Context, token string) (*Token, error) {
	t, _, err := get[Token](ctx, s, s.tokenKey(token))
	return t, err
}

type bearerKey struct{}

// WithBearer returns a context whose writes are refused once a token is gone. A body
// may take minutes to arrive, and by then its tenant's name may be another's.
func (s *Store) WithBearer(ctx context.Context, token string) context.Context {
	return context.WithValue(ctx, bearerKey{}, s.tokenKey(token))
}

// tokensNow has a tenant's tokens by key, without the operator's, and the condition that none is added.
func (s *Store) tokensNow(ctx context.Context, tenant string) (map[string]*Token, clientv3.Cmp, error) {
	response, err := s.read(ctx, s.key("tokens", ""), clientv3.WithPrefix())
	if err != nil {
		return nil, clientv3.Cmp{}, err
	}
	tokens := map[string]*Token{}
	for _, kv := range response.Kvs {
		t, err := decode[Token](kv.Key, kv.Value)
		if err != nil {
			return nil, clientv3.Cmp{}, err
		}
		if t.Tenant == tenant && !t.Operator {
			tokens[string(kv.Key)] = t
		}
	}
	return tokens, noneWritten(s.key("tokens", ""), response.Header.Revision), nil
}

// Tokens lists a tenant's, in no order.
func (s *Store) Tokens(ctx context.Context, tenant string) ([]*Token, error) {
	tokens, _, err := s.tokensNow(ctx, tenant)
	return slices.Collect(maps.Values(tokens)), err
}

// PutToken adds a token to its tenant. If that has too many, it drops one that has expired.
func (s *Store) PutToken(ctx context.Context, value string, token *Token) error {
	return untilFresh(func() error {
		_, same, err := s.existingTenant(ctx, token.Tenant)
		if err != nil {
			return err
		}
		tokens, noneNew, err := s.tokensNow(ctx, token.Tenant)
		if err != nil {
			return err
		}
		operations := []clientv3.Op{clientv3.OpPut(s.tokenKey(value), encode(token))}
		for key, old := range tokens {
			if len(tokens) >= maxTokens && old.HasExpired(token.Created) {
				operations = append(operations, clientv3.OpDelete(key))
				delete(tokens, key)
			}
		}
		if len(tokens) >= maxTokens {
			return api.Errorf(api.Conflict, "the tenant has %d tokens, which is the limit; revoke one", len(tokens))
		}
		_, err = s.write(ctx, []clientv3.Cmp{same, noneNew}, operations...)
		return err
	})
}

// HasExpired is never true of a token with no expiry.
func (t *Token) HasExpired(now time.Time) bool { return !t.Expires.IsZero() && !now.Before(t.Expires) }

// RevokeToken deletes a tenant's token by its id.
func (s *Store) RevokeToken(ctx context.Context, tenant, id string) error {
	tokens, _, err := s.tokensNow(ctx, tenant)
	if err != nil {
		return err
	}
	for key, token := range tokens {
		if token.ID == id {
			_, err := s.write(ctx, nil, clientv3.OpDelete(key))
			return err
		}
	}
	return api.Errorf(api.NotFound, "there is no token %.80q; see `shamal token list`", id)
}

// SetAdminToken makes token the operator's, and revokes the one before it. If
// there is one and replace is false, it changes nothing. It reports whether token is now the operator's.
func (s *Store) SetAdminToken(ctx context.Context, token string, replace bool) (ours bool, err error) {
	hash := hashOf(token)
	err = untilFresh(func() error {
		old, revision, err := get[string](ctx, s, s.key("admin"))
		if ours = old != nil && *old == hash; err != nil || ours || old != nil && !replace {
			return err
		}
		operations := []clientv3.Op{
			clientv3.OpPut(s.key("admin"), encode(hash)),
			clientv3.OpPut(s.key("tokens", hash), encode(Token{Tenant: DefaultTenant, Operator: true, Created: time.Now().UTC()})),
		}
		if old != nil {
			operations = append(operations, clientv3.OpDelete(s.key("tokens", *old)))
		}
		_, err = s.write(ctx, []clientv3.Cmp{unchanged(s.key("admin"), revision)}, operations...)
		ours = err == nil
		return err
	})
	return ours, err
}
