//go:build shareddata

package test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestEveryMsgpackEncodingPassesWholeAndEqualValuesMeet(t *testing.T) {
	t.Parallel()
	p := newProject(t, `
name: encodings
workers: 2
spouts:
  cases: {uses: file, config: {path: in.jsonl, format: jsonl}}
bolts:
  unhex: {module: guest.wasm, config: {do: unhex}, inputs: [{from: cases}]}
  pass: {module: guest.wasm, config: {do: pass}, inputs: [{from: unhex}]}
  hex:
    module: guest.wasm
    config: {do: hex}
    parallelism: 2
    tasks: 16
    inputs: [{from: pass, grouping: fields, fields: [value]}]
  out: {uses: stdout, inputs: [{from: hex}]}
`)
	if p.workerOf("unhex") == p.workerOf("pass") {
		t.Fatal("the tuples must cross between workers")
	}
	values := readMsgpackSuite(p)
	var input strings.Builder
	for n, encodings := range values {
		for _, encoding := range encodings {
			fmt.Fprintf(&input, "{\"n\": %d, \"hex\": %q}\n", n, encoding)
		}
	}
	p.write("in.jsonl", input.String())
	p.start().wantExit(0)

	arrived, taskOf, tasks := make([][]string, len(values)), map[int]int{}, map[int]bool{}
	for _, r := range p.results("stdout") {
		if task, seen := taskOf[r.N]; seen && task != r.Task {
			t.Errorf("the encodings %v went to tasks %d and %d", values[r.N], task, r.Task)
		}
		arrived[r.N], taskOf[r.N], tasks[r.Task] = append(arrived[r.N], r.Hex), r.Task, true
	}
	for n, want := range values {
		if slices.Sort(arrived[n]); !slices.Equal(arrived[n], want) {
			t.Errorf("sent %v and got %v", want, arrived[n])
		}
	}
	if len(tasks) < 8 {
		t.Errorf("%d values went to only %d of 16 tasks", len(values), len(tasks))
	}
}

// readMsgpackSuite returns each value's encodings, in hex and sorted.
func readMsgpackSuite(p *project) (values [][]string) {
	dir := os.Getenv("SHAMAL_TEST_DATA")
	if dir == "" {
		p.Fatal("SHAMAL_TEST_DATA is not set")
	}
	text, err := os.ReadFile(filepath.Join(dir, "msgpack-test-suite.json"))
	p.must(err)
	var suite map[string][]struct{ Msgpack []string }
	p.must(json.Unmarshal(text, &suite))
	for _, group := range slices.Sorted(maps.Keys(suite)) {
		for _, value := range suite[group] {
			for i, encoding := range value.Msgpack {
				value.Msgpack[i] = strings.ReplaceAll(encoding, "-", "")
			}
			values = append(values, slices.Sorted(slices.Values(value.Msgpack)))
		}
	}
	return values
}
