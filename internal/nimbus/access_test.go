package nimbus

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
)

const hidden = "a-value-that-must-not-show"

// startOfToken tells a token from the name of a series, which has the same prefix and goes on in lower case.
var startOfToken = regexp.MustCompile(cluster.TokenPrefix + "[^a-z]")

// rule is who may use a route, and a request to it that succeeds.
type rule struct {
	least api.Role
	// name is what the path names, if not "x", and body is what is sent, if not leastBody.
	name string
	body any
	// loggedIn is the tenant whose audit log has the change, if not the caller's.
	loggedIn string
}

// noRole is for a route that no token of the API opens, as TestNoRoleOpensAnHTTPSpout shows.
const noRole api.Role = "none"

// rules is written out, so that it does not follow the server's own idea.
var rules = map[string]rule{
	"GET /modules":           {least: "viewer"},
	"GET /modules/{name}":    {least: "viewer"},
	"PUT /modules/{name}":    {least: "deployer"},
	"DELETE /modules/{name}": {least: "deployer", name: "spare"},

	"GET /topologies":                     {least: "viewer"},
	"GET /topologies/{name}":              {least: "viewer"},
	"GET /topologies/{name}/logs":         {least: "viewer"},
	"GET /topologies/{name}/changes/{id}": {least: "viewer"},
	"PUT /topologies/{name}":              {least: "deployer", body: api.Deploy{Source: builtInsOnly.Source, Set: []string{"spouts.numbers.config.fields.key=${secret:x}"}}},
	"POST /topologies/{name}/rebalance":   {least: "deployer", body: api.Rebalance{Workers: 2}},
	"POST /topologies/{name}/rollback":    {least: "deployer", body: api.Rollback{Version: 1}},
	"POST /topologies/{name}/activate":    {least: "deployer"},
	"POST /topologies/{name}/deactivate":  {least: "deployer"},
	"POST /topologies/{name}/kill":        {least: "deployer"},

	"GET /topologies/{name}/dead-letters":         {least: "viewer"},
	"POST /topologies/{name}/dead-letters/replay": {least: "deployer"},
	"POST /topologies/{name}/dead-letters/purge":  {least: "deployer"},

	"GET /topologies/{name}/state/{bolt}": {least: "viewer"},

	"GET /topologies/{name}/metrics":     {least: "viewer"},
	"GET /topologies/{name}/history":     {least: "viewer"},
	"GET /topologies/{name}/advice":      {least: "viewer"},
	"GET /topologies/{name}/traces":      {least: "viewer"},
	"GET /topologies/{name}/traces/{id}": {least: "viewer"},

	"GET /metrics": {least: "viewer"},

	"POST /ingest/{tenant}/{topology}/{spout}": {least: noRole},

	"GET /secrets":           {least: "viewer"},
	"PUT /secrets/{name}":    {least: "deployer", body: api.SecretValue{Value: hidden}},
	"DELETE /secrets/{name}": {least: "deployer"},

	"GET /tenant":         {least: "viewer"},
	"GET /tokens":         {least: "admin"},
	"POST /tokens":        {least: "admin"},
	"DELETE /tokens/{id}": {least: "admin"},
	"GET /usage":          {least: "admin"},
	"GET /audit":          {least: "admin"},

	"GET /whoami":                   {least: "viewer"},
	"GET /tenant/holdings":          {least: "viewer"},
	"GET /topologies/{name}/source": {least: "deployer"},

	"GET /tenants":                 {least: "operator"},
	"POST /tenants/{name}":         {least: "operator", name: "fresh", loggedIn: "fresh"},
	"PATCH /tenants/{name}":        {least: "operator", name: "acme", loggedIn: "acme", body: api.TenantChange{Workers: new(3)}},
	"DELETE /tenants/{name}":       {least: "operator", name: "rival", loggedIn: "rival"},
	"GET /machines":                {least: "operator"},
	"PUT /state/hold":              {least: "operator", loggedIn: "default", body: api.StateHold{Seconds: 1}},
	"POST /machines/{name}/drain":  {least: "operator", loggedIn: "default"},
	"POST /machines/{name}/resume": {least: "operator", loggedIn: "default"},
}

var roles = []api.Role{"viewer", "deployer", "admin", "operator"}

// estate is a cluster in which the tenant acme has one of everything, and rival has nothing.
type estate struct {
	caller
	holders map[api.Role]caller
	// ids has the id of each holder's token.
	ids                     map[api.Role]string
	rival, expired, revoked caller
	change, spareToken      string
}

func newEstate(t *testing.T) *estate {
	c := serve(t)
	ctx, admin := t.Context(), c.as("acme")
	e := &estate{caller: c, rival: c.as("rival"), holders: map[api.Role]caller{"operator": c.naming("acme")}, ids: map[api.Role]string{"operator": "operator"}}
	for _, role := range roles[:3] {
		e.holders[role], e.ids[role] = admin.holding(role)
	}
	e.revoked, e.spareToken = admin.holding(api.Admin)
	admin.call("DELETE /tokens/"+e.spareToken, nil).ok()
	_, e.spareToken = admin.holding(api.Viewer)
	e.expired = c
	e.expired.token = cluster.NewTokenValue()
	c.succeeds(c.store.PutToken(ctx, e.expired.token, &cluster.Token{Tenant: "acme", ID: "old", Role: api.Admin, Expires: time.Now()}))
	for _, name := range []string{"x", "spare"} {
		_, err := c.store.PutModule(ctx, "acme", name, c.module(0), 0)
		c.succeeds(err)
	}
	admin.call("PUT /secrets/x", api.SecretValue{Value: hidden}).ok()
	e.change = decoded[api.Change](admin.call("PUT /topologies/x", using("x"))).ID
	c.naming("acme").storeLetters("x", "step")
	c.storeState(cluster.Key{Tenant: "acme", Name: "x"})
	c.storeTrace(cluster.Key{Tenant: "acme", Name: "x"})
	c.succeeds(c.store.SetDrained(ctx, "x", true))
	return e
}

// stored is all that the cluster has in etcd.
func (c caller) stored() map[string]string {
	response, err := database.Client.Get(c.Context(), c.prefix+"/", clientv3.WithPrefix())
	c.succeeds(err)
	all := map[string]string{}
	for _, kv := range response.Kvs {
		all[strings.TrimPrefix(string(kv.Key), c.prefix+"/")] = string(kv.Value)
	}
	return all
}

func (c caller) auditOf(tenant string) []api.AuditEntry {
	c.Helper()
	return decoded[api.Audit](c.naming(tenant).call("GET /audit", nil)).Entries
}

// attempt sends a route's request as someone, and requires that the answer gives nothing away.
func (e *estate) attempt(who caller, route string, op operation) answer {
	e.Helper()
	id, body := e.change, cmp.Or(rules[route].body, leastBody(op))
	switch {
	case strings.Contains(route, "/tokens"):
		id = e.spareToken
	case op.OperationID == "get-trace":
		id = tracedID.String()
	case op.OperationID == "upload-module":
		body = e.module(1)
	}
	a := who.call(named(strings.Replace(route, "{id}", id, 1), cmp.Or(rules[route].name, "x")), body)
	givesToken := a.status/100 == 2 && (op.OperationID == "create-token" || op.OperationID == "create-tenant")
	if bytes.Contains(a.body, []byte(hidden)) || bytes.Contains(a.body, []byte(e.token)) || startOfToken.Match(a.body) != givesToken {
		e.Errorf("%s shows %s", route, a.body)
	}
	return a
}

func TestEveryRouteRefusesWhoeverMayNotUseIt(t *testing.T) {
	e := newEstate(t)
	// In this cluster acme does not exist, and rival is the same.
	bare := &estate{change: e.change, spareToken: e.spareToken}
	bare.caller = start(t)
	bare.rival = bare.as("rival")
	nobody, unknown := e.caller, e.caller
	nobody.token, unknown.token = "", cluster.NewTokenValue()
	operations := e.operations()
	if got, want := slices.Sorted(maps.Keys(e.allOperations())), slices.Sorted(maps.Keys(rules)); !slices.Equal(got, want) {
		t.Fatalf("every route needs a rule. The document has\n%q, and the rules are for\n%q", got, want)
	}
	before, files := e.stored(), e.blobFiles()
	for route, op := range operations {
		least := rules[route].least
		for _, tenant := range []string{"", "acme"} {
			e.attempt(nobody.naming(tenant), route, op).refused(api.Unauthenticated, "no token")
			e.attempt(unknown.naming(tenant), route, op).refused(api.Unauthenticated, "does not know")
			e.attempt(e.revoked.naming(tenant), route, op).refused(api.Unauthenticated, "revoked")
			e.attempt(e.expired.naming(tenant), route, op).refused(api.Unauthenticated, "expired at")
			for _, role := range roles[:slices.Index(roles, least)] {
				e.attempt(e.holders[role].naming(tenant), route, op).refused(api.Forbidden, string(least))
			}
			if tenant == "" && least != "operator" && (!strings.Contains(route, "{") || strings.HasPrefix(route, "PUT")) {
				continue // That is the rival's own namespace: see TestATenantSeesNothingOfAnother.
			}
			got, want := e.attempt(e.rival.naming(tenant), route, op), bare.attempt(bare.rival.naming(tenant), route, op)
			if least == "operator" {
				got.refused(api.Forbidden, "operator")
			} else {
				got.refused(api.NotFound)
			}
			got.header.Del("Date")
			want.header.Del("Date")
			if !bytes.Equal(got.body, want.body) || !maps.EqualFunc(got.header, want.header, slices.Equal) {
				t.Errorf("%s tells another's object from none:\n%v %s\n%v %s", route, got.header, got.body, want.header, want.body)
			}
		}
	}
	for _, action := range []string{"replay", "purge"} {
		if chosen := decoded[api.Selected](e.holders["admin"].call("POST /topologies/x/dead-letters/"+action, api.Selection{DryRun: true})); chosen.Count != 1 {
			t.Errorf("a dry %s chose %d", action, chosen.Count)
		}
	}
	// These are refused by the route itself.
	admin := e.holders["admin"]
	admin.call("DELETE /modules/x", nil).refused(api.InUse)
	admin.call("PUT /modules/x", []byte("text")).refused(api.InvalidModule)
	admin.call("PUT /topologies/x", using("absent")).refused(api.InvalidTopology)
	admin.call("POST /topologies/x/dead-letters/purge", []byte(`{"ids": []}`)).refused(api.BadRequest)
	e.call("DELETE /tenants/acme", nil).refused(api.InUse, "shamal kill x --tenant acme")
	e.call("POST /tenants/acme", struct{}{}).refused(api.Conflict, "already")
	if !maps.Equal(e.stored(), before) || !slices.Equal(e.blobFiles(), files) {
		t.Errorf("refusals or dry runs changed something, or were audited: %+v", e.auditOf("acme"))
	}
}

func TestEveryRouteServesWhoeverMayUseItAndAuditsEachChange(t *testing.T) {
	shared := newEstate(t)
	for route, op := range shared.operations() {
		rule, known := rules[route]
		if !known {
			t.Fatalf("%s needs a rule", route)
		}
		for _, role := range roles[slices.Index(roles, rule.least):] {
			if strings.HasPrefix(route, "GET") {
				before := shared.stored()
				if shared.attempt(shared.holders[role], route, op).ok(); !maps.Equal(shared.stored(), before) {
					t.Errorf("%s wrote something", route)
				}
				continue
			}
			t.Run(op.OperationID+" as "+string(role), func(t *testing.T) {
				e, tenant := newEstate(t), cmp.Or(rule.loggedIn, "acme")
				before := len(e.auditOf(tenant))
				a := e.attempt(e.holders[role], route, op).ok()
				object := cmp.Or(rule.name, "x")
				switch op.OperationID {
				case "create-token":
					object = decoded[api.NewToken](a).ID
				case "revoke-token":
					object = e.spareToken
				case "hold-state":
					object = "1s"
				}
				added := e.auditOf(tenant)[before:]
				if len(added) != 1 || added[0].Action != op.OperationID || added[0].Token != e.ids[role] || added[0].Object != object || added[0].Tenant != tenant {
					t.Errorf("the audit log gained %+v", added)
				}
				e.keepsNothingInTheClear()
			})
		}
	}
}

func (c caller) keepsNothingInTheClear() {
	for key, value := range c.stored() {
		// JSON would have a value that was not encrypted in base64.
		for _, text := range []string{hidden, base64.RawStdEncoding.EncodeToString([]byte(hidden[:24])), cluster.TokenPrefix, c.token} {
			if strings.Contains(key+value, text) {
				c.Errorf("etcd has %s at %s: %s", text, key, value)
			}
		}
	}
}

func TestARefusalDoesNotRepeatASecretOrAToken(t *testing.T) {
	c := serve(t)
	admin, before := c.as("acme"), c.stored()
	for _, a := range []answer{
		admin.call("PUT /secrets/x", []byte(`{"value": ["`+hidden+`"]}`)),
		admin.call("PUT /secrets/x", []byte(`{"value": "`+hidden)),
		admin.call("PUT /secrets/x", []byte(`"`+hidden+`"`)),
		admin.call("PUT /secrets/x", []byte(hidden)),
		admin.call("PUT /secrets/x", []byte(`{"valeu": "`+hidden+`"}`)),
		admin.call("PUT /secrets/x?value="+hidden, struct{}{}),
		admin.call("PUT /secrets/x="+hidden, api.SecretValue{}),
		admin.call("PUT /secrets/x", api.SecretValue{Value: hidden + strings.Repeat(rand.Text(), 700)}),
		admin.call("DELETE /tokens/"+admin.token, nil),
	} {
		if a.status/100 != 4 || bytes.Contains(a.body, []byte(hidden)) || bytes.Contains(a.body, []byte(admin.token)) {
			t.Errorf("%s: got %d %s", a.to, a.status, a.body)
		}
	}
	if !maps.Equal(c.stored(), before) {
		t.Error("something was stored")
	}
}
