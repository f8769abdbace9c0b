//go:build linux

package cluster_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/shamal-stream/shamal/internal/api"
)

// These report figures for docs/performance.md:
//
//	go test ./test/cluster -run '^$' -bench Server -benchtime 1x

// newSplitServer has the Go word splitter built as split.wasm, and uploaded as "split".
func newSplitServer(b *testing.B) (*site, *daemon) {
	s, server := newServer(b)
	file := s.write("build.yaml", fmt.Sprintf(`spouts: {lines: {uses: generate}}
bolts: {split: {module: split.wasm, build: {lang: go, dir: %q}, inputs: [{from: lines}]}}
`, filepath.Join(repoRoot, "examples", "wordcount", "split")))
	s.must(runTool(shamalBinary, "build", "--cache-dir", cacheDir, file))
	s.run("module", "upload", "split.wasm")
	return s, server
}

// splitFile splits so many lines a second, into NAME.jsonl.
func (s *site) splitFile(name, module string, rate int) string {
	return s.write(name+".yaml", fmt.Sprintf(`name: %[1]s
spouts: {lines: {uses: generate, config: {rate: %[3]d, fields: {line: the wind comes from the north}}}}
bolts:
  split: {module: %[2]s, inputs: [{from: lines}]}
  out: {uses: file, config: {path: %[1]s.jsonl}, inputs: [{from: split}]}
`, name, module, rate))
}

func (s *site) written(name string) int64 {
	if info, err := os.Stat(s.path(name + ".jsonl")); err == nil {
		return info.Size()
	}
	return 0
}

// longestSilence is the longest time that a topology's output did not grow, from the
// start of an action until it grows after the end.
func (s *site) longestSilence(name string, action func()) (longest time.Duration) {
	done := make(chan struct{})
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer close(done)
	watcher.Go(func() {
		for size, last := s.written(name), time.Now(); time.Since(last) < patience; time.Sleep(time.Millisecond) {
			if now := s.written(name); now > size {
				size, last, longest = now, time.Now(), max(longest, time.Since(last))
				select {
				case <-done:
					return
				default:
				}
			}
		}
		longest = patience
	})
	action()
	return
}

func reportTimes(b *testing.B, name string, times []time.Duration) {
	slices.Sort(times)
	b.ReportMetric(float64(times[len(times)/2].Milliseconds()), name+"-median-ms")
	b.ReportMetric(float64(times[len(times)-1].Milliseconds()), name+"-max-ms")
	b.ReportMetric(0, "ns/op")
}

const serverRounds = 9

// The time runs from the start of the command. A file is uploaded and checked again each time.
func BenchmarkServerDeployToFirstTuple(b *testing.B) {
	shared, _ := newSplitServer(b)
	for _, module := range []string{"split", "split.wasm"} {
		b.Run(module, func(b *testing.B) {
			s := shared.in(b)
			var times []time.Duration
			for range serverRounds * b.N {
				times = append(times, s.longestSilence("first", func() { s.run("deploy", s.splitFile("first", module, 100)) }))
				s.run("kill", "first")
			}
			reportTimes(b, "first-tuple", times)
		})
	}
}

func BenchmarkServerUpgradePause(b *testing.B) {
	s, _ := newSplitServer(b)
	file := s.splitFile("busy", "split", 10_000)
	s.run("deploy", file)
	var seen, printed []time.Duration
	for range serverRounds * b.N {
		seen = append(seen, s.longestSilence("busy", func() {
			pause, err := time.ParseDuration(printedPause.FindStringSubmatch(s.run("deploy", file).stdout)[1])
			s.must(err)
			printed = append(printed, pause)
		}))
	}
	reportTimes(b, "seen", seen)
	reportTimes(b, "printed", printed)
}

// memoryOf adds up some lines of the smaps_rollup of processes, in MiB.
func (s *site) memoryOf(lines string, pids ...int) (size float64) {
	for _, pid := range pids {
		text, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
		s.must(err)
		for _, match := range regexp.MustCompile(`(?m)^(?:`+lines+`): +(\d+) kB`).FindAllSubmatch(text, -1) {
			kibibytes, _ := strconv.ParseFloat(string(match[1]), 64)
			size += kibibytes / humanize.KiByte
		}
	}
	return size
}

const privateLines = "Private_Clean|Private_Dirty"

// busyTime is how long the threads of processes have run, which schedstat has in nanoseconds.
func busyTime(pids ...int) (total time.Duration) {
	for _, pid := range pids {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
		for _, thread := range threads {
			text, _ := os.ReadFile(thread) // It may just have ended.
			nanoseconds, _, _ := strings.Cut(string(text), " ")
			ran, _ := strconv.ParseInt(nanoseconds, 10, 64)
			total += time.Duration(ran)
		}
	}
	return total
}

// percentOfACore watches a server and its workers for a while.
func percentOfACore(server int, workers ...int) (ofServer, ofWorkers float64) {
	const settling, window = 3 * time.Second, 10 * time.Second
	time.Sleep(settling)
	serverBefore, workersBefore := busyTime(server), busyTime(workers...)
	time.Sleep(window)
	return 100 * float64(busyTime(server)-serverBefore) / float64(window), 100 * float64(busyTime(workers...)-workersBefore) / float64(window)
}

// Idle is active, and waiting for input. Each figure is for one topology, as the mean of several.
func BenchmarkServerIdleTopology(b *testing.B) {
	const copies = 10
	shared, server := newSplitServer(b)
	shared.run("module", "upload", shared.tinyModule("tiny.wasm", 0))
	pid := server.cmd.Process.Pid
	alone, _ := percentOfACore(pid)
	for _, kind := range [][2]string{{"built-ins", "uses: stdout"}, {"tiny", "module: tiny"}, {"go", "module: split"}} {
		b.Run(kind[0], func(b *testing.B) {
			s := shared.in(b)
			s.dir = b.TempDir()
			var workers []int
			for i := range copies {
				name := fmt.Sprint("idle", i)
				s.pipe(name + ".pipe")
				s.run("deploy", s.write(name+".yaml", fmt.Sprintf("name: %s\nspouts: {in: {uses: file, config: {path: %[1]s.pipe}}}\nbolts: {step: {%s, inputs: [{from: in}]}}\n", name, kind[1])))
				defer s.run("kill", name)
				workers = append(workers, s.status(name).Workers[0].PID)
			}
			ofServer, ofWorkers := percentOfACore(pid, workers...)
			b.ReportMetric(s.memoryOf(privateLines, workers...)/copies, "private-MiB")
			b.ReportMetric(ofWorkers/copies, "worker-%core")
			b.ReportMetric((ofServer-alone)/copies, "server-extra-%core")
			b.ReportMetric(alone, "server-alone-%core")
			b.ReportMetric(0, "ns/op")
		})
	}
}

// Each topology splits a line a second. They are deployed one after another.
func BenchmarkServerHundredTopologies(b *testing.B) {
	const count = 100
	s, server := newSplitServer(b)
	name := func(i int) string { return fmt.Sprint("small", i) }
	began := time.Now()
	for i := range count {
		s.run("deploy", s.splitFile(name(i), "split", 1))
	}
	b.ReportMetric(time.Since(began).Seconds(), "deploy-s")
	var workers []int
	var sizes []int64
	for i := range count {
		workers, sizes = append(workers, s.status(name(i)).Workers[0].PID), append(sizes, s.written(name(i)))
	}
	pid := server.cmd.Process.Pid
	ofServer, ofWorkers := percentOfACore(pid, workers...)
	for i := range count {
		if status := s.status(name(i)); status.State != api.StateRunning || status.Workers[0].Restarts > 0 || s.written(name(i)) <= sizes[i] {
			b.Errorf("%s is not flowing: %+v", name(i), status)
		}
	}
	b.ReportMetric(s.memoryOf("Pss", append(workers, pid)...), "total-MiB")
	b.ReportMetric(s.memoryOf("Pss", pid), "server-MiB")
	b.ReportMetric(ofServer+ofWorkers, "total-%core")
	b.ReportMetric(0, "ns/op")
}
