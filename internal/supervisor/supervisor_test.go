package supervisor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"
	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/internal/catalog"
	"github.com/shamal-stream/shamal/internal/control"
	"github.com/shamal-stream/shamal/internal/deadletter"
	"github.com/shamal-stream/shamal/internal/positions"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/internal/worker"
)

// TestMain lets the test binary stand in for shamal, so that workers run under the race detector too.
func TestMain(m *testing.M) {
	switch os.Args[len(os.Args)-1] {
	case "as-worker":
		if worker.Main() != nil {
			os.Exit(1)
		}
	case "as-crasher":
		os.Exit(7)
	case "as-newer-release":
		fmt.Fprint(os.NewFile(control.EventsFD, "events"), "\x02\x10\x00\x00\x00\x00")
	default:
		goleak.VerifyTestMain(m)
	}
}

type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// newGroup runs endless numbers to stdout on two workers.
func newGroup(t *testing.T, role string, overrides ...string) (*Group, *output) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "topology.yaml")
	err := os.WriteFile(path, []byte(`
name: numbers
workers: 2
spouts: {numbers: {uses: generate, config: {rate: 2000}}}
bolts: {out: {uses: stdout, parallelism: 2, inputs: [{from: numbers}]}}
`), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	top, err := topology.Load(path, overrides)
	if err != nil {
		t.Fatal(err)
	}
	checked, err := catalog.Check(t.Context(), top, control.Settings{})
	if err != nil {
		t.Fatal(err)
	}
	stdout, stderr := new(output), new(output)
	t.Cleanup(func() {
		if log := stderr.String(); t.Failed() || strings.Contains(log, "DATA RACE") {
			t.Errorf("the workers said:\n%s", log)
		}
	})
	g, err := New(Config{
		Topology: top, Checked: checked, Positions: new(positions.Table), DeadLetters: deadletter.Open(t.TempDir(), top.Name),
		WorkerTimeout: time.Minute, Args: []string{role}, Env: []string{"GORACE=atexit_sleep_ms=0"},
		Stdout: stdout, Stderr: stderr, Log: zap.NewNop(),
	})
	if err != nil {
		t.Fatal(err)
	}
	return g, stdout
}

func awaitMoreLines(t *testing.T, stdout *output) {
	t.Helper()
	goal := strings.Count(stdout.String(), "\n") + 1500
	for deadline := time.Now().Add(time.Minute); strings.Count(stdout.String(), "\n") < goal; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the flow has stopped")
		}
	}
}

func TestCountsAreExactAtTheEnd(t *testing.T) {
	t.Parallel()
	g, stdout := newGroup(t, "as-worker", "spouts.numbers.config={count: 5000}")
	if err := g.Run(t.Context()); err != nil {
		t.Fatal(err)
	}
	counts := g.Counts()
	if got := []int64{counts.Spouts["numbers"].Acked, counts.Bolts["out"].Executed, int64(strings.Count(stdout.String(), "\n"))}; !slices.Equal(got, []int64{5000, 5000, 5000}) {
		t.Errorf("acked, executed and printed are %v", got)
	}
}

func TestEachKilledWorkerIsReplacedAndNoNumberIsLost(t *testing.T) {
	t.Parallel()
	g, stdout := newGroup(t, "as-worker")
	ended := make(chan error, 1)
	go func() { ended <- g.Run(t.Context()) }()
	for index := range 2 {
		awaitMoreLines(t, stdout)
		if err := syscall.Kill(g.Workers()[index].PID, syscall.SIGKILL); err != nil {
			t.Fatal(err)
		}
	}
	awaitMoreLines(t, stdout)
	g.Drain()
	if err := <-ended; err != nil {
		t.Fatal(err)
	}
	seen := map[int]bool{}
	for line := range strings.Lines(stdout.String()) {
		var n int
		if _, err := fmt.Sscanf(line, `{"n":%d}`, &n); err != nil {
			t.Fatalf("the line %q is damaged", line)
		}
		seen[n] = true
	}
	for n := range len(seen) {
		if !seen[n] {
			t.Fatalf("%d is missing", n)
		}
	}
	for _, w := range g.Workers() {
		if w.Restarts != 1 || syscall.Kill(w.PID, 0) == nil {
			t.Errorf("%+v should have had one restart, and be gone", w)
		}
	}
}

func TestCancelEndsEvenAStoppedWorker(t *testing.T) {
	t.Parallel()
	g, stdout := newGroup(t, "as-worker")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := make(chan error, 1)
	go func() { ended <- g.Run(ctx) }()
	awaitMoreLines(t, stdout)
	pid := g.Workers()[1].PID
	if err := syscall.Kill(pid, syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) || syscall.Kill(pid, 0) == nil {
		t.Errorf("Run returned %v, and the worker should be gone", err)
	}
}

func TestWorkerThatOnlyDiesIsGivenUp(t *testing.T) {
	t.Parallel()
	g, _ := newGroup(t, "as-crasher", "workers=1")
	err := g.Run(t.Context())
	if want := "worker 0 died 20 times in a row with no progress; the last time it exited with status 7"; fmt.Sprint(err) != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestWorkerOfAnotherProtocolIsNotRestarted(t *testing.T) {
	t.Parallel()
	g, _ := newGroup(t, "as-newer-release", "workers=1")
	if err := g.Run(t.Context()); !errors.Is(err, control.ErrProtocol) || g.Workers()[0].Restarts != 0 {
		t.Errorf("got %v with %+v", err, g.Workers())
	}
}

func TestRestartIsAtOnceAndThenBacksOff(t *testing.T) {
	var record deathRecord
	var delays []time.Duration
	for progress := range uint64(5 * maxFruitless) {
		delay, hopeless := record.add(time.Second, progress/10)
		if hopeless {
			t.Fatal("gave up on a worker that gets work done between deaths")
		}
		delays = append(delays, delay)
	}
	if delays[0] != 0 || delays[1] != firstBackoff || !slices.IsSorted(delays) || slices.Max(delays) != maxBackoff {
		t.Errorf("the delays are %v", delays)
	}
	if delay, _ := record.add(time.Hour, 0); delay != 0 || record.recent != 0 {
		t.Errorf("after a long life the delay is %s, with %d recent deaths", delay, record.recent)
	}
}
