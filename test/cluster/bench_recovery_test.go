//go:build toolchains && linux

package cluster_test

import (
	"fmt"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"
)

// BenchmarkRecovery reports the longest gap in a flow, with default settings.
// Each iteration is one death; try -benchtime 5x.
func BenchmarkRecovery(b *testing.B) {
	start := func(b *testing.B) (*fleet, numbered) {
		s := newSite(b)
		f := newFleet(s, newEnsemble(s))
		f.nimbus("nimbus")
		f.write("numbers.yaml", fmt.Sprintf(`name: numbers
spouts: {numbers: {uses: generate, config: {rate: 1000}}}
bolts:
  guest: {module: %q, config: {do: pass}, inputs: [{from: numbers}]}
  out: {uses: file, config: {path: numbers.jsonl}, inputs: [{from: guest}]}
`, guestModule(b)))
		return f, numbered{s, "numbers"}
	}
	// A machine has compiled nothing until it is given a worker.
	addMachine := func(f *fleet) *daemon {
		name := fmt.Sprint("machine", len(f.daemons))
		return f.supervisor(name, "--cache-dir", f.path(name+"-cache"))
	}

	b.Run("worker", func(b *testing.B) {
		f, n := start(b)
		first, second := addMachine(f), addMachine(f)
		f.run("deploy", "numbers.yaml", twoWorkers)
		var gaps []time.Duration
		for b.Loop() {
			pid := n.awaitOn(first.name, second.name).Workers[len(gaps)%2].PID
			gaps = append(gaps, n.longestGap(func() { f.signalWorker(pid, syscall.SIGKILL) }))
		}
		n.reportGaps(b, gaps)
	})
	b.Run("machine", func(b *testing.B) {
		f, n := start(b)
		victim := addMachine(f)
		f.run("deploy", "numbers.yaml")
		var gaps []time.Duration
		for b.Loop() {
			heir := addMachine(f)
			n.awaitOn(victim.name)
			gaps = append(gaps, n.longestGap(victim.kill))
			victim = heir
		}
		n.reportGaps(b, gaps)
	})
}

// longestGap watches the output from before a death until it has grown by two seconds' worth.
func (n numbered) longestGap(kill func()) (longest time.Duration) {
	size := func() int64 {
		info, err := os.Stat(n.site.path(n.name + ".jsonl"))
		n.site.must(err)
		return info.Size()
	}
	seen, grew := size(), time.Now()
	kill()
	for enough := seen + 2000*int64(len(`{"n":10000}`)); seen < enough; time.Sleep(2 * time.Millisecond) {
		if longest = max(longest, time.Since(grew)); longest > patience {
			n.site.t.Fatal("the flow did not come back")
		}
		if now := size(); now > seen {
			seen, grew = now, time.Now()
		}
	}
	return longest
}

func (n numbered) reportGaps(b *testing.B, gaps []time.Duration) {
	n.checkNoneLost()
	slices.Sort(gaps)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(gaps[len(gaps)/2].Seconds(), "median-gap-s")
	b.ReportMetric(gaps[len(gaps)-1].Seconds(), "worst-gap-s")
}
