package wasmhost_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/wasmhost"
)

const timeoutLimit = "400ms (limits.timeout)"

// limitHit is what the error of each module in testdata/misbehaving must name.
var limitHit = map[string]string{
	"fill-for-ever": timeoutLimit,
	"flood-stderr":  timeoutLimit,
	"flood-stdout":  "the limit on line size is 1.0 MiB",
	"grow-memory":   "32 MiB (limits.memory)",
	"grow-table":    "table limit of 1048576 entries",
	"recurse-deep":  "call stack limit of",
	"recurse-wide":  timeoutLimit,
	"sleep":         timeoutLimit,
	"spin-at-start": timeoutLimit,
	"spin":          timeoutLimit,
}

func misbehave(t *testing.T, name string, kind component.Kind) {
	e := newEngine()
	d := define(t, fixture(t, "misbehaving/"+name), kind, hurried(wasmhost.Options{Memory: 32 << 20}))
	var err error
	began := time.Now()
	if kind == component.KindBolt {
		_, err = d.OpenBolt(t.Context(), e.task)
	} else if spout, openErr := d.OpenSpout(t.Context(), e.task); openErr != nil {
		err = openErr
	} else {
		err = errors.Join(e.exhaust(spout), spout.Close())
	}
	took := time.Since(began)
	fails(t, err, limitHit[name])
	equal(t, errors.Is(err, component.ErrTimeout), limitHit[name] == timeoutLimit)
	if took > 2*short {
		t.Errorf("it took %v", took)
	}
}

func TestEveryMisbehavingModuleIsStoppedWithItsLimitNamed(t *testing.T) {
	equal(t, len(must(filepath.Glob("testdata/misbehaving/*.wasm"))(t)), len(limitHit))
	for _, name := range slices.Sorted(maps.Keys(limitHit)) {
		t.Run(name, func(t *testing.T) {
			if n := allocated(func() { misbehave(t, name, component.KindSpout) }); n > 100<<20 {
				t.Errorf("it took %d MiB of the host's heap", n>>20)
			}
		})
	}
}

func TestOnOneProcessorOtherGuestsAndTheCollectorGoOnBesideAMisbehavingModule(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	defer debug.SetGCPercent(debug.SetGCPercent(1))
	healthy := newEngine().bolt(t, fixture(t, "puppet"), wasmhost.Options{})
	var rounds atomic.Int64
	var neighbour sync.WaitGroup
	ctx, cancel := context.WithCancel(t.Context())
	defer neighbour.Wait()
	defer cancel()
	neighbour.Go(func() {
		// Its garbage keeps the collector busy. runtime.GC would wait its turn for each span that it sweeps.
		for ctx.Err() == nil && healthy.Execute(echoes(10_000), new(discard)) == nil {
			rounds.Add(1)
		}
	})
	for _, name := range slices.Sorted(maps.Keys(limitHit)) {
		t.Run(name, func(t *testing.T) {
			var before, after debug.GCStats
			debug.ReadGCStats(&before)
			rounds.Store(0)
			misbehave(t, name, component.KindBolt)
			debug.ReadGCStats(&after)
			if n, cycles := rounds.Load(), after.NumGC-before.NumGC; limitHit[name] == timeoutLimit && (n < 2 || cycles < 1) {
				t.Errorf("the healthy bolt ran %d times, and the collector %d", n, cycles)
			}
		})
	}
}

// The calls of testdata/syscall.wat.
const (
	randomGet = iota
	fdRenumber
	fdWrite
	pollOneoff
	pathReadlink
	sockAccept
	shamalLog
)

func TestWASIRefusesWhatWouldCostTheHost(t *testing.T) {
	const blank, ok, badFile, fault, invalid, tooLong, unsupported = 1 << 20, 0, 8, 21, 28, 37, 58
	for name, c := range map[string]struct {
		call  [5]uint32
		errno byte
	}{
		"renumber":               {[5]uint32{fdRenumber, 1, 1 << 25}, unsupported},
		"socket":                 {[5]uint32{sockAccept, 3}, unsupported},
		"2 GiB of random bytes":  {[5]uint32{randomGet, 0, 2 << 30}, fault},
		"15 MiB of random bytes": {[5]uint32{randomGet, blank, 15 << 20}, ok},
		"a billion vectors":      {[5]uint32{fdWrite, 2, blank, 1 << 30, 512}, ok},
		"vectors outside":        {[5]uint32{fdWrite, 2, 1 << 31, 1, 512}, fault},
		"write to a mount":       {[5]uint32{fdWrite, 3, blank, 1, 512}, badFile},
		"many subscriptions":     {[5]uint32{pollOneoff, blank, blank, 100_000, 512}, invalid},
		"long path":              {[5]uint32{pathReadlink, 3, blank, 8 << 20}, tooLong},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEngine()
			bolt := e.bolt(t, fixture(t, "syscall"), wasmhost.Options{Mounts: map[string]string{"/": t.TempDir()}})
			if n := allocated(func() { succeeds(t, bolt.Execute(play(once, pack(c.call)), e)) }); n > 1<<20 {
				t.Errorf("allocated %d bytes", n)
			}
			equal(t, e.events, []string{fmt.Sprintf("error 10 %c", ' '+c.errno)})
		})
	}
}

func TestALoopOfSlowHostCallsHitsTheTimeout(t *testing.T) {
	for name, call := range map[string][5]uint32{
		"random_get":  {randomGet, 1 << 20, 15 << 20},
		"poll_oneoff": {pollOneoff, 1 << 20, 2 << 20, 1024, 512},
		"log":         {shamalLog, 1, 1 << 20, 15 << 20},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEngine()
			bolt := e.bolt(t, fixture(t, "syscall"), hurried(wasmhost.Options{}))
			timesOut(t, func() error { return bolt.Execute(play(forEver, pack(call)), e) })
		})
	}
}

func TestCrashingDoesNotRefillTheLogsAllowance(t *testing.T) {
	host := newHost(t, wasmhost.Config{LogBytesPerSecond: 1, LogLineSize: 8})
	e := newEngine()
	d := define(t, must(host.Load(t.Context(), wasmOf(t, "misbehaving/flood-stderr")))(t), component.KindBolt, wasmhost.Options{Timeout: 20 * time.Millisecond})
	began := time.Now()
	for range 5 {
		_, err := d.OpenBolt(t.Context(), e.task)
		fails(t, err, "limits.timeout")
	}
	if n := e.logs.FilterMessage("xxxxxxxx...").Len(); n < 1 || n > 1+int(time.Since(began).Seconds()) {
		t.Errorf("logged %q", e.logged())
	}
	if n := e.metrics["log_dropped_bytes"]; n < 5*65000 {
		t.Errorf("counted %v dropped bytes", n)
	}
}

func TestAMountServesFilesAndDirectoriesAndNothingElse(t *testing.T) {
	outside := t.TempDir()
	dir := filepath.Join(outside, "shared")
	at := func(name string) string { return filepath.Join(dir, name) }
	succeeds(t, errors.Join(
		os.MkdirAll(at("many"), 0o755),
		os.WriteFile(at("../secret"), []byte("secret"), 0o644),
		os.WriteFile(at("digits"), []byte("0123456789"), 0o644),
		os.WriteFile(at("large"), make([]byte, 1_000_001), 0o644),
		os.Symlink("digits", at("inside")),
		os.Symlink("../secret", at("relative")),
		os.Symlink(at("../secret"), at("absolute")),
		os.Symlink("..", at("up")),
		syscall.Mkfifo(at("fifo"), 0o644),
	))
	var many []string
	for i := range 700 {
		many = append(many, fmt.Sprintf("file%03d", i))
		succeeds(t, os.WriteFile(at("many/"+many[i]), nil, 0o644))
	}

	const listing, readOnly, notPermitted = "absolute digits fifo inside large many/ relative up", "failed: read-only file system", "failed: operation not permitted"
	e, options := newEngine(), args("files")
	options.Mounts = map[string]string{"/data": dir}
	bolt := e.bolt(t, must(command())(t), options)
	for i, step := range [][2]string{
		{"read /data/digits", "0123456789"},
		{"read /data/inside", "0123456789"},
		{"size /data/large", "1000001"},
		{"seek /data/digits", "234 6789"},
		{"list /data", listing},
		{"list /data/many", strings.Join(many, " ")},
		{"read /data/missing", "failed: no such file or directory"},
		{"read /data/fifo", "failed: permission denied"},
		{"read /data/relative", notPermitted},
		{"read /data/absolute", notPermitted},
		{"read /data/up/secret", notPermitted},
		{"list /data/up", notPermitted},
		{"read /data/../secret", "failed: bad file number"},
		{"write /data/digits", readOnly},
		{"create /data/new", readOnly},
		{"truncate /data/digits", readOnly},
		{"remove /data/digits", readOnly},
		{"mkdir /data/new", readOnly},
		{"read /data/digits", "0123456789"},
		{"list /data", listing},
		{"hoard /data/digits", "127"}, // the mount itself holds one
	} {
		succeeds(t, bolt.Execute(orders(component.ID(i+1), step[0]), e))
		if got := e.said[i]; got != step[1] {
			t.Errorf("%s: got %q, want %q", step[0], got, step[1])
		}
	}
}
