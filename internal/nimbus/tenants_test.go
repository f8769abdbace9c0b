package nimbus

import (
	"bufio"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shamal-stream/shamal/internal/api"
)

// belongings are the keys and blobs of a tenant, apart from its journals.
func (c caller) belongings(tenant string) (found []string) {
	for key, value := range c.stored() {
		if !strings.HasPrefix(key, "journal/") && strings.Contains(key+value, tenant) {
			found = append(found, key)
		}
	}
	return append(found, slices.DeleteFunc(c.blobFiles(), func(file string) bool { return !strings.Contains(file, "/"+tenant+"/") })...)
}

func TestADeletedTenantLeavesOnlyItsJournals(t *testing.T) {
	c := serve(t)
	first, neighbour := c.as("acme"), c.as("acm")
	for _, tenant := range []caller{first, neighbour} {
		tenant.upload("x", c.module(0))
		tenant.call("PUT /secrets/x", api.SecretValue{Value: hidden}).ok()
	}
	c.naming("acme").storeLetters("killed", "step")
	c.call("DELETE /tenants/acme", nil).ok()
	first.call("GET /modules", nil).refused(api.Unauthenticated)
	c.naming("acme").call("GET /modules", nil).refused(api.NotFound, "no tenant")
	if left := c.belongings("acme"); len(left) > 0 || len(c.auditOf("acme")) != 4 {
		t.Errorf("it left %v, and the audit log %+v", left, c.auditOf("acme"))
	}
	if audit := decoded[api.Audit](c.as("acme").call("GET /audit?from=2000-01-01T00:00:00Z", nil)).Entries; len(audit) != 1 {
		t.Errorf("its successor reads %+v", audit)
	}
	first.call("GET /modules", nil).refused(api.Unauthenticated)
	neighbour.call("DELETE /modules/x", nil).ok()
	neighbour.call("DELETE /secrets/x", nil).ok()
}

func TestNothingThatRacesADeletionOutlastsItsTenant(t *testing.T) {
	c := serve(t)
	requests := map[string]any{
		"PUT /topologies/x": builtInsOnly, "PUT /modules/x": c.module(0), "POST /tokens": api.TokenRequest{Role: api.Admin}, "PUT /secrets/x": api.SecretValue{},
	}
	for round := range 3 {
		for i, route := range slices.Sorted(maps.Keys(requests)) {
			name := fmt.Sprintf("doomed-%d-%d", round, i)
			// The operator's token outlasts the tenant, so it tests the other guard.
			who := []caller{c.as(name), c.naming(name)}[round%2]
			answers := together(4, func(n int) answer {
				if n == round {
					return c.call("DELETE /tenants/"+name, nil)
				}
				return who.call(route, requests[route])
			})
			if deletion := answers[round]; deletion.status/100 != 2 {
				deletion.refused(api.InUse)
				who.call("GET /topologies/x", nil).ok()
			} else if left := c.belongings(name); len(left) > 0 {
				t.Errorf("%s left %v", route, left)
			}
			for _, a := range answers {
				if a.status >= 500 {
					t.Errorf("%s: got %d %s", a.to, a.status, a.body)
				}
			}
		}
	}
}

// held sends a request's head, and waits until nimbus has let it in. finish sends its body.
func (c caller) held(route string, body any) (finish func() answer) {
	content, isBytes := body.([]byte)
	if !isBytes {
		content, _ = json.Marshal(body)
	}
	connection, err := net.Dial("tcp", c.server.Listener.Addr().String())
	c.succeeds(err)
	c.Cleanup(func() { connection.Close() })
	_, err = fmt.Fprintf(connection, "%s HTTP/1.1\r\nHost: nimbus\r\nAuthorization: Bearer %s\r\n%s: %s\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n",
		strings.Replace(route, " ", " "+api.Prefix, 1), c.token, api.TenantHeader, c.tenant, len(content))
	c.succeeds(err)
	reader := bufio.NewReader(connection)
	next := func() answer {
		response, err := http.ReadResponse(reader, nil)
		c.succeeds(err)
		defer response.Body.Close()
		return c.read(route, response)
	}
	if a := next(); a.status != http.StatusContinue {
		c.Fatalf("%s: got %d %s", route, a.status, a.body)
	}
	return func() answer {
		_, err := connection.Write(content)
		c.succeeds(err)
		return next()
	}
}

func TestASlowRequestChangesNothingOnceItsTokenOrTenantIsGone(t *testing.T) {
	c := serve(t)
	for name, test := range map[string]struct {
		meanwhile  func(tenant, token string)
		byOperator bool
		code       api.Code
	}{
		"revoked":  {func(tenant, token string) { c.naming(tenant).call("DELETE /tokens/"+token, nil).ok() }, false, api.Unauthenticated},
		"replaced": {func(tenant, _ string) { c.call("DELETE /tenants/"+tenant, nil).ok(); c.as(tenant) }, false, api.Unauthenticated},
		"deleted":  {func(tenant, _ string) { c.call("DELETE /tenants/"+tenant, nil).ok() }, true, api.NotFound},
	} {
		who, token := c.as(name).holding(api.Admin)
		if test.byOperator {
			who = c.naming(name)
		}
		waiting := []func() answer{
			who.held("POST /tokens", api.TokenRequest{Role: api.Admin}), who.held("PUT /secrets/x", api.SecretValue{}),
			who.held("PUT /topologies/x", builtInsOnly), who.held("PUT /modules/x", c.module(0)),
		}
		test.meanwhile(name, token)
		before := c.stored()
		for _, finish := range waiting {
			finish().refused(test.code)
		}
		if !maps.Equal(c.stored(), before) || len(c.blobFiles()) > 0 {
			t.Errorf("%s: it has %v", name, c.belongings(name))
		}
	}
}

func TestATokenCannotMakeOneThatOutlastsIt(t *testing.T) {
	acme := serve(t).as("acme")
	soon := time.Now().Add(time.Hour).UTC()
	acme.call("POST /tokens", api.TokenRequest{Role: api.Admin, Expires: time.Now()}).refused(api.BadRequest, "has passed")
	acme.call("POST /tokens", api.TokenRequest{Role: "operator"}).refused(api.BadRequest, "body.role")
	acme.token = decoded[api.NewToken](acme.call("POST /tokens", api.TokenRequest{Role: api.Admin, Expires: soon})).Value
	for asked, want := range map[time.Time]time.Time{{}: soon, soon.Add(time.Hour): soon, soon.Add(-time.Minute): soon.Add(-time.Minute)} {
		if got := decoded[api.NewToken](acme.call("POST /tokens", api.TokenRequest{Role: api.Viewer, Expires: asked})).Expires; !got.Equal(want) {
			t.Errorf("asked for %s, got %s, want %s", asked, got, want)
		}
	}
}

// Go reads some times that it will not write.
func TestATimeThatCannotBeStoredIsRefused(t *testing.T) {
	c := serve(t)
	c.call("PUT /topologies/x", builtInsOnly).ok()
	c.storeLetters("x", "out")
	for _, when := range []string{"9999-12-31T23:59:59-08:00", "9999-12-31T23:59:59-24:00"} {
		c.call("POST /tokens", map[string]string{"role": "admin", "expires": when}).refused(api.BadRequest, "expires")
	}
	for _, action := range []string{"replay", "purge"} {
		c.call("POST /topologies/x/dead-letters/"+action, map[string]string{"until": "3000-01-01T00:00:00+24:00"}).refused(api.BadRequest, "until")
	}
}

func TestATenantChangesOnlyAsItIsTold(t *testing.T) {
	c := serve(t)
	acme := c.within("acme", api.TenantChange{AllowPaths: []string{"/srv/acme/"}, AllowHosts: []string{"api.example.com:443"}, CPU: new(0.5), Workers: new(2)})
	for want, change := range map[string]api.TenantChange{
		"not a grant":   {AllowPaths: []string{"/more"}, RevokeHosts: []string{"other.example.com:443"}},
		"at least 0.01": {Workers: new(9), CPU: new(0.001)},
		"body.workers":  {Workers: new(-1)},
		"relative":      {AllowPaths: []string{"relative"}},
	} {
		c.call("PATCH /tenants/acme", change).refused(api.BadRequest, want)
	}
	c.call("PATCH /tenants/acme", api.TenantChange{RevokeHosts: []string{"api.example.com:443"}, Workers: new(0)}).ok()
	if got := decoded[api.Tenant](acme.call("GET /tenant", nil)); !slices.Equal(got.Paths, []string{"/srv/acme"}) || len(got.Hosts) > 0 || got.Quota != (api.Quota{CPU: 0.5}) {
		t.Errorf("got %+v", got)
	}
	for _, method := range []string{"POST", "PATCH", "DELETE"} {
		c.call(method+" /tenants/default", struct{}{}).refused(api.Conflict, "operator's own")
	}
}

func TestASecretMustBeSetToBeUsedAndUnusedToBeDeleted(t *testing.T) {
	c := serve(t)
	acme, deploy := c.as("acme"), rules["PUT /topologies/{name}"].body
	c.call("PUT /secrets/x", api.SecretValue{Value: hidden}).ok()
	acme.call("PUT /topologies/user", deploy).refused(api.InvalidTopology, "shamal secret set")
	acme.call("PUT /secrets/x", api.SecretValue{Value: strings.Repeat("\x01", 16<<10)}).ok()
	acme.call("PUT /topologies/user", deploy).ok()
	acme.call("DELETE /secrets/x", nil).refused(api.InUse, "user")
	if got := decoded[api.Secrets](acme.call("GET /secrets", nil)).Secrets; len(got) != 1 || !slices.Equal(got[0].UsedBy, []string{"user"}) {
		t.Errorf("got %+v", got)
	}
	keyless := start(t, func(config *Config, _ *http.Server) { config.Keyring = nil })
	keyless.call("PUT /secrets/x", api.SecretValue{Value: hidden}).refused(api.Conflict, "--secret-key-file")
}
