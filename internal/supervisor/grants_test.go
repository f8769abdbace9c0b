package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/internal/catalog"
	"github.com/shamal-stream/shamal/internal/control"
	"github.com/shamal-stream/shamal/internal/deadletter"
	"github.com/shamal-stream/shamal/internal/grant"
	"github.com/shamal-stream/shamal/internal/positions"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/internal/wall"
)

// tenantRun is a walled worker that appends numbers to top/data/out/numbers.
type tenantRun struct {
	*Group
	t     *testing.T
	top   string
	ended chan error
}

func (r *tenantRun) grants(dirs ...string) *grant.Grants {
	grants := new(grant.Grants)
	for _, dir := range dirs {
		grants.Paths = append(grants.Paths, r.top+dir)
	}
	return grants
}

// runTenant grants /data/out and /mount, and puts walled within the wall.
func runTenant(t *testing.T, walled []string, overrides ...string) *tenantRun {
	r := &tenantRun{t: t, top: t.TempDir(), ended: make(chan error, 1)}
	err := errors.Join(os.MkdirAll(r.top+"/data/out", 0o700), os.Mkdir(r.top+"/mount", 0o700), os.WriteFile(r.top+"/topology.yaml", []byte(`
name: numbers
spouts: {numbers: {uses: generate, config: {rate: 200}}}
bolts: {out: {uses: file, config: {path: data/out/numbers}, inputs: [{from: numbers}]}}
`), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	top, err := topology.Load(r.top+"/topology.yaml", overrides)
	if err != nil {
		t.Fatal(err)
	}
	settings := control.Settings{MaxModuleSize: 1 << 20, Grants: r.grants("/data/out", "/mount")}
	checked, err := catalog.Check(t.Context(), top, settings)
	if err != nil {
		t.Fatal(err)
	}
	stderr := new(output)
	r.Group, err = New(Config{
		Topology: top, Checked: checked, Settings: settings, Wall: &wall.Wall{Dir: r.top + "/own", ReadWrite: r.grants(walled...).Paths},
		Positions: new(positions.Table), DeadLetters: deadletter.Open(t.TempDir(), top.Name), WorkerTimeout: time.Minute,
		Args: []string{"as-worker"}, Env: []string{"GORACE=atexit_sleep_ms=0"}, Stdout: stderr, Stderr: stderr, Log: zap.NewNop(),
	})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	go func() { r.ended <- r.Run(ctx); close(r.ended) }()
	t.Cleanup(func() {
		cancel()
		<-r.ended
		if log := stderr.String(); t.Failed() || strings.Contains(log, "DATA RACE") {
			t.Errorf("the worker said:\n%s", log)
		}
	})
	return r
}

func (r *tenantRun) until(what string, holds func() bool) {
	r.t.Helper()
	for !holds() {
		select {
		case err := <-r.ended:
			r.t.Fatalf("waiting for %s, the run ended with %v", what, err)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

func (r *tenantRun) writesMore() {
	r.t.Helper()
	size := func() int { text, _ := os.ReadFile(r.top + "/data/out/numbers"); return len(text) }
	before := size()
	r.until("more output", func() bool { return size() > before })
}

func (r *tenantRun) failsWith(want string) {
	r.t.Helper()
	if err := <-r.ended; !strings.Contains(fmt.Sprint(err), want) {
		r.t.Errorf("got %v, want %s", err, want)
	}
}

var bothDirs = []string{"/data/out", "/mount"}

func TestGrantsReachARunningWorkerAndTheNext(t *testing.T) {
	t.Parallel()
	r := runTenant(t, bothDirs)
	r.writesMore()
	r.SetGrants(r.grants())
	r.until("a refused write", func() bool { return r.Counts().Bolts["out"].Failed > 0 })
	r.SetGrants(r.grants("/data/out"))
	r.writesMore()
	if restarts := r.Workers()[0].Restarts; restarts != 0 {
		t.Errorf("it restarted %d times", restarts)
	}

	r.SetGrants(r.grants())
	if err := syscall.Kill(r.Workers()[0].PID, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	r.failsWith("`--allow-path " + r.top + "/data/out`")
}

func TestAWiderGrantGetsANewWall(t *testing.T) {
	t.Parallel()
	r := runTenant(t, bothDirs)
	r.writesMore()
	wider := r.grants("/data")
	r.SetGrants(wider)
	r.until("a restart", func() bool { return r.Workers()[0].Restarts == 1 })
	r.writesMore()
	if got := r.wall(wider).ReadWrite; !slices.Equal(got, wider.Paths) {
		t.Errorf("the wall has %v", got)
	}
}

func TestANarrowerGrantEndsTheProcessThatHadTheWider(t *testing.T) {
	t.Parallel()
	r := runTenant(t, bothDirs)
	r.writesMore()
	r.SetGrants(r.grants("/data/out", "/mount/kept"))
	r.until("a restart", func() bool { return r.Workers()[0].Restarts == 1 })
	r.writesMore()
}

func TestAWorkerEndsWhenAMountLosesItsGrant(t *testing.T) {
	t.Parallel()
	puppet, err := filepath.Abs("../../wasmhost/testdata/puppet.wasm")
	if err != nil {
		t.Fatal(err)
	}
	r := runTenant(t, bothDirs, "bolts.guest={module: "+puppet+", args: [bolt], mounts: {/m: mount}, inputs: [{from: numbers}]}")
	r.writesMore()
	r.SetGrants(r.grants("/data/out"))
	r.failsWith("`--allow-path " + r.top + "/mount`")
}

func TestTheWallStopsWhatTheGateWouldAllow(t *testing.T) {
	t.Parallel()
	r := runTenant(t, nil)
	if strings.Contains(wall.Describe(), "no Landlock") {
		r.writesMore()
	} else {
		r.failsWith("permission denied")
	}
}
