package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/report"
)

// cannedNimbus answers each route, such as "GET /modules", with a value, or with what a function makes of the request.
func cannedNimbus(t *testing.T, routes map[string]any) {
	mux := http.NewServeMux()
	for route, canned := range routes {
		mux.HandleFunc(strings.Replace(route, " ", " "+api.Prefix, 1), func(w http.ResponseWriter, r *http.Request) {
			value := canned
			if answer, ok := value.(func(*http.Request) any); ok {
				value = answer(r)
			}
			w.Header().Set("Content-Type", "application/json")
			if said, refused := value.(*api.Error); refused {
				w.WriteHeader(said.GetStatus())
			} else if value == nil {
				w.WriteHeader(http.StatusNoContent)
			}
			_ = json.NewEncoder(w).Encode(value)
		})
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	t.Setenv("SHAMAL_SERVER", server.URL)
	t.Setenv("SHAMAL_TOKEN", "secret")
	t.Setenv("SHAMAL_CACHE_DIR", t.TempDir())
}

func mainWith(stdout, stderr *os.File, line string) int {
	defer func(out, err *os.File) { os.Stdout, os.Stderr = out, err }(os.Stdout, os.Stderr)
	os.Stdout, os.Stderr = stdout, stderr
	return Main(strings.Fields(line))
}

// wantCommand runs a command line, matches its output with patterns, and returns stdout.
func wantCommand(t *testing.T, line string, status int, stdout, stderr string) string {
	t.Helper()
	var files [2]*os.File
	for i := range files {
		var err error
		if files[i], err = os.Create(filepath.Join(t.TempDir(), "output")); err != nil {
			t.Fatal(err)
		}
		defer files[i].Close()
	}
	got := mainWith(files[0], files[1], line)
	out, _ := os.ReadFile(files[0].Name())
	said, _ := os.ReadFile(files[1].Name())
	if got != status || !regexp.MustCompile(stdout).Match(out) || !regexp.MustCompile(stderr).Match(said) {
		t.Errorf("shamal %s: status %d, want %d\nstdout: %s\nwant: %s\nstderr: %s\nwant: %s", line, got, status, out, stdout, said, stderr)
	}
	return string(out)
}

func TestDeployPinsFilesAndLeavesNamesToTheServer(t *testing.T) {
	const source = `name: t
spouts: {in: {module: uploaded}}
bolts:
  a: {module: a.wasm, inputs: [{from: in}]}
  b: {module: ./a.wasm, inputs: [{from: a}]}
`
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{"topology.yaml": source, "a.wasm": "good", "bad.wasm": "bad"} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	orders := make(chan api.Deploy, 3)
	cannedNimbus(t, map[string]any{
		"PUT /modules/{name}": func(r *http.Request) any {
			if wasm, _ := io.ReadAll(r.Body); string(wasm) != "good" {
				return api.Errorf(api.InvalidModule, "not WebAssembly")
			}
			return api.Upload{ModuleVersion: api.ModuleVersion{Digest: "sha256:1"}}
		},
		"PUT /topologies/t": func(r *http.Request) any {
			var order api.Deploy
			_ = json.NewDecoder(r.Body).Decode(&order)
			orders <- order
			return api.Change{ID: "1", State: api.ChangePending}
		},
		"GET /topologies/t/changes/1": api.Change{State: api.ChangeDone, Version: 2, Paused: 0.1204, CutShort: true},
	})
	wantCommand(t, "deploy --set workers=2", 0, `^deployed t, version 2; the stream paused for 120ms\n$`, `^uploaded a.wasm as t.a@sha256:1\nwarning: .*cut short`)
	dir, _ := os.Getwd()
	want := api.Deploy{
		Source: source, File: "topology.yaml", Dir: dir, Set: []string{"workers=2"},
		Modules: map[string]string{"a": "t.a@sha256:1", "b": "t.a@sha256:1"},
	}
	if len(orders) != 1 {
		t.Fatalf("%d orders were sent", len(orders))
	} else if got := <-orders; !reflect.DeepEqual(got, want) {
		t.Errorf("the order is %+v, want %+v", got, want)
	}
	wantCommand(t, "module upload a.wasm", 0, `^a@sha256:1\n$`, `^$`)
	wantCommand(t, "module upload bad.wasm", 2, `^$`, `bad.wasm: not WebAssembly`)
	if err := os.Rename("bad.wasm", "a.wasm"); err != nil {
		t.Fatal(err)
	}
	wantCommand(t, "deploy", 2, `^$`, `^topology.yaml:4: bolt "a": a.wasm: not WebAssembly\n$`)
	if err := os.Remove("a.wasm"); err != nil {
		t.Fatal(err)
	}
	wantCommand(t, "deploy", 2, `^$`, `^topology.yaml:5: bolt "b": ./a.wasm: no such file`)
	if len(orders) > 0 {
		t.Error("a topology with a bad module was sent")
	}
}

func TestHowAChangeEnds(t *testing.T) {
	pending := api.Change{ID: "1", Action: "rebalance", State: api.ChangePending, Unplaced: "no machine has 9 GiB"}
	placed := api.Change{ID: "1", Action: "rebalance", State: api.ChangePending}
	cannedNimbus(t, map[string]any{
		"POST /topologies/t/rebalance":    pending,
		"GET /topologies/t/changes/1":     pending,
		"POST /topologies/slow/rebalance": placed,
		"GET /topologies/slow/changes/1":  placed,
		"POST /topologies/t/activate":     api.Errorf(api.InvalidTopology, "t.yaml:3: wrong"),
		"POST /topologies/t/deactivate":   api.Errorf(api.BadRequest, "wrong"),
		"POST /topologies/t/kill":         api.Errorf(api.Unauthenticated, "who?"),
		"POST /topologies/t/rollback": api.Change{
			Action: "rollback", State: api.ChangeFailed, Error: api.Errorf(api.CannotStart, "it trapped"), RolledBack: 3, Paused: 0.2,
		},
		"POST /topologies/t/dead-letters/replay": api.Selected{Count: 3, Change: &api.Change{
			State: api.ChangeFailed, Error: api.Errorf(api.ReplayFailed, "1 failed again"), Replayed: 2, ReplayFailed: 1,
		}},
	})
	wantCommand(t, "rebalance t --workers 2 --no-wait", 0, `^ordered the rebalance of t`, `^$`)
	wantCommand(t, "rebalance slow --workers 2 --timeout 200ms", 1, `^$`, `stopped waiting after 200ms.*goes on`)
	wantCommand(t, "rebalance t --workers 2", 1, `^$`, `no machine has 9 GiB\n.*once there is room`)
	wantCommand(t, "activate t", 2, `^$`, `^t.yaml:3: wrong\n$`)
	wantCommand(t, "deactivate t", 2, `^$`, `^shamal: wrong\n$`)
	wantCommand(t, "rollback t", 1, `^$`, `it trapped\nt was rolled back to version 3`)
	wantCommand(t, "dead-letters replay t", 3, `^replayed 2 dead letters\n$`, `1 failed again`)
	t.Setenv("SHAMAL_TOKEN", "")
	wantCommand(t, "kill t", 1, `^$`, `set SHAMAL_TOKEN`)
}

func TestABlockageCountsFromWhenItLastBegan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b blockage
		var got []bool
		for _, reason := range []string{"full", "full", "", "full", "full", "full"} {
			got = append(got, b.lasts(reason))
			time.Sleep(3 * time.Second)
		}
		if fmt.Sprint(got) != "[false false false false false true]" {
			t.Errorf("got %v", got)
		}
	})
}

func TestAServersTextStaysText(t *testing.T) {
	const hostile, shown = "\x1b[2J\t\n\x7f\u009b\u202e", `\x1b[2J\t\n\x7f\u009b\u202e`
	standing := api.Standing{State: api.StateFailed, Reason: hostile, Version: 2}
	cannedNimbus(t, map[string]any{
		"GET /modules":    api.Modules{},
		"GET /topologies": api.Topologies{Topologies: []api.Summary{{Name: "t", Standing: standing}}},
		"GET /topologies/t": api.Status{
			Standing: standing,
			Report: report.Report{
				Name: "t", Workers: []report.Worker{{PID: 41, Restarts: 1, Machine: "a"}},
				Spouts: map[string]engine.SpoutCounts{"in": {Emitted: 1200, Acked: 7}},
			},
			Changes: []api.Change{{Action: "deploy", State: api.ChangeFailed, Error: api.Errorf(api.CannotStart, "it trapped")}},
		},
		"GET /topologies/t/logs": api.Logs{Unreachable: []string{"b"}, Lines: []api.LogLine{
			{Machine: "a", Stream: "log", Text: "\x1b[2J\nforged"}, {Machine: "a", Stream: "stdout", Text: "{}"},
		}},
	})
	wantCommand(t, "module list --json", 0, `^\[\]\n$`, `^$`)
	wantCommand(t, "list", 0, `^NAME .*\nt +failed +2 .*`+regexp.QuoteMeta(shown)+`\n$`, `^$`)
	wantCommand(t, "status t", 0, `(?s)reason +`+regexp.QuoteMeta(shown)+`\n.*it trapped\n.*0 +a +41 +1\n.*in  1,200 emitted, 7 acked\n$`, `^$`)
	wantCommand(t, "logs t", 0, `^\[a\] \\x1b\[2J\\nforged\n\{\}\n$`, `^warning: machine b .*\n$`)
	var list []api.Summary
	text := wantCommand(t, "list --json", 0, `^[ -~\n]*$`, `^$`)
	if err := json.Unmarshal([]byte(text), &list); err != nil || list[0].Reason != hostile {
		t.Errorf("got %+v, %v", list, err)
	}
}

func TestFollowingAQuietLogEndsWhenStdoutCloses(t *testing.T) {
	reader, stdout, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer stdout.Close()
	cannedNimbus(t, map[string]any{"GET /topologies/t/logs": func(r *http.Request) any {
		if r.URL.Query().Has("wait") {
			reader.Close()
			<-r.Context().Done()
		}
		return api.Logs{Next: "n"}
	}})
	if status := mainWith(stdout, os.Stderr, "logs t -f"); status != 0 {
		t.Errorf("the status is %d", status)
	}
}

func TestMachineDrain(t *testing.T) {
	cannedNimbus(t, map[string]any{
		"POST /machines/{name}/drain": nil,
		"GET /machines": api.Machines{Machines: []api.Machine{
			{Name: "a", State: api.MachineDrained}, {Name: "b", State: api.MachineDraining, Workers: 2, Stuck: "no other has room"},
		}},
	})
	wantCommand(t, "machine drain a", 0, `^drained a\n$`, `^$`)
	wantCommand(t, "machine drain b", 1, `^$`, `b is stuck: no other has room\nThe drain goes on`)
}
