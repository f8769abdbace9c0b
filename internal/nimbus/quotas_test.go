package nimbus

import (
	"fmt"
	"net/http"
	"sync"
	"testing"

	"github.com/shamal-stream/shamal/internal/api"
)

func sized(workers int, memory string) api.Deploy {
	return api.Deploy{Source: builtInsOnly.Source, Set: []string{fmt.Sprint("workers=", workers), "worker_memory=" + memory}}
}

// together makes requests at the same time.
func together(count int, request func(i int) answer) []answer {
	answers := make([]answer, count)
	var group sync.WaitGroup
	for i := range answers {
		group.Go(func() { answers[i] = request(i) })
	}
	group.Wait()
	return answers
}

// admitted counts the successes, and requires the rest to be refused in one way.
func admitted(answers []answer, code api.Code, parts ...string) (count int) {
	for _, a := range answers {
		if a.status/100 == 2 {
			count++
		} else {
			a.refused(code, parts...)
		}
	}
	return count
}

func TestADeployPastAQuotaIsRefusedWithTheFigures(t *testing.T) {
	c := serve(t)
	acme := c.within("acme", api.TenantChange{Topologies: new(2), Workers: new(3), Memory: new(int64(2 << 30))})
	c.as("acme2").call("PUT /topologies/theirs", sized(4, "1GiB")).ok()
	acme.call("PUT /topologies/a", sized(2, "512MiB")).ok()
	acme.call("PUT /topologies/b", sized(2, "256MiB")).refused(api.OverQuota, "4 workers", "2 now", "quota is 3", "tenant update acme --workers")
	acme.call("PUT /topologies/b", sized(1, "1536MiB")).refused(api.OverQuota, "2.5 GiB", "1.0 GiB is claimed", "quota is 2.0 GiB", "--memory")
	acme.call("PUT /topologies/b", sized(1, "1GiB")).ok()
	acme.call("PUT /topologies/c", sized(1, "256MiB")).refused(api.OverQuota, "3 topologies", "quota is 2", "--topologies")
	acme.call("POST /topologies/a/rebalance", api.Rebalance{Workers: 3}).refused(api.OverQuota, "4 workers")
	c.naming("acme").call("PUT /topologies/c", sized(1, "256MiB")).refused(api.OverQuota)

	// A lowered quota lets a tenant keep what it has, and take no more.
	c.call("PATCH /tenants/acme", api.TenantChange{Topologies: new(1), Workers: new(1)}).ok()
	acme.call("PUT /topologies/a", sized(2, "512MiB")).ok()
	acme.call("PUT /topologies/a", sized(1, "512MiB")).ok()
	acme.call("POST /topologies/a/rollback", api.Rollback{Version: 1}).refused(api.OverQuota, "3 workers")
	c.call("PATCH /tenants/acme", api.TenantChange{Workers: new(0)}).ok()
	acme.call("POST /topologies/a/rollback", api.Rollback{Version: 1}).ok()
}

func TestAClaimOfMemoryCannotWrapAround(t *testing.T) {
	acme := serve(t).within("acme", api.TenantChange{Memory: new(int64(4 << 30))})
	acme.call("PUT /topologies/a", sized(1, "2GiB")).ok()
	for _, huge := range []api.Deploy{sized(4, "4194304TiB"), sized(2, "4194304TiB"), sized(1, "8589934591GiB")} {
		if a := acme.call("PUT /topologies/b", huge); a.status/100 != 4 {
			t.Errorf("%v: got %d %s", huge.Set, a.status, a.body)
		}
	}
}

func TestRacingDeploysStayWithinAQuota(t *testing.T) {
	c := serve(t)
	for name, quota := range map[string]api.TenantChange{"topologies": {Topologies: new(3)}, "workers": {Workers: new(7)}, "memory": {Memory: new(int64(3 << 30))}} {
		tenant := c.within(name, quota)
		answers := together(10, func(i int) answer { return tenant.call(fmt.Sprint("PUT /topologies/t", i), sized(2, "512MiB")) })
		got, kept := admitted(answers, api.OverQuota, "--"+name), decoded[api.Topologies](tenant.call("GET /topologies", nil)).Topologies
		if audit := c.auditOf(name); got != 3 || len(kept) != 3 || len(audit) != 1+3 {
			t.Errorf("%s: %d were admitted, %d kept and %d audited", name, got, len(kept), len(audit)-1)
		}
	}
}

func TestRacingUploadsStayWithinAQuota(t *testing.T) {
	c := serve(t)
	acme := c.within("acme", api.TenantChange{Stored: new(int64(9 << 10))})
	answers := together(6, func(i int) answer { return acme.call(fmt.Sprint("PUT /modules/m", i), c.module(byte(i))) })
	if got := admitted(answers, api.OverQuota, "take 4.0 KiB", "stores 8.0 KiB", "quota is 9.0 KiB", "--stored"); got != 2 || len(c.blobFiles()) != 2 {
		t.Fatalf("%d were admitted, and the blobs are %v", got, c.blobFiles())
	}
	name := decoded[api.Modules](acme.call("GET /modules", nil)).Modules[0].Name
	acme.upload(name, c.module(name[1]-'0')) // The same bytes take no more room.
	acme.call("DELETE /modules/"+name, nil).ok()
	c.naming("acme").storeLetters("x", make([]string, 50)...)
	acme.call("PUT /modules/again", c.module(0)).refused(api.OverQuota, "purge dead letters")
	acme.call("POST /topologies/x/dead-letters/purge", struct{}{}).ok()
	acme.upload("again", c.module(0))
}

func TestRequestsPastTheRateAreRefused(t *testing.T) {
	c := serve(t)
	// At this rate the second request would be due in days.
	slow := api.TenantChange{APIRate: new(1e-6)}
	acme, other := c.within("acme", slow), c.within("other", slow)
	viewer, _ := c.naming("acme").holding(api.Viewer)
	answers := together(8, func(i int) answer { return []caller{acme, viewer}[i%2].call("GET /modules", nil) })
	if got := admitted(answers, api.RateLimited, "1e-06 requests a second"); got != 1 {
		t.Errorf("%d were admitted", got)
	}
	if a := acme.call("PUT /topologies/x", builtInsOnly); a.status != http.StatusTooManyRequests || a.header.Get("Retry-After") != "1" {
		t.Errorf("got %d %v", a.status, a.header)
	}
	other.call("GET /modules", nil).ok()
	c.naming("acme").isUntouched()

	c.call("PATCH /tenants/acme", api.TenantChange{APIRate: new(2.0)}).ok()
	for range 4 { // two seconds' worth
		acme.call("GET /modules", nil).ok()
	}
	c.call("PATCH /tenants/acme", api.TenantChange{APIRate: new(0.0)}).ok()
	for range 10 {
		acme.call("GET /modules", nil).ok()
	}
}
