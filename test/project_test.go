package test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/report"
	"github.com/shamal-stream/shamal/internal/topology"
)

// patience is how long any one condition may take. It is far below the long
// message_timeout of tests that must not wait for one.
const patience = 60 * time.Second

// project is a directory with topology.yaml, guest.wasm and an empty gates/.
type project struct {
	*testing.T
	dir string
}

func newProject(t *testing.T, topologyText string) *project {
	p := &project{t, t.TempDir()}
	p.write("topology.yaml", topologyText)
	p.must(os.Symlink(guestModule, p.path("guest.wasm")))
	p.must(os.Mkdir(p.path("gates"), 0o755))
	return p
}

func (p *project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *project) path(name string) string { return filepath.Join(p.dir, name) }

func (p *project) write(name, text string) { p.must(os.WriteFile(p.path(name), []byte(text), 0o644)) }

// read returns "" for a file that is not there yet.
func (p *project) read(name string) string {
	text, err := os.ReadFile(p.path(name))
	if !os.IsNotExist(err) {
		p.must(err)
	}
	return string(text)
}

func (p *project) lines(name string) int { return strings.Count(p.read(name), "\n") }

// writeNumbers writes in.jsonl, with n from 1 to last.
func (p *project) writeNumbers(last int) {
	var text strings.Builder
	for n := 1; n <= last; n++ {
		fmt.Fprintf(&text, "{\"n\":%d}\n", n)
	}
	p.write("in.jsonl", text.String())
}

func (p *project) openGate(n int) { p.write("gates/"+strconv.Itoa(n), "") }

// result is an output line of any of the tests' topologies.
type result struct {
	N, Size, Task int
	Hex           string
}

func (p *project) results(name string) (all []result) {
	p.Helper()
	for line := range strings.Lines(p.read(name)) {
		var r result
		if err := json.Unmarshal([]byte(line), &r); err != nil {
			p.Fatalf("%s has a damaged line %q: %v", name, line, err)
		}
		all = append(all, r)
	}
	return all
}

// wantNumbers checks that a file has every n from first to last, and returns its count of lines.
func (p *project) wantNumbers(name string, first, last int) int {
	p.Helper()
	all, seen := p.results(name), map[int]bool{}
	for _, r := range all {
		seen[r.N] = true
	}
	for n := first; n <= last; n++ {
		if !seen[n] {
			p.Fatalf("%s lacks %d; it has %d distinct numbers, want %d to %d", name, n, len(seen), first, last)
		}
	}
	return len(all)
}

// workerOf is the first worker that runs a task of the component.
func (p *project) workerOf(component string) (worker int) {
	t, err := topology.Load(p.path("topology.yaml"), nil)
	p.must(err)
	for !engine.Hosts(t, worker, component) {
		if worker++; worker == t.Workers {
			p.Fatalf("no worker runs %s", component)
		}
	}
	return worker
}

// job is a `shamal run` in a process group of its own, as under a shell. It
// writes the files stdout, stderr and report.json.
type job struct {
	*project
	cmd   *exec.Cmd
	ended chan struct{}
}

func (p *project) start(args ...string) *job { return p.launch(p.command(args...)) }

func (p *project) command(args ...string) *exec.Cmd {
	cmd := exec.Command(shamalBinary, append([]string{"run", "--report", "report.json"}, args...)...)
	cmd.Dir, cmd.SysProcAttr = p.dir, &syscall.SysProcAttr{Setpgid: true}
	cmd.Stdout, cmd.Stderr = p.create("stdout"), p.create("stderr")
	return cmd
}

func (p *project) create(name string) *os.File {
	file, err := os.Create(p.path(name))
	p.must(err)
	p.Cleanup(func() { file.Close() })
	return file
}

func (p *project) launch(cmd *exec.Cmd) *job {
	p.must(cmd.Start())
	j := &job{p, cmd, make(chan struct{})}
	go func() {
		_ = cmd.Wait() // ProcessState has the status.
		close(j.ended)
	}()
	p.Cleanup(func() {
		_ = cmd.Process.Kill() // It has usually ended.
		<-j.ended
	})
	return j
}

func (j *job) fatalf(format string, args ...any) {
	j.Helper()
	log := j.read("stderr")
	j.Fatalf("%s\nstderr ends:\n%s", fmt.Sprintf(format, args...), log[max(len(log)-4000, 0):])
}

func (j *job) await(what string, holds func() bool) {
	j.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			j.fatalf("gave up waiting for %s", what)
		}
	}
}

func (j *job) running() bool {
	select {
	case <-j.ended:
		return false
	default:
		return true
	}
}

func (j *job) awaitLog(text string) {
	j.Helper()
	j.await(strconv.Quote(text), func() bool { return !j.running() || strings.Contains(j.read("stderr"), text) })
	j.wantLog(regexp.QuoteMeta(text))
}

func (j *job) awaitGate(n int) { j.Helper(); j.awaitLog(fmt.Sprintf("holding %d.", n)) }

func (j *job) wantLog(pattern string) {
	j.Helper()
	if !regexp.MustCompile(pattern).MatchString(j.read("stderr")) {
		j.fatalf("stderr does not match %q", pattern)
	}
}

// wantExit also checks that no worker has outlived the run.
func (j *job) wantExit(status int) *report.Report {
	j.Helper()
	j.await("the run to end", func() bool { return !j.running() })
	if got := j.cmd.ProcessState.ExitCode(); got != status {
		j.fatalf("the run ended with %v, want status %d", j.cmd.ProcessState, status)
	}
	if left := j.liveWorkers(); len(left) > 0 {
		j.fatalf("workers %v outlived the run", left)
	}
	var r report.Report
	j.must(json.Unmarshal([]byte(j.read("report.json")), &r))
	return &r
}

// pids lists the processes so far of the workers whose index matches a pattern.
func (j *job) pids(worker string) (pids []int) {
	started := regexp.MustCompile(`worker started worker=` + worker + ` pid=(\d+)\n`)
	for _, match := range started.FindAllStringSubmatch(j.read("stderr"), -1) {
		pid, _ := strconv.Atoi(match[1])
		pids = append(pids, pid)
	}
	return pids
}

func (j *job) pid(worker int) int {
	j.Helper()
	j.awaitLog(fmt.Sprintf("worker started worker=%d ", worker))
	pids := j.pids(strconv.Itoa(worker))
	return pids[len(pids)-1]
}

// kill sends SIGKILL to a worker, and waits for its successor.
func (j *job) kill(worker int) {
	j.Helper()
	old := j.pid(worker)
	j.must(syscall.Kill(old, syscall.SIGKILL))
	j.await("a new worker", func() bool { return j.pid(worker) != old })
}

// signalGroup signals every process of the job, as a terminal does.
func (j *job) signalGroup(signal syscall.Signal) { j.must(syscall.Kill(-j.cmd.Process.Pid, signal)) }

func (j *job) liveWorkers() (live []int) {
	for _, pid := range j.pids(`\d+`) {
		// An orphan stays a zombie where nothing reaps it, as in some containers.
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		if syscall.Kill(pid, 0) == nil && !strings.Contains(string(stat), ") Z ") {
			live = append(live, pid)
		}
	}
	return live
}
