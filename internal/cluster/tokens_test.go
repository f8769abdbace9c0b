package cluster

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestATenantWithEveryTokenThatItMayHaveCanBeDeleted(t *testing.T) {
	s, ctx, now := newStore(t), t.Context(), time.Now()
	put := func(value string, expires time.Time) error {
		return s.PutToken(ctx, value, &Token{Tenant: key.Tenant, ID: value, Created: now, Expires: expires})
	}
	check(put("expired", now))
	for i := range maxTokens { // The last takes the place of the one that has expired.
		check(put(fmt.Sprint(i), time.Time{}))
	}
	if err := put("one more", time.Time{}); !strings.Contains(fmt.Sprint(err), "100 tokens, which is the limit") {
		t.Errorf("got %v", err)
	}
	check(s.DeleteTenant(ctx, key.Tenant))
	equal(t, "tokens left", len(must(s.Tokens(ctx, key.Tenant))), 0)
}
