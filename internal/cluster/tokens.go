package cluster

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// Token is who a bearer token speaks for. Only its hash is stored.
type Token struct {
	Tenant string `json:"tenant"`
	// Operator may also see and drain machines.
	Operator bool      `json:"operator,omitempty"`
	Created  time.Time `json:"created"`
}

// hashOf needs no salt or stretching, since tokens are long and random.
func hashOf(token string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(token))) }

// Token is nil for a token that is not known.
func (s *Store) Token(ctx context.Context, token string) (*Token, error) {
	t, _, err := get[Token](ctx, s, s.key("tokens", hashOf(token)))
	return t, err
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
