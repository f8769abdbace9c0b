package topology

import (
	"fmt"
	"strings"
	"testing"
)

const oneSpout = "spouts:\n  s: {uses: generate}\n"

// bolt gives a file whose line 6 starts the given keys of bolt "b".
func bolt(keys string) string {
	return oneSpout + "bolts:\n  b:\n    inputs: [{from: s}]\n    " + strings.ReplaceAll(keys, "\n", "\n    ")
}

// input gives a file that has the given inputs on line 4.
func input(inputs string) string {
	return oneSpout + "bolts:\n  b: {module: m, inputs: [" + inputs + "]}"
}

var badFiles = []struct{ text, want string }{
	{"", ": the file is empty"},
	{"# nothing\n---\n", ": the file is empty"},
	{"- a", ":1: the file holds a list"},
	{"name: x", ": the topology has no spout"},
	{"spout:\n  s: {uses: file}", `:1: unknown key "spout" in the topology; did you mean "spouts"?`},
	{oneSpout + "maxPending: 1", `did you mean "max_pending"?`},
	{oneSpout + "zzz: 1", "use one of: name, workers,"},
	{oneSpout + "workers: 1\nworkers: 2", `:4: the key "workers" is already on line 3`},
	{oneSpout + "---\nname: x", ":3: a second document starts here"},
	{"spouts:\n\ts: {uses: file}", ":2: this line is indented with a tab"},
	{"spouts:\n  s:\n    uses: file\n\tconfig: {}", ":4: this line is indented with a tab"},
	{"spouts: {s: {uses: file}", ":1: not valid YAML"},
	{"spouts: {s: {uses: file\n  tasks: 2}}", "put a comma between entries"},
	{"name:\u00A0x\n" + oneSpout, ":1: not valid YAML: unexpected key name; the line has a no-break space"},
	{"// note\n{\"name\": \"x\"}", "start a comment with #"},
	{oneSpout + "name: caf\xe9", ":3: this line is not UTF-8"},
	{oneSpout + "workers: 257", ":3: workers is 257; it must be from 1 to 256"},
	{oneSpout + "workers: 99999999999999999999", "it must be from 1 to 256"},
	{oneSpout + "workers: two", `:3: workers is "two"; write a whole number`},
	{oneSpout + "workers: '2'", "without quotes"},
	{oneSpout + "ackers: -1", "it must be from 0 to"},
	{oneSpout + "max_pending: 0", "it must be from 1 to"},
	{oneSpout + "max_attempts: 1.5", "write a whole number"},
	{oneSpout + "message_timeout: 30", ":3: message_timeout is 30; add a unit, as in 30s or 30ms"},
	{oneSpout + "message_timeout: soon", "write a duration"},
	{oneSpout + "message_timeout: -1s", "it must be from 1ms to 24h"},
	{oneSpout + "worker_memory: 512", "that counts bytes, so add a unit"},
	{oneSpout + "worker_memory: 1,5GiB", "write a size"},
	{oneSpout + "name: ../x", `:3: name is "../x"; use 1 to 63`},
	{oneSpout + `"\e[2J": 1`, `unknown key "\x1b[2J"`},
	{"spouts: [a]", ":1: spouts is a list; write a map"},
	{"spouts:\n  a b: {uses: file}", `:2: spout "a b" has a name that is not allowed`},
	{"spouts:\n  s: file", `:2: spout "s" is "file", but must be a map`},
	{"spouts:\n  s:", `:2: spout "s" has nothing to run`},
	{"spouts:\n  s: {uses:file}", "put a space after the colon"},
	{"spouts:\n  s: {uses: file, tick: 1s}", "only bolts get ticks"},
	{"spouts:\n  s: {uses: file, inputs: []}", "a spout reads no other component"},
	{"spouts:\n  s: {uses: file, time: {lag: 1s}}", "time needs the field that holds it"},
	{"spouts:\n  s:\n    uses: file\n    config:\n      path: *.txt", `:5: "*.txt" is an alias`},
	{"spouts: &a\n  s: *a", `:2: "*a" is an alias`},
	{bolt("uses: stdout\nmodule: m"), `:7: bolt "b" has both uses and module`},
	{bolt("uses: stdout\nmounts: {/a: b}"), `:7: bolt "b" has mounts, which applies to a module`},
	{bolt("module: m\nparallelism: 3\ntasks: 2"), `:8: bolt "b" has tasks: 2 but parallelism: 3`},
	{bolt("module: m\ntasks: 4096"), ":7: the topology has 4097 tasks, and the limit is 4096"},
	{bolt("module: m\nlimits: {memory: 2GiB}"), `:7: bolt "b" may use 2GiB (limits.memory), but worker_memory is 1GiB`},
	{bolt("module: m\nlimits: {memory: 1025MiB}"), `may use 1025MiB`},
	{bolt("module: m\nlimits: {timeout: 5}"), `:7: bolt "b": limits.timeout is 5; add a unit`},
	{bolt("module: m\nbuild: {lang: rsut}"), `did you mean "rust"?`},
	{bolt("module: m\nbuild: {dir: x}"), "build needs either lang or command"},
	{bolt("module: m\nargs: -v"), "write a list"},
	{bolt("module: m\nenv: {A: [1]}"), "env holds a list where text is wanted"},
	{bolt("module: m\nenv: {A=1: x}"), "which no variable can have"},
	{bolt("module: m\nenv:\n  A: ${secret:}"), ":8: bolt \"b\": a secret is malformed"},
	{bolt("module: m\nenv: {A: ${secret:A}}"), "write a secret in quotes"},
	{bolt("module: m\nmounts: {/a: x, /a/: y}"), `"/a" is mounted twice`},
	{bolt("module: m\nmounts: {/a: }"), "needs a guest path and a host directory"},
	{bolt("module: m\nconfig: {n: 18446744073709551616}"), "does not fit in 64 bits"},
	{bolt("module: m\nconfig: {n: !env X}"), `the tag "!env" is not supported`},
	{bolt("module: m\n<<: 1"), "<< merges maps"},
	{oneSpout + "bolts:\n  s: {module: m, inputs: [{from: s}]}", `:4: bolt "s" has the name of a spout`},
	{input(""), `:4: bolt "b" has no input`},
	{input("s"), `an input of bolt "b" is "s", but must be a map with keys from: from,`},
	{input("{stream: x}"), "does not say what it reads"},
	{input("{from: sorce}"), `:4: bolt "b" reads from "sorce", but no spout or bolt has that name; use one of: s, b`},
	{input("{from: s}, {from: s, grouping: all}"), `reads stream "default" of "s" twice`},
	{input("{from: s, grouping: field}"), `did you mean "fields"?`},
	{input("{from: s, grouping: partial-key}"), "has grouping: partial-key but no fields"},
	{input("{from: s, fields: [n]}"), "has fields, which the grouping shuffle ignores"},
	{input("{from: s, grouping: fields, fields: [n, n]}"), `groups by "n" twice`},
	{input("{from: s, grouping: direct}"), "never chooses a task"},
	{input("{from: b}"), "cycle: b -> b;"},
	{input("{from: s}, {from: d}") + "\n  c: {module: m, inputs: [{from: b}]}\n  d: {module: m, inputs: [{from: c}]}", ":5: the bolts form a cycle: b -> c -> d -> b;"},
}

func TestEachFaultGetsOneErrorWithItsPlaceAndRemedy(t *testing.T) {
	for _, bad := range badFiles {
		_, err := load(bad.text)
		wantError(t, err, bad.want)
		if err != nil && strings.Contains(err.Error(), "\n") {
			t.Errorf("%q gave several errors:\n%v", bad.text, err)
		}
	}
}

func TestSeveralErrorsComeInLineOrderAndAreBounded(t *testing.T) {
	_, err := load(input("{from: x}") + "\nworkers: 0")
	if lines := strings.Split(fmt.Sprint(err), "\n"); len(lines) != 2 || !strings.HasPrefix(lines[1], "topology.yaml:5: workers") {
		t.Errorf("got:\n%v", err)
	}
	_, err = load(oneSpout + repeat(100, "key%d: 1\n"))
	wantError(t, err, "and 80 more")
	if lines := strings.Count(fmt.Sprint(err), "\n"); lines != maxProblems {
		t.Errorf("got %d lines", lines+1)
	}
}

func TestSuggest(t *testing.T) {
	known := []string{"word", "count", "parallelism", "n"}
	for word, want := range map[string]string{"wrod": "word", "COUNT": "count", "paralelism": "parallelism", "x": "", "": "", "banana": "", "N": "n"} {
		if got := Suggest(word, known); got != want {
			t.Errorf("Suggest(%q) = %q, want %q", word, got, want)
		}
	}
}
