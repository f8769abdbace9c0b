package nimbus

import (
	"bytes"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/shamal-stream/shamal/internal/api"
)

// scrape returns the text of a route below api.Prefix, which must be in Prometheus's format.
func (c caller) scrape(path string) string {
	c.Helper()
	a := c.call("GET "+path, nil).ok()
	parser := expfmt.NewTextParser(model.LegacyValidation)
	if families, err := parser.TextToMetricFamilies(bytes.NewReader(a.body)); err != nil || len(families) == 0 || !strings.HasPrefix(a.header.Get("Content-Type"), "text/plain") {
		c.Fatalf("%s gave %s, %v:\n%s", path, a.header.Get("Content-Type"), err, a.body)
	}
	return string(a.body)
}

// The walks of access_test.go reach the route below api.Prefix. This holds the short address to it.
func TestBothAddressesOfAScrapeAnswerAlike(t *testing.T) {
	e := newEstate(t)
	nobody := e.caller
	nobody.token = ""
	for _, who := range []caller{nobody, e.expired, e.revoked, e.rival, e.rival.naming("acme"), e.holders["viewer"], e.holders["operator"], e.caller} {
		for _, query := range []string{"", "?topology=x&detail=task", "?unknown=1"} {
			if short, long := who.request("GET", "/metrics"+query, nil), who.call("GET /metrics"+query, nil); short.status != long.status || !bytes.Equal(short.body, long.body) {
				t.Errorf("/metrics%s gave %d %s\nand the other address %d %s", query, short.status, short.body, long.status, long.body)
			}
		}
	}
	nobody.request("GET", "/metrics", nil).refused(api.Unauthenticated, "no token")
	e.request("POST", "/metrics", nil).refused(api.NotFound, "no route")
}

func TestAScrapeHasWhatItsTokenMaySee(t *testing.T) {
	e := newEstate(t)
	e.call("PATCH /tenants/acme", api.TenantChange{Workers: new(3), Stored: new(int64(1 << 20))}).ok()
	ofAcme := []string{
		`shamal_topology_state{state="starting",tenant="acme",topology="x"} 1`, `shamal_tenant_used{resource="workers",tenant="acme"} 1`,
		`shamal_tenant_quota{resource="workers",tenant="acme"} 3`, `shamal_tenant_used{resource="stored_bytes",tenant="acme"}`,
	}
	ofRival := []string{`shamal_tenant_used{resource="workers",tenant="rival"} 0`}
	ofCluster := []string{`shamal_machine_state{machine="x",state="down"} 1`, `shamal_machine_workers{machine="kept"} 0`, "shamal_cluster_has_leader 0"}
	check := func(who string, text string, shown [][]string, hidden ...string) {
		for _, group := range shown {
			for _, line := range group {
				if !strings.Contains(text, line) {
					t.Errorf("%s lacks %s in\n%s", who, line, text)
				}
			}
		}
		for _, part := range hidden {
			if strings.Contains(text, part) {
				t.Errorf("%s sees %s in\n%s", who, part, text)
			}
		}
	}
	check("the operator", e.scrape("/metrics"), [][]string{ofAcme, ofRival, ofCluster})
	check("the operator, for acme", e.holders["operator"].scrape("/metrics"), [][]string{ofAcme}, "rival", "shamal_machine", "shamal_cluster")
	check("acme", e.holders["viewer"].scrape("/metrics"), [][]string{ofAcme}, "rival", "shamal_machine", "shamal_cluster")
	check("acme, for x", e.holders["viewer"].scrape("/metrics?topology=x"), [][]string{ofAcme[:1]}, "shamal_tenant")
	check("rival", e.rival.scrape("/metrics"), [][]string{ofRival}, "acme", "shamal_topology", "shamal_machine", "shamal_tenant_quota")

	for _, name := range []string{"x", "../acme/x"} {
		e.rival.call("GET /metrics?topology="+name, nil).refused(api.NotFound, "no topology")
	}
	e.call("GET /metrics?detail=task", nil).refused(api.BadRequest, "topology=NAME")
	e.call("GET /metrics?topology=x&detail=tuple", nil).refused(api.BadRequest, "detail", "executor")
}
