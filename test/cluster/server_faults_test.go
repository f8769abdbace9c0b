package cluster_test

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/shamal-stream/shamal/internal/api"
)

func workerPastItsMemoryIsRestarted(s *site) {
	// Each task takes 188 MiB for number 3. The race detector needs room of its own.
	tasks, limit := 2, "300MiB"
	if underRace() {
		tasks, limit = 4, "700MiB"
	}
	file := s.guestFile("greedy", fmt.Sprintf("config: {do: hoard, at: 3}, parallelism: %d, limits: {memory: 256MiB, timeout: 10m}", tasks))
	s.run("deploy", file, "--set", "worker_memory="+limit, "--set", "bolts.step.inputs=[{from: numbers, grouping: all}]")
	s.awaitLogged("greedy", "past worker_memory of "+strings.TrimSuffix(limit, "MiB")+" MiB")
	s.awaitStatus("greedy", "a new worker", func(status api.Status) bool { return status.Workers[0].Restarts > 0 })
	s.run("kill", "greedy", "--now")
}

func laterFailureIsRetried(s *site) {
	s.must(os.Mkdir(s.path("flaky.later"), 0o700))
	s.deployNumbered("flaky", "--set", "bolts.out.config.path="+s.deadEnd("flaky"))
	n := numbered{s, "flaky.later/out"}
	n.awaitFlow()
	s.run("deactivate", "flaky")
	s.must(os.Rename(s.path("flaky.later"), s.path("flaky.away")))
	s.must(syscall.Kill(s.status("flaky").Workers[0].PID, syscall.SIGKILL))
	// The first pause is 1 s, so this is a later one.
	longer := regexp.MustCompile(`trying again in ([2-9]|\d\d)s`)
	waiting := s.awaitStatus("flaky", "a longer pause", func(status api.Status) bool { return longer.MatchString(status.Reason) })
	s.says(waiting.State+": "+waiting.Reason, `restarting: bolt "out"`, "flaky.link")
	s.must(os.Rename(s.path("flaky.away"), s.path("flaky.later")))
	s.run("activate", "flaky")
	n.awaitFlow()
	if status := s.awaitState("flaky", api.StateRunning); status.Reason != "" {
		s.t.Errorf("it runs, and gives the reason %q", status.Reason)
	}
	s.run("kill", "flaky")
	n.checkWhole()
}

func logsAreSafeToPrint(s *site) {
	// The file's own escapes put the characters in a guest's log, and in what a stdout bolt prints.
	const nasty = `"a\e[2Jb\rc\u009Bd\u202Ee"`
	s.run("deploy", s.write("nasty.yaml", `name: nasty
spouts: {one: {uses: generate, config: {count: 1, fields: {text: `+nasty+`}}}}
bolts:
  say: {module: guest, config: {do: say, text: `+nasty+`}, inputs: [{from: one}]}
  reject: {module: guest, config: {do: reject, text: `+nasty+`}, inputs: [{from: one}]}
  out: {uses: stdout, inputs: [{from: one}]}
`))
	s.awaitState("nasty", api.StateFinished)
	for _, command := range []string{"logs nasty", "logs nasty --json", "dead-letters list nasty", "dead-letters list nasty --json"} {
		text := s.run(strings.Fields(command)...).stdout
		if strings.Count(text, "[2Jb") < 2 || strings.ContainsAny(text, "\x1b\r\u009b\u202e") {
			s.t.Errorf("%s printed %q", command, text)
		}
	}
}

// follow runs `logs -f` into NAME.followed, and returns its process and what waits for its exit status.
func (s *site) follow(topology, name string) (*os.Process, func() int) {
	output, err := os.Create(s.path(name + ".followed"))
	s.must(err)
	defer output.Close()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	cmd := s.command(ctx, "logs", topology, "-f")
	cmd.Stdout, cmd.Stderr = output, output
	s.must(cmd.Start())
	wait := func() int {
		_ = cmd.Wait() // ProcessState tells how it ended.
		return cmd.ProcessState.ExitCode()
	}
	s.t.Cleanup(func() { cancel(); wait() })
	return cmd.Process, wait
}

func TestLogsAreFollowedAcrossUpgradesAndRotation(t *testing.T) {
	t.Parallel()
	const logSize, batch = 64 << 10, 120
	s, _ := newServer(t, "--log-size", fmt.Sprint(logSize))
	pipe := s.pipe("in.pipe")
	file := s.write("t.yaml", "name: t\nspouts: {in: {uses: file, config: {path: in.pipe}}}\nbolts: {out: {uses: stdout, inputs: [{from: in}]}}\n")
	s.run("deploy", file)
	_, staying := s.follow("t", "staying")
	interrupted, leaving := s.follow("t", "leaving")
	// A batch is less than half of the log, and has been read before the next is written.
	var want, got []string
	for round := range 4 {
		if round == 2 {
			s.run("deploy", file)
		}
		for range batch {
			line := fmt.Sprintf("%0150d", len(want))
			want = append(want, `{"line":"`+line+`"}`+"\n")
			_, err := fmt.Fprintln(pipe, line)
			s.must(err)
		}
		s.await("the lines to be followed", func() bool { return strings.Contains(s.read("staying.followed"), want[len(want)-1]) })
	}
	s.await("the other reader", func() bool { return strings.Contains(s.read("leaving.followed"), want[len(want)-1]) })
	if s.must(interrupted.Signal(os.Interrupt)); leaving() != 0 {
		t.Error("Ctrl-C was taken for a failure")
	}
	if kept := s.run("logs", "t", "--tail", "100000").stdout; len(kept) > logSize || strings.Contains(kept, want[0]) || !strings.Contains(kept, want[len(want)-1]) {
		t.Errorf("the log was not rotated, and has %d bytes", len(kept))
	}
	if s.run("kill", "t"); staying() != 0 {
		t.Error("the kill was taken for a failure")
	}
	followed := s.read("staying.followed")
	for line := range strings.Lines(followed) {
		if strings.HasPrefix(line, "{") {
			got = append(got, line)
		}
	}
	if s.says(followed, "version=2", "t was killed\n"); !slices.Equal(got, want) {
		t.Errorf("%d lines were followed, of %d", len(got), len(want))
	}
	s.await("the log to be deleted", func() bool {
		left, err := os.ReadDir(s.path("server/logs"))
		return err == nil && len(left) == 0
	})
}

func TestServerRestartsAWorkerThatHangs(t *testing.T) {
	t.Parallel()
	s, _ := newServer(t, "--worker-timeout", "1s")
	n := s.deployNumbered("hung")
	n.awaitFlow()
	worker := s.status(n.name).Workers[0].PID
	s.must(syscall.Kill(worker, syscall.SIGSTOP))
	s.awaitLogged(n.name, fmt.Sprintf("(pid %d) was killed for sending no heartbeat for 1s (--worker-timeout)", worker))
	n.awaitFlow()
	if now := s.status(n.name).Workers[0]; alive(worker) || now.Restarts == 0 {
		t.Errorf("worker %d is now %+v", worker, now)
	}
	n.checkNoneLost()
}

func TestServerDrainsAtSIGTERMAndResumesWithNoRepeat(t *testing.T) {
	t.Parallel()
	s, server := newServer(t)
	n := s.deployNumbered("drained", "--set", "workers=2", "--set", "spouts.numbers.config.rate=2000")
	resting := s.deployNumbered("resting", "--inactive")
	s.deployNumbered("ended", "--set", "spouts.numbers.config.count=3")
	s.awaitState("ended", api.StateFinished)
	n.awaitFlow()
	server.stop()
	s.serve(server)
	n.awaitFlow()
	n.checkExactlyOnce()
	s.awaitState(resting.name, api.StateInactive)
	for _, name := range []string{n.name, resting.name} {
		if log := s.run("logs", name).stdout; strings.Contains(log, "drain did not end") {
			t.Errorf("the log of %s is:\n%s", name, log)
		}
	}
	if ended := (numbered{s, "ended"}); s.status(ended.name).State != api.StateFinished || !slices.Equal(ended.tally(), []int{1, 1, 1}) || len(resting.tally()) > 0 {
		t.Errorf("what had finished wrote %v, and what was inactive %v", ended.tally(), resting.tally())
	}
	if acked := s.status(n.name).Spouts["numbers"].Acked; acked != int64(len(n.tally())) {
		t.Errorf("%d numbers arrived, and %d are counted", len(n.tally()), acked)
	}
}

func TestServerCompletesAKillAfterItIsKilled(t *testing.T) {
	t.Parallel()
	s, server := newServer(t, "--worker-timeout", "10m")
	n := s.deployNumbered("doomed", "--set", "message_timeout=10m")
	n.awaitFlow()
	// A stopped worker holds the drain up.
	s.must(syscall.Kill(s.status(n.name).Workers[0].PID, syscall.SIGSTOP))
	s.run("kill", n.name, "--no-wait")
	s.awaitState(n.name, api.StateKilling)
	server.kill()
	s.serve(server)
	awaitAnswer(s, "/topologies", "the kill to complete", func(all api.Topologies) bool { return len(all.Topologies) == 0 })
	s.deployNumbered(n.name)
	s.await("it to start anew", func() bool { return n.tally()[0] == 2 })
}
