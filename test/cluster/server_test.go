package cluster_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/shamal-stream/shamal/internal/api"
)

// TestOneServer shares a server, and the upload "guest", between tests that each have topologies of their own.
func TestOneServer(t *testing.T) {
	t.Parallel()
	s, _ := newServer(t, "--check-timeout", "1h", "--memory", "64GiB")
	s.compiling("module", "upload", guestModule(t), "--name", "guest")
	// Other deploys queue behind its compilation, so it goes first and alone.
	t.Run("a new project runs to its end", func(t *testing.T) { newProjectRunsToItsEnd(s.in(t)) })
	// They mostly wait, so more run at once than t.Parallel would allow on a small machine.
	var tests errgroup.Group
	tests.SetLimit(5)
	for name, test := range map[string]func(*site){
		"modules are named or pinned":               modulesAreNamedOrPinned,
		"a damaged blob is caught":                  damagedBlobIsCaught,
		"a record sent as deploy returns is read":   recordSentAsDeployReturnsIsRead,
		"a pause keeps workers and memory":          pauseKeepsWorkersAndMemory,
		"changes under load lose nothing":           changesUnderLoadLoseNothing,
		"a version that cannot open is rolled back": versionThatCannotOpenIsRolledBack,
		"a failed first deploy can be retried":      failedFirstDeployCanBeRetried,
		"an invalid deploy leaves nothing":          invalidDeployLeavesNothing,
		"a refused upgrade stops nothing":           refusedUpgradeStopsNothing,
		"state outlives upgrades and rebalances":    stateOutlivesUpgradesAndRebalancesAndNotAKill,
		"kill drains and forgets":                   killDrainsAndForgets,
		"a kill need not wait for ever":             killNeedNotWaitForEver,
		"a worker past its memory is restarted":     workerPastItsMemoryIsRestarted,
		"a later failure is retried":                laterFailureIsRetried,
		"an unplaced topology says why":             unplacedTopologySaysWhy,
		"logs are safe to print":                    logsAreSafeToPrint,
		"dead letters are listed and purged":        deadLettersAreListedAndPurged,
		"dead letters replay in a live topology":    deadLettersReplayInALiveTopology,
		"dead letters replay after the end":         deadLettersReplayAfterTheEnd,
		"dead letters of a spout that ended alone":  deadLettersOfASpoutThatEndedAloneCanBeReplayed,
	} {
		tests.Go(func() error {
			t.Run(name, func(t *testing.T) { test(s.in(t)) })
			return nil
		})
	}
	s.must(tests.Wait())
}

// compiling is run for a command that compiles a Go guest. Under the race detector
// on a busy machine that outlasts patience, so only the timeout of `go test` bounds it.
func (s *site) compiling(args ...string) string {
	s.t.Helper()
	output, err := s.command(s.t.Context(), args...).CombinedOutput()
	if err != nil {
		s.t.Fatalf("shamal %v: %v\n%s", args, err, output)
	}
	return string(output)
}

// says requires each part in a text.
func (s *site) says(text string, parts ...string) {
	s.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

// failsWith runs a command that must end with a status, and returns its stderr.
func (s *site) failsWith(exit int, args ...string) string {
	s.t.Helper()
	o := s.try(args...)
	if o.exit != exit {
		s.t.Fatalf("shamal %v exited with %d, want %d:\n%s%s", args, o.exit, exit, o.stdout, o.stderr)
	}
	return o.stderr
}

func (s *site) awaitLogged(topology, text string) {
	s.t.Helper()
	awaitAnswer(s, "/topologies/"+topology+"/logs", fmt.Sprintf("%q in the log", text), func(logs api.Logs) bool {
		return slices.ContainsFunc(logs.Lines, func(line api.LogLine) bool { return strings.Contains(line.Text, text) })
	})
}

func (s *site) isAbsent(topology string) {
	s.t.Helper()
	s.says(s.failsWith(1, "status", topology), fmt.Sprintf("there is no topology %q", topology))
}

// guestFile is numberedFile with the guest between, as the bolt `step` on line 4. keys are added to that bolt.
func (s *site) guestFile(name, keys string) string {
	return s.write(name+".yaml", fmt.Sprintf(`name: %[1]s
spouts: {numbers: {uses: generate, config: {rate: 100}}}
bolts:
  step: {module: guest, inputs: [{from: numbers}], %[2]s}
  out: {uses: file, config: {path: %[1]s.jsonl}, inputs: [{from: step}]}
`, name, keys))
}

// deadEnd is a path that passes validation and cannot be opened, until the directory NAME.later is made.
func (s *site) deadEnd(name string) string {
	s.must(os.Symlink(s.path(name+".later/out.jsonl"), s.path(name+".link")))
	return s.path(name + ".link")
}

// pipe makes a FIFO that stays open, as an input that is silent until it is written to.
func (s *site) pipe(name string) *os.File {
	s.must(syscall.Mkfifo(s.path(name), 0o600))
	pipe, err := os.OpenFile(s.path(name), os.O_RDWR, 0)
	s.must(err)
	s.t.Cleanup(func() { pipe.Close() })
	return pipe
}

// tinyModule is a bolt that needs no compiling to speak of, and has a digest of its own for each mark.
func (s *site) tinyModule(name string, mark byte) string {
	wasm, err := os.ReadFile(filepath.Join(repoRoot, "wasmhost", "testdata", "puppet.wasm"))
	s.must(err)
	return s.write(name, string(append(wasm, 0, 3, 1, 'x', mark))) // a custom section
}
