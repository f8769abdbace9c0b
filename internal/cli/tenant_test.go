package cli

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/shamal-stream/shamal/internal/api"
)

// recorded answers with a value, and sends each request's tenant and body to heard.
func recorded(heard chan<- string, value any) func(*http.Request) any {
	return func(r *http.Request) any {
		body, _ := io.ReadAll(r.Body)
		heard <- r.Header.Get(api.TenantHeader) + string(body)
		return value
	}
}

func wantHeard(t *testing.T, heard chan string, want string) {
	t.Helper()
	if len(heard) != 1 {
		t.Fatalf("%d requests were sent, want %s", len(heard), want)
	} else if got := <-heard; got != want {
		t.Errorf("it sent %s, want %s", got, want)
	}
}

func TestTenantFlags(t *testing.T) {
	heard := make(chan string, 20)
	cannedNimbus(t, map[string]any{
		"POST /tenants/a":  recorded(heard, api.NewTenant{Token: "first"}),
		"PATCH /tenants/a": recorded(heard, api.Tenant{Name: "a", Quota: api.Quota{Memory: 2 << 30}}),
		"GET /tenant":      recorded(heard, api.Tenant{}),
	})
	t.Chdir("/")
	t.Setenv("SHAMAL_TENANT", "b")
	wantCommand(t, "tenant create a --allow-path x,y --allow-host h:1 --cpu 0.5 --stored 1KiB", 0, `^first\n$`, `created`)
	wantHeard(t, heard, `{"allow_paths":["/x,y"],"allow_hosts":["h:1"],"cpu":0.5,"stored":1024}`)
	wantCommand(t, "tenant update a --revoke-path x --workers 0", 0, `memory +2.0 GiB\nworkers +unlimited`, `^$`)
	wantHeard(t, heard, `{"revoke_paths":["/x"],"workers":0}`)
	for line, tenant := range map[string]string{"tenant show": "b", "tenant show --tenant c": "c", "tenant show d": "d"} {
		wantCommand(t, line, 0, `paths +none`, `^$`)
		wantHeard(t, heard, tenant)
	}
	for line, said := range map[string]string{
		"tenant update a":                       "nothing to change",
		"tenant create a --allow-path=":         "give a directory",
		"tenant create a --memory 0.5":          "give a size",
		"tenant create a --memory 9EiB":         "give a size",
		"tenant create a --cpu NaN":             "give a number",
		"tenant create a --workers -1":          "give a whole number",
		"tenant show c --tenant d":              "give one of them",
		"tenant show é":                         "not the name of a tenant",
		"tenant usage --from yesterday":         "give a time",
		"list --tenant=":                        "leave the flag out",
		"token create":                          "give viewer, deployer or admin",
		"token create --role admin --expires 1": "give a length",
	} {
		wantCommand(t, line, 2, `^$`, said)
	}
	if len(heard) > 0 {
		t.Errorf("bad usage sent %s", <-heard)
	}
}

func TestAuditReadsEveryPage(t *testing.T) {
	cannedNimbus(t, map[string]any{"GET /audit": func(r *http.Request) any {
		entries := []api.AuditEntry{{Action: r.FormValue("after") + "@" + r.FormValue("from"), Time: time.Now()}}
		return api.Audit{Entries: entries, Next: map[string]string{"": "second"}[r.FormValue("after")]}
	}})
	wantCommand(t, "tenant audit --from 2026-01-31", 0, `^TIME.*\n.* @2026-01-31T00:00:00Z\n.* second@2026-01-31T00:00:00Z\n$`, `^$`)
}

func TestSecretSet(t *testing.T) {
	heard := make(chan string, 20)
	cannedNimbus(t, map[string]any{"PUT /secrets/KEY": recorded(heard, nil)})
	t.Chdir(t.TempDir())
	set := func(text string, status int, said string) {
		t.Helper()
		if err := os.WriteFile("value", []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		wantCommand(t, "secret set KEY --from-file value", status, ``, said)
	}
	longest := strings.Repeat("x", maxSecretSize)
	for text, value := range map[string]string{"a": "a", "a \r\n": "a ", "a\nb\n\n": "a\nb\n", "a\r": "a\r", longest + "\r\n": longest} {
		set(text, 0, `^$`)
		want, _ := json.Marshal(api.SecretValue{Value: value})
		wantHeard(t, heard, string(want))
	}
	for text, said := range map[string]string{"\n": "empty", "a\xff": "not UTF-8", longest + "x": "longer", longest + "\r\nx": "longer"} {
		set(text, 2, said)
	}
	// The whole of stderr is matched, so the value is not in it.
	for _, args := range []string{"KEY hunter2", "KEY=hunter2", "KEY -xunter2", "KEY --value=hunter2"} {
		wantCommand(t, "secret set "+args, 2, `^$`, `^shamal: `+errSecretInArguments.Error()+`\nRun 'shamal secret set --help' for usage.\n$`)
	}
	if len(heard) > 0 {
		t.Errorf("a refused value was sent: %s", <-heard)
	}
}

func TestATypedSecret(t *testing.T) {
	for keys, want := range map[string]string{"a b\r": "a b", "a\r\n": "a", "\x7faé\x7fb\x04": "ab", "wrong\x15right\r": "right", "a\xff\r": "a\xff"} {
		if line, err := readTypedLine(strings.NewReader(keys)); err != nil || string(line) != want {
			t.Errorf("%q gave %q, %v; want %q", keys, line, err, want)
		}
	}
	for _, keys := range []string{"a\x03\r", "one\rtwo\r", "cut short"} {
		if line, err := readTypedLine(strings.NewReader(keys)); err == nil {
			t.Errorf("%q gave %q", keys, line)
		}
	}
}
