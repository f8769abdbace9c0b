package cluster_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/shamal-stream/shamal/internal/api"
)

// buildReplayExample builds a copy, since other tests build the example where it is.
var buildReplayExample = sync.OnceValues(func() (string, error) {
	example, file := filepath.Join(repoRoot, "examples", "replay"), filepath.Join(buildDir, "replay.yaml")
	text, err := os.ReadFile(filepath.Join(example, "topology.yaml"))
	if err == nil {
		err = os.WriteFile(file, []byte(strings.ReplaceAll(string(text), "dir: ", "dir: "+example+"/")), 0o644)
	}
	if err != nil {
		return "", err
	}
	if err := runTool(shamalBinary, "build", "--cache-dir", cacheDir, file); err != nil {
		return "", err
	}
	// A site has a home of its own, where Go would build everything again.
	return file, os.WriteFile(file, regexp.MustCompile(`(?m)^ +build: .*\n`).ReplaceAll(text, nil), 0o644)
})

// traceReplayExample runs it on two workers, and waits for every record of its one message.
func (s *site) traceReplayExample() (trace api.Trace) {
	s.t.Helper()
	file, err := buildReplayExample()
	s.must(err)
	s.run("deploy", file, "--set", "workers=2")
	s.awaitState("replay", api.StateFinished)
	var found []api.Trace
	s.must(json.Unmarshal([]byte(s.run("trace", "replay", "--failed", "--json").stdout), &found))
	if len(found) != 1 || len(found[0].Attempts) != 2 {
		s.t.Fatalf("the failed messages are %+v", found)
	}
	for _, attempt := range found[0].Attempts {
		on := func(worker int) bool {
			return slices.ContainsFunc(attempt.Tree, func(n api.Node) bool { return n.Worker == worker })
		}
		if !on(0) || !on(1) || on(-1) {
			s.t.Fatalf("want a whole tree across both workers, got %+v", attempt.Tree)
		}
	}
	return found[0]
}

func TestTraceTellsWhyAMessageIsReplayed(t *testing.T) {
	t.Parallel()
	s, _ := newServer(t)
	id := s.traceReplayExample().ID.String()
	module, err := os.ReadFile(filepath.Join(buildDir, "step.wasm"))
	s.must(err)
	story := regexp.MustCompile(strings.NewReplacer("~", `[01] +\S+ +[\d.]+[nµm]?s`, " ", " +", "[0]", `\[0\]`).Replace(fmt.Sprintf(`
flight 1: failed in C[0], after B acked
 TASK WORKER WAITED TOOK OUTCOME TUPLE
 A[0] ~ failed {"text":"hello"}
 └─ B[0] ~ acked {"text":"hello"}
 └─ C[0] ~ error: the first delivery fails on purpose {"text":"hello"}
 error: the first delivery fails on purpose
 module: sha256:%x
 attempts: 1 counted toward max_attempts
 next: retry from A after 50ms, at \S+

flight 2, replayed from A: acked
 TASK .*
 A[0] ~ acked .*
 └─ B[0] ~ acked .*
 └─ C[0] ~ acked .*
 └─ D[0] ~ acked .*
$`, sha256.Sum256(module))))
	for _, flags := range [][]string{{"--failed"}, {"--component", "C"}, {"--id", id}, nil} {
		if got := s.run(append([]string{"trace", "replay"}, flags...)...).stdout; !story.MatchString(got) || !strings.Contains(got, id) {
			t.Errorf("trace %v printed:\n%s\nwant:\n%s", flags, got, story)
		}
	}
	t.Log(s.run("trace", "replay", "--failed").stdout)
	for flags, want := range map[string]outcome{
		"--component B":         {exit: 0, stderr: "no failure in B"},
		"--component c":         {exit: 2, stderr: `no component "c"`},
		"--id 0000000000000001": {exit: 1, stderr: "no such message is remembered"},
		"--id hello":            {exit: 2, stderr: "hexadecimal"},
		"--failed --id " + id:   {exit: 2, stderr: "failed"},
		"--limit 0":             {exit: 2, stderr: "--limit is 0"},
	} {
		if got := s.try(strings.Fields("trace replay " + flags)...); got.exit != want.exit || got.stdout != "" || !strings.Contains(got.stderr, want.stderr) {
			t.Errorf("trace %s gave %+v, want %+v", flags, got, want)
		}
	}
}
