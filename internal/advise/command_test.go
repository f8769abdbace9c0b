package advise

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/shamal-stream/shamal/internal/topology"
)

// wordsOf is what a shell makes of a command.
func wordsOf(t *testing.T, command string) []string {
	t.Helper()
	shell := exec.Command("/bin/sh", "-c", `printf '%s\0' `+command)
	shell.Dir = t.TempDir()
	output, err := shell.Output()
	if err != nil {
		t.Fatalf("%s: %v", command, err)
	}
	return strings.Split(strings.TrimSuffix(string(output), "\x00"), "\x00")
}

func TestAFileNameStaysOneWord(t *testing.T) {
	for file, want := range map[string]string{"-x.yaml": "./-x.yaml", "it's $(echo a) `echo b`; \"c\" *\\": "", "~/t.yaml": "", "a\nb": "", "#é": ""} {
		if want == "" {
			want = file
		}
		k := newSketch()
		k.capped(0.9)
		k.room.File = file
		if got := wordsOf(t, For(k.figures(), k.room).Command); !slices.Equal(got, []string{"shamal", "deploy", want, "--set", "max_pending=800"}) {
			t.Errorf("%q gives %q", file, got)
		}
	}
}

func TestADeployKeepsWhatWasSetAndShowsNoConfig(t *testing.T) {
	k := newSketch()
	k.capped(0.9)
	k.room.Set = []string{"name=shop", "max_pending=100", "bolts.work.parallelism=2", `bolts."work".parallelism=6`}
	const want = `shamal deploy --set name=shop --set 'bolts."work".parallelism=6' --set max_pending=800`
	if got := For(k.figures(), k.room); got.Command != want || strings.Contains(got.Remedy, "not shown") {
		t.Errorf("got %+v", got)
	}
	k.room.Set = append(k.room.Set, "bolts.out.config.password=x", "bolts.out.env.tasks=x", "bolts.out={config: {tasks=x}}", `bolts."out".config."a".tasks=x`)
	if got := For(k.figures(), k.room); got.Command != want || !strings.Contains(got.Remedy, "not shown") {
		t.Errorf("got %+v", got)
	}
}

func TestAFileTakesTheSets(t *testing.T) {
	const file = `spouts: {in: {uses: generate}}
bolts: {a.b: {uses: stdout, tasks: 1, inputs: [{from: in, grouping: fields, fields: [user]}]}}`
	k := newSketch()
	k.waiting(1)
	k.keyed("fields", 0.9)
	k.of("work").Name = "a.b"
	sets := slices.DeleteFunc(wordsOf(t, For(k.figures(), k.room).Command)[2:], func(word string) bool { return word == "--set" })
	parsed, err := topology.Parse(file, "topology.yaml", "/", sets)
	if err != nil {
		t.Fatal(err)
	}
	if bolt := parsed.Components[1]; bolt.Parallelism != 2 || bolt.Inputs[0].Grouping != topology.PartialKey {
		t.Errorf("%q makes it %+v", sets, bolt)
	}
}
