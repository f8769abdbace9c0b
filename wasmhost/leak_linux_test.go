package wasmhost_test

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"testing"

	"go.uber.org/goleak"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/wasmhost"
)

type usage struct{ reserved, heap, descriptors int }

func usageNow(t *testing.T) (u usage) {
	debug.FreeOSMemory()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	must(fmt.Sscan(string(must(os.ReadFile("/proc/self/statm"))(t)), &u.reserved))(t)
	return usage{u.reserved * os.Getpagesize(), int(stats.HeapAlloc), len(must(os.ReadDir("/proc/self/fd"))(t))}
}

func TestAThousandCyclesOfStartTrapAndStopLeaveNothingBehind(t *testing.T) {
	// One instance that is not released shows as 4 GiB of address space.
	options := wasmhost.Options{Memory: 4 << 30, Mounts: map[string]string{"/": "testdata"}}
	trapping := define(t, fixture(t, "puppet"), component.KindBolt, options)
	suspended := define(t, fixture(t, "misbehaving/sleep"), component.KindSpout, options)
	unborn := define(t, fixture(t, "refused/bad-data"), component.KindBolt, options)
	options.Args = []string{"files"}
	hoarding := define(t, must(command())(t), component.KindBolt, options)

	cycle := func(i int) {
		e := newEngine()
		bolt := must(trapping.OpenBolt(t.Context(), e.task))(t)
		fails(t, bolt.Execute(play(once, record(77, 0)), e), "unknown op")
		spout := must(suspended.OpenSpout(t.Context(), e.task))(t)
		must(spout.Next(1, source{e}))(t)
		_, err := unborn.OpenBolt(t.Context(), e.task)
		fails(t, err, "out of bounds")
		succeeds(t, errors.Join(bolt.Close(), spout.Close()))
		if i%100 == 0 {
			bolt = must(hoarding.OpenBolt(t.Context(), e.task))(t)
			succeeds(t, errors.Join(bolt.Execute(orders(1, "hoard /puppet.wat"), e), bolt.Close()))
		}
	}
	cycle(0)
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	before := usageNow(t)
	for i := range 1000 {
		cycle(i)
	}
	if after := usageNow(t); after.reserved > before.reserved+2<<30 || after.heap > before.heap+512<<10 || after.descriptors > before.descriptors {
		t.Errorf("before: %+v, after: %+v", before, after)
	}
}
