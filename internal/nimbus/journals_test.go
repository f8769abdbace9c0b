package nimbus

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
)

func TestUsageIsOfWholeMinutes(t *testing.T) {
	c := serve(t)
	successor := c.as("acme")
	for minute, messages := range []int64{1, 10, 100, 1000} {
		start := time.Date(2020, 1, 1, 23, 58+minute, 0, 0, time.UTC)
		c.succeeds(c.store.PutReadings(t.Context(), []cluster.Reading{{Tenant: "acme", Start: start, Meter: "M", Consumption: api.Consumption{Messages: messages}}}))
	}
	for query, want := range map[string]string{
		"from=2020-01-01T23:58:00Z&to=2020-01-02T00:00:00Z":             "23:58:00 00:00:00 11",
		"from=2020-01-02T00:00:00Z&to=2020-01-02T00:02:00Z":             "00:00:00 00:02:00 1100",
		"from=2020-01-01T23:59:59.9Z&to=2020-01-02T00:00:00.000000001Z": "23:59:00 00:01:00 110",
		"from=2020-01-02T05:29:30%2B05:30&to=2020-01-01T16:00:00-08:00": "23:59:00 00:00:00 10",
		"from=2020-01-02T00:00:00Z&to=2020-01-02T00:00:00Z":             "00:00:00 00:00:00 0",
		"from=0000-01-01T00:00:00%2B01:00&to=9000-01-01T00:00:00Z":      "00:00:00 00:00:00 1111",
	} {
		u := decoded[api.Usages](c.naming("acme").call("GET /usage?"+query, nil)).Usage[0]
		if got := fmt.Sprint(u.From.Format(time.TimeOnly), " ", u.To.Format(time.TimeOnly), " ", u.Messages); got != want {
			t.Errorf("%s: got %s, want %s", query, got, want)
		}
		if u := decoded[api.Usages](successor.call("GET /usage?"+query, nil)).Usage[0]; u.Messages > 0 {
			t.Errorf("%s: a tenant reads usage from before it was made", query)
		}
	}
	for _, route := range []string{"GET /usage?", "GET /audit?"} {
		for _, query := range []string{"from=2020-01-02T00:00:00Z&to=2020-01-01T00:00:00Z", "to=9999-12-31T23:59:59Z", "from=yesterday"} {
			successor.call(route+query, nil).refused(api.BadRequest, "from")
		}
	}
}

func TestUsageIsUpToThePresentAndOutlastsItsTenant(t *testing.T) {
	var meter *cluster.Meter
	c := serve(t, func(config *Config, _ *http.Server) { meter = config.Meter })
	acme := c.as("acme")
	c.as("other")
	meter.Add("acme", api.Consumption{CPUSeconds: 2})
	meter.Add("other", api.Consumption{CPUSeconds: 3})
	seconds := func(who caller) (each []string) {
		for _, u := range decoded[api.Usages](who.call("GET /usage", nil)).Usage {
			each = append(each, fmt.Sprint(u.Tenant, "=", u.CPUSeconds))
		}
		return each
	}
	got := [][]string{seconds(acme), seconds(c)}
	c.call("DELETE /tenants/other", nil).ok()
	if got := fmt.Sprint(append(got, seconds(c.naming("other")))); got != "[[acme=2] [default=0 acme=2 other=3] [other=3]]" {
		t.Errorf("got %s", got)
	}
}

func TestTheAuditLogIsPagedAcrossAnArchive(t *testing.T) {
	c := serve(t)
	acme, want := c.as("acme"), []string{"acme"}
	for i := range 5 {
		if i == 2 {
			c.succeeds(c.store.Archive(t.Context(), time.Now()))
		}
		want = append(want, fmt.Sprint("s", i))
		acme.call("PUT /secrets/"+want[i+1], api.SecretValue{}).ok()
	}
	for limit := 1; limit <= len(want)+1; limit++ {
		var got []string
		for after := ""; ; {
			page := decoded[api.Audit](acme.call(fmt.Sprint("GET /audit?limit=", limit, after), nil))
			if len(page.Entries) != min(limit, len(want)-len(got)) || len(page.Entries) == 0 {
				t.Fatalf("after %v a page of %d is %+v", got, limit, page)
			}
			for _, entry := range page.Entries {
				got = append(got, entry.Object)
			}
			if after = "&after=" + page.Next; page.Next == "" {
				break
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("pages of %d have %v", limit, got)
		}
	}
	all := c.auditOf("acme")
	stretch := fmt.Sprintf("GET /audit?from=%s&to=%s", all[2].Time.Format(time.RFC3339Nano), all[4].Time.Format(time.RFC3339Nano))
	if got := decoded[api.Audit](acme.call(stretch, nil)).Entries; !slices.Equal(got, all[2:4]) {
		t.Errorf("%s has %+v", stretch, got)
	}
	acme.call("GET /audit?after=../other", nil).refused(api.BadRequest, "after")
}
