package cluster

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/api"
)

// The sample has every key and field of format 1. It must never be changed.
func TestFormat1OpensWhole(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	var sample map[string]json.RawMessage
	check(json.Unmarshal(must(os.ReadFile("testdata/format-1.json")), &sample))
	for key, value := range sample {
		must(s.etcd.Put(ctx, s.key(key), string(value)))
	}
	check(s.blobs.Put(ctx, "tenants/tenant/modules/one.wasm", strings.NewReader("module")))

	live, top := <-follow(t, s), must(s.Topology(ctx, key))
	version, cursor := must(s.Version(ctx, top, 2)), must(s.Cursors(ctx, top.ID))[0]
	for key, opened := range map[string]any{
		"live/topologies/tenant/numbers":           top,
		"live/machines/a":                          live.Machines["a"],
		"live/reports/tenant/numbers/RUN/a":        live.Reports[ShareKey{key, "RUN", "a"}],
		"modules/tenant/split":                     must(s.Module(ctx, "tenant", "split")),
		"owned/" + top.ID + "/versions/0000000002": version,
		"owned/" + top.ID + "/cursors/lines/0":     cursor,
		"tokens/" + hashOf("the token"):            must(s.Token(ctx, "the token")),
		"leader/1":                                 must(s.Leader(ctx)),
	} {
		var got, want any
		check(json.Unmarshal([]byte(encode(opened)), &got))
		check(json.Unmarshal(sample[key], &want))
		equal(t, key, got, want)
	}
	parsed := must(version.Parse("numbers", top.Settled.Shape))
	equal(t, "workers and max_pending", []int{parsed.Workers, parsed.MaxPending}, []int{2, 7})
	equal(t, "the module", string(must(s.Fetch(ctx, "tenant", parsed.Components[1].Module))), "module")
	equal(t, "the cursor", must(engine.Resume(cursor.Position)), cursor.Position)
	equal(t, "drained", live.Drained, map[string]bool{"a": true})
	equal(t, "the operator's token stands", must(s.SetAdminToken(ctx, "the token", false)), true)
	wantError(t, "the fence", s.PutCursors(ctx, top.ID, "RUN", []Cursor{*cursor}), nil)
}

// This sample has the records of tenants, and their journals as they are archived. It must never be changed.
func TestFormat1OfTenantsOpensWhole(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	var sample struct {
		Etcd  map[string]json.RawMessage
		Blobs map[string]string
	}
	check(json.Unmarshal(must(os.ReadFile("testdata/format-1-tenants.json")), &sample))
	for key, value := range sample.Etcd {
		must(s.etcd.Put(ctx, s.key(key), string(value)))
	}
	for key, text := range sample.Blobs {
		check(s.blobs.Put(ctx, key, strings.NewReader(text)))
	}
	audit := must(s.Audit(ctx, "acme", time.Time{}, never, "", 10))
	if len(audit) != 2 {
		t.Fatalf("the audit log is %+v", audit)
	}
	const usageKey = "journal/usage/acme/20261225T100000.000000000Z-METER"
	for key, opened := range map[string]any{
		"live/tenants/acme":                 must(s.Tenant(ctx, "acme")),
		"tokens/" + hashOf("the token"):     must(s.Token(ctx, "the token")),
		"secrets/acme/KEY":                  must(s.Secrets(ctx, "acme"))[0],
		"journal/audit/acme/" + audit[1].ID: audit[1],
		usageKey:                            must(decode[Reading](nil, sample.Etcd[usageKey])),
	} {
		var got, want any
		check(json.Unmarshal([]byte(encode(opened)), &got))
		check(json.Unmarshal(sample.Etcd[key], &want))
		equal(t, key, got, want)
	}
	archived := audit[1]
	archived.ID, archived.Time = "20261224T100000.000000000Z-AAAAAAAA", archived.Time.Add(-day)
	equal(t, "the archived entry", audit[0], archived)
	equal(t, "usage", must(s.Usage(ctx, "acme", time.Time{}, never)),
		api.Consumption{CPUSeconds: 16.5, MemoryByteSeconds: 22, Messages: 33, Tuples: 44, Bytes: 55, Replays: 66})
	equal(t, "the secret's users", SecretUsers(must(s.Topologies(ctx, "acme"))), map[string][]string{"KEY": {"numbers"}})
}

func TestARecordThatCannotBeReadIsNamedAndLeftAlone(t *testing.T) {
	for value, want := range map[string]string{
		`{"format":2,"record":{"want":"reshaped"}}`: "it has format 2, and this shamal reads up to 1; upgrade shamal",
		`{"format":1,"record":{"want"`:              "cannot be read",
		`{"kind":"Pod"}`:                            "it is not Shamal's",
	} {
		s, ctx := newStore(t), t.Context()
		must(s.etcd.Put(ctx, s.topologyKey(key), value))
		if err := s.Edit(ctx, key, func(*Edit) error { return nil }); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gave %v, want %s", value, err, want)
		}
		equal(t, "unreadable", (<-follow(t, s)).Unreadable, []Key{key})
		equal(t, "the record", string(must(s.etcd.Get(ctx, s.topologyKey(key))).Kvs[0].Value), value)
	}
}
