//go:build linux

package cluster_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/shamal-stream/shamal/internal/api"
)

// These want a machine that is otherwise idle:
//
//	go test ./test/cluster -run '^$' -bench 'Neighbour|CPUQuota' -benchtime 1x

// Fields of procStat. Times are in hundredths of a second, and those of user and system are side by side.
const statParent, statOwnTime, statReapedTime = 1, 11, 13

func statTime(stat []string, field int) time.Duration {
	user, _ := strconv.Atoi(stat[field])
	system, _ := strconv.Atoi(stat[field+1])
	return time.Duration(user+system) * 10 * time.Millisecond
}

// offspringTime is the kernel's count of the CPU that a process's children have used, those that have ended included.
func offspringTime(parent int) time.Duration {
	for {
		reaped, living := statTime(procStat(parent), statReapedTime), time.Duration(0)
		entries, _ := os.ReadDir("/proc")
		for _, entry := range entries {
			pid, _ := strconv.Atoi(entry.Name())
			if stat := procStat(pid); stat != nil && stat[statParent] == strconv.Itoa(parent) {
				living += statTime(stat, statOwnTime)
			}
		}
		if statTime(procStat(parent), statReapedTime) == reaped {
			return reaped + living
		}
	}
}

// idleTime is how long the machine's cores have had nothing to do.
func idleTime() time.Duration {
	const idleAndWaiting = 4
	text, _ := os.ReadFile("/proc/stat")
	return statTime(strings.Fields(string(text)), idleAndWaiting)
}

// persist lets time pass, while the tenant starts again whatever has failed.
func (n *noisy) persist(period time.Duration) {
	for end := time.Now().Add(period); time.Now().Before(end); time.Sleep(min(time.Second/2, time.Until(end))) {
		n.retry()
	}
}

// awaitStarted does not wait for the state running, which these modules never reach.
func (n *noisy) awaitStarted() {
	var list api.Topologies
	n.must(n.get("/topologies", &list))
	for _, t := range list.Topologies {
		n.awaitStatus(t.Name, "its workers", func(status api.Status) bool { return status.Reason != "" || status.Workers[t.Workers-1].PID != 0 })
	}
	n.persist(time.Second)
}

// The target is 90 to 110 %quota. The server's own share, which no quota covers, is beside it.
func BenchmarkCPUQuota(b *testing.B) {
	s, server := newServer(b, "--memory", "64GiB")
	n, pid := s.noisyTenant(), server.cmd.Process.Pid
	for _, load := range []struct {
		name  string
		start func()
	}{
		{"misbehaving", n.misbehave},
		{"one-spinner", func() { n.feed("spin", "10m", 1) }},
		{"four-workers", func() { n.feed("spin", "10m", 4) }},
	} {
		b.Run(load.name, func(b *testing.B) {
			n.site = n.in(b)
			load.start()
			defer n.killAll()
			n.awaitStarted()
			began, workers, own, retries := time.Now(), offspringTime(pid), statTime(procStat(pid), statOwnTime), n.retries
			n.persist(10 * time.Second)
			workers, own = offspringTime(pid)-workers, statTime(procStat(pid), statOwnTime)-own
			seconds := time.Since(began).Seconds()
			b.ReportMetric(100*workers.Seconds()/seconds/halfACore, "%quota")
			b.ReportMetric(100*own.Seconds()/seconds, "server-%core")
			b.ReportMetric(float64(n.retries-retries), "restarts")
			b.ReportMetric(0, "ns/op")
		})
	}
}

// neighbourFile keeps one executor busy. Probes take a path of their own, where they do not queue behind that load.
const neighbourFile = `name: neighbour
spouts:
  load: {uses: generate, config: {fields: {padding: %[2]s}}}
  probes: {uses: file, config: {path: in.pipe, format: jsonl}}
bolts:
  busy: {module: %[1]q, inputs: [{from: load}]}
  relay: {module: %[1]q, inputs: [{from: probes}]}
  out: {uses: stdout, inputs: [{from: relay}]}
`

// probe sends 200 tuples a second while something goes on, and returns how long each took to reach the log.
func (s *site) probe(in *os.File, during func()) (latencies []time.Duration) {
	done, sent := make(chan struct{}), 0
	var start api.Logs
	s.must(s.get("/topologies/neighbour/logs", &start))
	var sender sync.WaitGroup
	sender.Go(func() {
		for tick := time.Tick(5 * time.Millisecond); ; sent++ {
			select {
			case <-tick:
				fmt.Fprintf(in, "{\"sent\": %d}\n", time.Now().UnixMicro())
			case <-done:
				return
			}
		}
	})
	func() {
		defer sender.Wait()
		defer close(done)
		during()
	}()
	s.await("every probe", func() bool {
		var logs api.Logs
		s.must(s.get("/topologies/neighbour/logs?after="+start.Next, &logs))
		for _, line := range logs.Lines {
			if line.Stream == "stdout" {
				var probe struct{ Sent int64 }
				s.must(json.Unmarshal([]byte(line.Text), &probe))
				latencies = append(latencies, line.Time.Sub(time.UnixMicro(probe.Sent)))
			}
		}
		start.Next = logs.Next
		return len(latencies) >= sent
	})
	return latencies
}

// The target is 90 %kept, which presumes a spare core: see alone-idle-cores.
// The neighbour is the operator's, since a tenant may not open a pipe.
func BenchmarkNeighbour(b *testing.B) {
	const rounds, window = 5, 3 * time.Second
	s, _ := newServer(b, "--memory", "64GiB")
	n, in := s.noisyTenant(), s.pipe("in.pipe")
	s.run("deploy", s.write("neighbour.yaml", fmt.Sprintf(neighbourFile, filepath.Join(repoRoot, "test", "cluster", "testdata", "relay.wasm"), strings.Repeat("x", 500))))
	worker := s.status("neighbour").Workers[0].PID
	figures, latencies := map[string][]float64{}, map[string][]time.Duration{}
	measure := func(name string) float64 {
		acked, began, busy, idle := s.status("neighbour").Spouts["load"].Acked, time.Now(), busyTime(worker), idleTime()
		latencies[name] = append(latencies[name], s.probe(in, func() { n.persist(window) })...)
		acked = s.status("neighbour").Spouts["load"].Acked - acked
		seconds := time.Since(began).Seconds()
		for unit, total := range map[string]float64{"-tuples/s": float64(acked), "-cores": (busyTime(worker) - busy).Seconds(), "-idle-cores": (idleTime() - idle).Seconds()} {
			figures[name+unit] = append(figures[name+unit], total/seconds)
		}
		return float64(acked) / seconds
	}
	n.persist(time.Second)
	var kept []float64
	for range rounds * b.N {
		alone := measure("alone")
		n.misbehave()
		n.awaitStarted()
		kept = append(kept, 100*measure("beside")/alone)
		n.killAll()
	}
	middle := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
	for unit, values := range figures {
		b.ReportMetric(middle(values), unit)
	}
	for name, times := range latencies {
		slices.Sort(times)
		b.ReportMetric(times[len(times)*99/100].Seconds()*1000, name+"-p99-ms")
	}
	b.ReportMetric(middle(kept), "%kept")
	b.ReportMetric(slices.Min(kept), "%kept-worst")
	b.ReportMetric(float64(n.retries), "restarts")
	b.ReportMetric(0, "ns/op")
}
