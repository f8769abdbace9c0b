package nimbus

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shamal-stream/shamal/internal/api"
)

func withEntrance(config string) api.Deploy {
	return api.Deploy{Source: "spouts:\n  in: {uses: http, config: " + config + "}\n  numbers: {uses: generate}\nbolts: {out: {uses: stdout, inputs: [{from: in}]}}\n"}
}

// letIn is the answer to a caller with the credential, since these clusters have no supervisor.
func (a answer) letIn() { a.t.Helper(); a.refused(api.Unavailable, "nothing was taken") }

func (c caller) bearing(token string) caller {
	c.token = token
	return c
}

func (c caller) deployInactive(name string, order api.Deploy) {
	c.Helper()
	order.Inactive = true // It is refused without a wait.
	c.call("PUT /topologies/"+name, order).ok()
}

func TestNoRoleOpensAnHTTPSpout(t *testing.T) {
	e := newEstate(t)
	e.holders["admin"].deployInactive("hook", withEntrance(`{token: "${secret:x}"}`))
	before, tried := e.stored(), 0
	for route, rule := range rules {
		if rule.least != noRole {
			continue
		}
		route, tried = strings.NewReplacer("{tenant}", "acme", "{topology}", "hook", "{spout}", "in").Replace(route), tried+1
		for _, who := range append(slices.Collect(maps.Values(e.holders)), e.rival, e.bearing(""), e.bearing("${secret:x}"), e.bearing(hidden+"x")) {
			who.call(route, struct{}{}).refused(api.Unauthenticated, "spout's own token")
		}
		e.bearing(hidden).call(route, struct{}{}).letIn()
	}
	e.bearing(hidden).call("GET /topologies", nil).refused(api.Unauthenticated)
	if tried == 0 || !maps.Equal(e.stored(), before) {
		t.Errorf("%d routes were tried, or something was stored", tried)
	}
}

func TestAStrangerCannotTellWhichSpoutsExist(t *testing.T) {
	c := serve(t)
	acme := c.as("acme")
	acme.deployInactive("token", withEntrance("{token: t, max_body: 1}"))
	acme.deployInactive("signed", withEntrance("{hmac_secret: s, max_body: 1}"))
	signature := "X-Hub-Signature-256: sha256=" + strings.Repeat("0", 64)
	for name, request := range map[string]struct {
		headers, body string
		code          api.Code
	}{
		"nothing":     {"Content-Length: 2", "{}", api.Unauthenticated},
		"a token":     {"Content-Length: 2\r\nAuthorization: Bearer wrong", "{}", api.Unauthenticated},
		"a signature": {"Content-Length: 2\r\n" + signature, "{}", api.Unauthenticated},
		"too much":    {"Content-Length: 9000000\r\n" + signature, "", api.TooLarge},
		"bad chunks":  {"Transfer-Encoding: chunked\r\n" + signature, "2\r\n{}\r\nxyz\r\n", api.BadRequest},
	} {
		c.run(name, func(c caller) {
			c.Parallel()
			var first answer
			for i, path := range []string{"nobody/token/in", "acme/absent/in", "acme/token/absent", "acme/token/numbers", "acme/token/in", "acme/signed/in", "acme/a%2Fb/in"} {
				a := c.bearing("").raw("POST /ingest/"+path, request.headers, request.body, false)
				a.refused(request.code)
				if a.header.Del("Date"); i == 0 {
					first = a
				} else if !bytes.Equal(a.body, first.body) || !maps.EqualFunc(a.header, first.header, slices.Equal) {
					c.Errorf("%s is told from what does not exist:\n%v %s\n%v %s", path, a.header, a.body, first.header, first.body)
				}
			}
		})
	}
}

func TestRequestsToASpoutUseNoneOfTheTenantsRate(t *testing.T) {
	c := serve(t)
	acme := c.within("acme", api.TenantChange{APIRate: new(0.001)})
	c.naming("acme").deployInactive("hook", withEntrance("{token: t, hmac_secret: s}"))
	digest := hmac.New(sha256.New, []byte("s"))
	digest.Write([]byte("{}"))
	c.bearing("t").call("POST /ingest/acme/hook/in", struct{}{}).letIn()
	c.bearing("").raw("POST /ingest/acme/hook/in", fmt.Sprintf("Content-Length: 2\r\nX-Hub-Signature-256: sha256=%x", digest.Sum(nil)), "{}", false).letIn()
	c.bearing("wrong").call("POST /ingest/acme/hook/in", struct{}{}).refused(api.Unauthenticated)
	if got := decoded[api.Status](acme.call("GET /topologies/hook", nil)).Endpoints; !maps.Equal(got, map[string]string{"in": "/api/v1/ingest/acme/hook/in"}) {
		t.Errorf("the endpoints are %v", got)
	}
	acme.call("GET /topologies/hook", nil).refused(api.RateLimited)
}

func TestASpoutNeedsACredentialAndFollowsItsSecret(t *testing.T) {
	c := serve(t)
	c.call("PUT /topologies/hook", withEntrance("{listen: '127.0.0.1:0'}")).refused(api.InvalidTopology, ":2:", "from anyone", "token")
	set := func(value string) { c.call("PUT /secrets/x", api.SecretValue{Value: value}).ok() }
	send := func(token string) answer { return c.bearing(token).call("POST /ingest/default/hook/in", struct{}{}) }
	set("first")
	send("first").refused(api.Unauthenticated)
	c.deployInactive("hook", withEntrance(`{token: "${secret:x}"}`))
	send("first").letIn()
	set("second")
	send("second").letIn()
	send("first").refused(api.Unauthenticated)
	set("")
	for deadline := time.Now().Add(patience); send("second").status != 401; {
		if time.Now().After(deadline) {
			t.Fatal("a token outlasts its secret")
		}
	}
	send("").refused(api.Unauthenticated)
}
