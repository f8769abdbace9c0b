package cluster_test

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/shamal-stream/shamal/internal/api"
)

func pauseKeepsWorkersAndMemory(s *site) {
	n := numbered{s, "paused"}
	s.says(s.run("deploy", s.guestFile(n.name, "config: {do: count}"), "--inactive").stdout, "version 1, inactive")
	// Its twin has the same bytes. It is the clock that shows time passing, and is killed in the end.
	twin := numbered{s, "twin"}
	s.run("deploy", s.guestFile(twin.name, "config: {do: count}"))
	first := s.status(n.name)
	for round := range 2 {
		resting := len(n.tally())
		twin.awaitFlow()
		if status := s.status(n.name); status.State != api.StateInactive || len(n.tally()) != resting || round == 0 && resting > 0 {
			s.t.Fatalf("it is %s, and went from %d numbers to %d", status.State, resting, len(n.tally()))
		}
		s.says(s.run("activate", n.name).stdout, "activated paused")
		n.awaitFlow()
		s.says(s.run("deactivate", n.name).stdout, "deactivated paused")
	}
	s.run("activate", n.name)
	s.run("kill", twin.name)
	n.awaitFlow()
	n.checkExactlyOnce()
	if last := s.status(n.name); !slices.Equal(last.Workers, first.Workers) || last.Epoch != first.Epoch {
		s.t.Errorf("the workers went from %v to %v", first.Workers, last.Workers)
	}
	s.run("kill", n.name)
}

var printedPause = regexp.MustCompile(`; the stream paused for ([\d.]+m?s)\n`)

func changesUnderLoadLoseNothing(s *site) {
	n := numbered{s, "loaded"}
	file := s.numberedFile(n.name)
	deploy := func(mark string) []string {
		return []string{"deploy", file, "--set", "spouts.numbers.config.rate=2000", "--set", "spouts.numbers.config.fields.mark=" + mark}
	}
	s.run(deploy("a")...)
	s.says(s.failsWith(1, "rollback", n.name), "no earlier version")
	for _, step := range []struct {
		command                     []string
		prints, mark                string
		version, workers, executors int
	}{
		{deploy("b"), "deployed loaded, version 2", "b", 2, 1, 1},
		{[]string{"rebalance", n.name, "--workers", "2", "--parallelism", "out=3"}, "rebalanced loaded", "b", 2, 2, 3},
		{deploy("c"), "version 3", "c", 3, 1, 1},
		{[]string{"rollback", n.name}, "at version 2", "b", 2, 2, 3},
		{[]string{"rollback", n.name, "--to", "1"}, "at version 1", "a", 1, 1, 1},
	} {
		printed := s.run(step.command...).stdout
		if s.says(printed, step.prints); !printedPause.MatchString(printed) {
			s.t.Errorf("%v printed no pause: %s", step.command, printed)
		}
		before := len(s.read("loaded.jsonl"))
		s.await("the mark "+step.mark, func() bool { return strings.Count(s.read("loaded.jsonl")[before:], `"mark":"`+step.mark) > 100 })
		if got := s.status(n.name); got.Version != step.version || len(got.Workers) != step.workers || got.Bolts["out"].Executors != step.executors {
			s.t.Errorf("after %v it is %+v", step.command, got)
		}
	}
	s.says(s.failsWith(1, "rollback", n.name, "--to", "9"), "no version 9")
	n.checkExactlyOnce()
	if counts := s.status(n.name).Spouts["numbers"]; counts.Acked != int64(len(n.tally())) || counts.Emitted != counts.Acked {
		s.t.Errorf("%d numbers arrived, and the counts are %+v", len(n.tally()), counts)
	}
	s.run("kill", n.name)
}

func versionThatCannotOpenIsRolledBack(s *site) {
	n := s.deployNumbered("rolled")
	n.awaitFlow()
	// The new version has a bolt that works, which would show whatever its spout read.
	said := s.failsWith(1, "deploy", s.write("rolled2.yaml", `name: rolled
workers: 2
spouts: {numbers: {uses: generate}}
bolts:
  out: {uses: file, config: {path: rolled2.jsonl}, inputs: [{from: numbers}]}
  broken: {uses: file, config: {path: `+s.deadEnd("rolled")+`}, inputs: [{from: numbers}]}
`))
	s.says(said, `bolt "broken"`, "rolled was rolled back to version 1; the stream paused for ")
	if strings.Contains(said, "cut short") {
		s.t.Error("a whole drain was said to be cut short")
	}
	n.awaitFlow()
	s.says(s.run("status", n.name).stdout, "running", "last failure", "rolled.link")
	if n.checkExactlyOnce(); s.read("rolled2.jsonl") != "" {
		s.t.Errorf("the version that failed wrote %.100s", s.read("rolled2.jsonl"))
	}
	s.run("kill", n.name)
}

func refusedUpgradeStopsNothing(s *site) {
	n := s.deployNumbered("refused")
	n.awaitFlow()
	// An upgrade stores the cursors for certain.
	before := s.deployNumbered(n.name).site.status(n.name)
	const goesOn = "refused goes on undisturbed at version 2"
	s.says(s.failsWith(2, "deploy", "refused.yaml", "--set", "spouts.numbers.tasks=2", "--inactive"), "cursors for tasks: 1,", "keep tasks: 1", goesOn)
	s.says(s.failsWith(2, "rebalance", n.name, "--parallelism", "numbers=2"), "cursors for tasks: 1,", goesOn)
	s.says(s.failsWith(2, "rebalance", n.name, "--parallelism", "otu=2"), `did you mean "out"`)
	n.awaitFlow()
	if after := s.status(n.name); after.State != api.StateRunning || !slices.Equal(after.Workers, before.Workers) {
		s.t.Errorf("it went from %+v to %+v", before, after)
	}
	n.checkExactlyOnce()
	s.run("kill", n.name)
}

// deployHeld returns once the topology holds number 5, as it will until NAME.gates/5 exists.
func (s *site) deployHeld(name string, flags ...string) numbered {
	s.t.Helper()
	s.must(os.MkdirAll(s.path(name+".gates"), 0o755))
	file := s.guestFile(name, "config: {do: gate, every: 5}, limits: {timeout: 10m}, mounts: {/gates: "+name+".gates}")
	s.run(append([]string{"deploy", file, "--set", "message_timeout=10m", "--set", "max_pending=4"}, flags...)...)
	s.awaitStatus(name, "number 5 to be read", func(status api.Status) bool { return status.Spouts["numbers"].Emitted > 5 })
	s.awaitLogged(name, "holding 5.")
	return numbered{s, name}
}

func killDrainsAndForgets(s *site) {
	n := s.deployHeld("killed")
	worker := s.status(n.name).Workers[0].PID
	killing := s.begin("kill", n.name)
	s.awaitState(n.name, api.StateKilling)
	s.says(s.failsWith(1, "deploy", "killed.yaml"), "being killed")
	s.write("killed.gates/5", "")
	s.write("killed.gates/10", "")
	if o := killing(); o.exit != 0 || o.stdout != "killed killed\n" || strings.Contains(o.stderr, "cut short") {
		s.t.Errorf("kill gave %+v", o)
	}
	if repeats := n.checkWhole(); repeats > 0 || len(n.tally()) < 6 {
		s.t.Errorf("the numbers came %v times", n.tally())
	}
	s.isAbsent(n.name)
	s.await("the worker to end", func() bool { return !alive(worker) })

	s.says(s.run("deploy", s.numberedFile(n.name), "--set", "spouts.numbers.config.count=1").stdout, "version 1\n")
	if status := s.awaitState(n.name, api.StateFinished); n.tally()[0] != 2 || status.Spouts["numbers"].Acked != 1 || len(status.Changes) != 1 {
		s.t.Errorf("it did not start anew: %v, %+v", n.tally(), status)
	}
}

func killNeedNotWaitForEver(s *site) {
	n := s.deployHeld("hurried")
	patient := s.begin("kill", n.name)
	s.awaitState(n.name, api.StateKilling)
	if s.run("kill", n.name, "--now"); len(n.tally()) > 5 {
		s.t.Errorf("the numbers came %v times", n.tally())
	}
	if o := patient(); o.exit != 0 || !strings.Contains(o.stderr, "cut short") {
		s.t.Errorf("the kill that was to drain gave %+v", o)
	}
	s.isAbsent(n.name)

	s.deployHeld("stuck", "--set", "message_timeout=500ms")
	s.says(s.run("kill", "stuck").stderr, "the drain was cut short")
	s.isAbsent("stuck")
}
