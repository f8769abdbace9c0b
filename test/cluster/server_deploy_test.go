package cluster_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/shamal-stream/shamal/internal/api"
)

func newProjectRunsToItsEnd(s *site) {
	// A build needs the user's own Go caches.
	s.env = append(os.Environ(), "SHAMAL_CACHE_DIR="+cacheDir)
	s.run("init", "project", "--lang", "go")
	s.says(s.compiling("deploy", "project/topology.yaml"), "uploaded split.wasm as project.split@sha256:", "deployed project, version 1\n")
	if status := s.awaitState("project", api.StateFinished); status.Spouts["lines"].Acked != 2 || status.Bolts["out"].Executed != 12 {
		s.t.Errorf("the counts are %+v", status.Report)
	}
	s.says(s.run("logs", "project").stdout, `{"word":"wind"}`+"\n", `{"word":"it"}`+"\n")
	s.says(s.run("status", "project").stdout, "finished", "2 emitted, 2 acked")
	s.says(s.run("list").stdout, "project ")
}

// stepFile has a bolt on line 3 that runs a module, and is to be deployed inactive.
func (s *site) stepFile(name, module string) string {
	return s.write(name+".yaml", fmt.Sprintf("name: %s\nspouts: {numbers: {uses: generate}}\nbolts: {step: {module: %q, inputs: [{from: numbers}]}}\n", name, module))
}

func modulesAreNamedOrPinned(s *site) {
	old := strings.TrimSpace(s.run("module", "upload", s.tinyModule("named.wasm", 1)).stdout)
	newest := strings.TrimSpace(s.run("module", "upload", s.tinyModule("other.wasm", 2), "--name", "named").stdout)
	for _, step := range [][2]string{{"named", newest}, {old, old}} {
		s.run("deploy", s.stepFile("pinned", step[0]), "--inactive")
		if got := s.status("pinned").Modules["step"]; got != step[1] {
			s.t.Errorf("%s became %s, want %s", step[0], got, step[1])
		}
	}
	s.says(s.failsWith(1, "module", "delete", "named"), old, "in use by pinned")
	s.run("module", "delete", newest)
	s.says(s.failsWith(1, "rollback", "pinned"), "version 1 needs module "+newest)
	s.run("kill", "pinned")
	s.run("module", "delete", "named")
	s.says(s.failsWith(2, "deploy", s.stepFile("pinned", "named")), "pinned.yaml:3", "neither a file nor an uploaded module")
}

func damagedBlobIsCaught(s *site) {
	module := s.tinyModule("fragile.wasm", 3)
	_, digest, _ := strings.Cut(strings.TrimSpace(s.run("module", "upload", module).stdout), "sha256:")
	blobs, _ := filepath.Glob(s.path("server/blobs/tenants/default/modules/" + digest + "*.wasm"))
	if len(blobs) != 1 {
		s.t.Fatalf("the module is in %v", blobs)
	}
	// These bytes are a valid module too, so only the digest can tell.
	s.must(os.Rename(s.tinyModule("impostor.wasm", 4), blobs[0]))
	file := s.stepFile("damaged", "fragile")
	s.says(s.failsWith(1, "deploy", file, "--inactive"), digest, "damaged", "upload it again")
	s.run("module", "upload", module)
	s.run("deploy", file, "--inactive")
	s.run("kill", "damaged")
}

func recordSentAsDeployReturnsIsRead(s *site) {
	pipe := s.pipe("prompt.pipe")
	file := s.write("prompt.yaml", `name: prompt
spouts: {in: {uses: file, config: {path: prompt.pipe, format: jsonl}}}
bolts: {out: {uses: file, config: {path: prompt.jsonl}, inputs: [{from: in}]}}
`)
	n := numbered{s, "prompt"}
	// After the first, each is an upgrade, and the old worker must not take the record with it.
	for number := range 3 {
		s.run("deploy", file)
		_, err := fmt.Fprintf(pipe, "{\"n\": %d}\n", number)
		s.must(err)
		s.await("the record", func() bool { return len(n.tally()) > number })
	}
	n.checkExactlyOnce()
	s.run("kill", n.name)
}

func failedFirstDeployCanBeRetried(s *site) {
	file := s.numberedFile("retried")
	s.says(s.failsWith(1, "deploy", file, "--set", "bolts.out.config.path="+s.deadEnd("retried")), `bolt "out"`, "retried.link", "`shamal activate retried`")
	s.says(s.run("status", "retried").stdout, "failed", "retried.link")
	s.says(s.failsWith(1, "activate", "retried"), "retried.link")
	s.must(os.Mkdir(s.path("retried.later"), 0o700))
	s.run("activate", "retried")
	n := numbered{s, "retried.later/out"}
	n.awaitFlow()
	s.run("kill", "retried")
	n.checkWhole()
}

func invalidDeployLeavesNothing(s *site) {
	s.write("junk.wasm", "junk")
	const spout, out = "{uses: generate}", "{uses: stdout, inputs: [{from: in}]}"
	for _, test := range []struct{ spout, bolt, line, why string }{
		{spout, "{uses: stdout, inputs: [{from: on}]}", ":3:", `"in"`},
		{spout, "{module: junk.wasm, inputs: [{from: in}]}", ":3:", "not a WebAssembly module"},
		{spout, "{module: guest, env: {KEY: '${secret:KEY}'}, inputs: [{from: in}]}", ":3:", "secret"},
		{"{uses: file, config: {path: '-'}}", out, ":2:", "reads stdin"},
		// Only a supervisor can tell these.
		{"{uses: file, config: {path: absent.txt}}", out, ":2:", "absent.txt"},
		{"{uses: generate, config: {rat: 5}}", out, ":2:", `"rate"`},
	} {
		file := s.write("invalid.yaml", fmt.Sprintf("name: invalid\nspouts: {in: %s}\nbolts: {out: %s}\n", test.spout, test.bolt))
		s.says(s.failsWith(2, "deploy", file), "invalid.yaml"+test.line, test.why)
		s.isAbsent("invalid")
	}
	s.failsWith(1, "module", "list", "invalid.out")
}

func unplacedTopologySaysWhy(s *site) {
	s.run("deploy", s.numberedFile("roomy"), "--set", "worker_memory=65GiB", "--no-wait")
	s.says(s.awaitState("roomy", api.StateUnplaced).Reason, "65 GiB", "worker_memory")
	s.says(s.run("list").stdout, "unplaced", "65 GiB")
	s.says(s.run("status", "roomy").stdout, "pending", "65 GiB")
	s.deployNumbered("roomy").awaitFlow()
	s.run("kill", "roomy")
}
