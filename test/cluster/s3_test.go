//go:build toolchains && linux

package cluster_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/blobs/blobstest"
)

func blobsInS3(f *fleet) {
	bucket, credentials := blobstest.S3(f.t)
	f.flags, f.env = append(f.flags, "--blobs", bucket), credentials
	// They share nothing but etcd and the bucket.
	f.nimbus("nimbus", longLease, "--cache-dir", f.path("nimbus-cache"))
	f.supervisor("a", longLease, "--cache-dir", f.path("a-cache"))
	f.supervisor("b", longLease, "--cache-dir", f.path("b-cache"))
	f.env = nil
	f.run("module", "upload", filepath.Join(repoRoot, "test", "cluster", "testdata", "relay.wasm"), "--name", "relay")

	// Each machine has a task of the spout, and so dead letters of its own.
	const count = 40
	n := numbered{f.site, "numbers"}
	file := f.write("numbers.yaml", fmt.Sprintf(`name: numbers
workers: 2
spouts: {numbers: {uses: generate, parallelism: 2, config: {count: %d}}}
bolts:
  relay: {module: relay, parallelism: 2, inputs: [{from: numbers}]}
  out: {uses: file, config: {path: numbers.jsonl}, inputs: [{from: relay}]}
`, count))
	f.run("deploy", file, "--inactive", "--set=bolts.relay.env.REJECT=all")
	workers := f.status(n.name).Workers
	if workers[0].Machine == workers[1].Machine {
		f.t.Fatalf("the workers are on one machine: %+v", workers)
	}
	for _, worker := range workers {
		supervisor := f.daemons[worker.Machine].cmd.Process.Pid
		if !strings.Contains(f.startOf(supervisor), "AWS_SECRET_ACCESS_KEY") {
			f.t.Error("the supervisor has no credentials to keep from its workers")
		}
		if got := f.startOf(worker.PID); got != shamalBinary+"\x00worker\x00" {
			f.t.Errorf("a worker was started with %q", got)
		}
	}
	f.run("activate", n.name)
	f.awaitState(n.name, api.StateFinished)
	if letters, arrived := f.countDeadLetters(n.name), len(n.tally()); letters != count || arrived != 0 {
		f.t.Fatalf("want all %d rejected, got %d dead letters and %d numbers", count, letters, arrived)
	}

	f.run("deploy", file)
	f.awaitState(n.name, api.StateFinished)
	f.run("dead-letters", "replay", n.name)
	if repeats, arrived, letters := n.checkWhole(), len(n.tally()), f.countDeadLetters(n.name); repeats != 0 || arrived != count || letters != 0 {
		f.t.Errorf("the replay gave %d of %d numbers with %d repeats, and left %d dead letters", arrived, count, repeats, letters)
	}
	if _, err := os.Stat(f.path("blobs")); !os.IsNotExist(err) {
		f.t.Errorf("a directory was used in place of the bucket: %v", err)
	}
}

// startOf is a process's arguments and environment.
func (f *fleet) startOf(pid int) (all string) {
	for _, file := range []string{"cmdline", "environ"} {
		text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
		f.must(err)
		all += string(text)
	}
	return all
}

func (f *fleet) countDeadLetters(topology string) int {
	var page api.DeadLetters
	f.must(f.get("/topologies/"+topology+"/dead-letters", &page))
	return len(page.DeadLetters)
}
