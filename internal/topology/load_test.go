package topology

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/tuple"
)

const wordCount = `workers: 2
bolts:
  out:
    uses: stdout
    inputs: [{from: count}]
  count:
    module: count.wasm # built elsewhere
    tick: 1s
    inputs:
      - from: split
        grouping: fields
        fields: [word]
  split:
    module: split.wasm
    build: {lang: go, dir: split}
    parallelism: 3
    tasks: 6
    args: [1.10, 007, yes, null]
    env: {A: 1.10, b: 007, C: True, D: }
    mounts: {/data/: ../in}
    limits: {memory: 1.5 MiB, timeout: 1m30s}
    inputs:
    - {from: lines}
spouts:
  lines:
    uses: file
    config: {path: book.txt}
`

func load(text string, overrides ...string) (*Topology, error) {
	return parse([]byte(text), "topology.yaml", "/home/wordcount", overrides)
}

func mustLoad(t *testing.T, text string, overrides ...string) *Topology {
	t.Helper()
	top, err := load(text, overrides...)
	if err != nil {
		t.Fatal(err)
	}
	return top
}

func asJSON(t *testing.T, value []byte) string {
	t.Helper()
	text, err := tuple.AppendJSON(nil, value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if _, ok := errors.AsType[*Error](err); !ok || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error:\n%v\nwant an *Error with:\n%s", err, want)
	}
}

func TestLoadFillsDefaultsAndOrdersComponents(t *testing.T) {
	limits, empty := Limits{128 << 20, 5 * time.Second}, tuple.AppendMapHeader(nil, 0)
	config, _ := tuple.FromJSON(nil, []byte(`{"path":"book.txt"}`))
	want := &Topology{
		Name: "wordcount", File: "topology.yaml", Dir: "/home/wordcount", Workers: 2, WorkerMemory: 1 << 30,
		Ackers: 2, MaxPending: 1024, MessageTimeout: 30 * time.Second, MaxAttempts: 5, BulkPending: 32768, TraceRate: 10, CheckpointInterval: 10 * time.Millisecond,
		Components: []Component{
			{Name: "lines", Spout: true, Uses: "file", Parallelism: 1, Tasks: 1, Config: config, Limits: limits},
			{
				Name: "split", Module: "/home/wordcount/split.wasm", ModuleAsWritten: "split.wasm", Build: &Build{Lang: "go", Dir: "/home/wordcount/split"},
				Parallelism: 3, Tasks: 6, Args: []string{"1.10", "007", "yes", "null"}, Config: empty,
				Env:    map[string]string{"A": "1.10", "b": "007", "C": "True", "D": ""},
				Mounts: map[string]string{"/data": "/home/in"}, Limits: Limits{3 << 19, 90 * time.Second},
				Inputs: []Input{{From: "lines", Stream: "default", Grouping: Shuffle}},
			},
			{
				Name: "count", Module: "/home/wordcount/count.wasm", ModuleAsWritten: "count.wasm", Parallelism: 1, Tasks: 1, Config: empty, Limits: limits, Tick: time.Second,
				Inputs: []Input{{From: "split", Stream: "default", Grouping: Fields, Fields: []string{"word"}}},
			},
			{Name: "out", Uses: "stdout", Parallelism: 1, Tasks: 1, Config: empty, Limits: limits, Inputs: []Input{{From: "count", Stream: "default", Grouping: Shuffle}}},
		},
	}
	if diff := cmp.Diff(want, mustLoad(t, wordCount), cmpopts.IgnoreFields(Topology{}, "Source")); diff != "" {
		t.Error(diff)
	}
}

func TestFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	wide := []byte{0xFF, 0xFE}
	for _, unit := range utf16.Encode([]rune(wordCount)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, text := range map[string]string{
		"crlf":            strings.ReplaceAll(wordCount, "\n", "\r\n"),
		"bom":             "\uFEFF" + wordCount,
		"utf-16":          string(wide),
		"no last newline": strings.TrimSpace(wordCount),
		"trailing blanks": strings.ReplaceAll(wordCount, "\n", " \t\n"),
		"closing marker":  wordCount + "---\n# nothing\n",
	} {
		if diff := cmp.Diff(mustLoad(t, wordCount), mustLoad(t, text)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestJSONIsReadWithAnyLayout(t *testing.T) {
	const config = `{"z":-9223372036854775808,"Url":"a/b 😀 é","a.b":[18446744073709551615,1000.0,null,true,{}]}`
	const compact = `{"ackers":0,"spouts":{"s":{"module":"m","config":{"z":-9223372036854775808,"Url":"a\/b \ud83d\ude00 \u00e9","a.b":[18446744073709551615,1e3,null,true,{}]}}}}`
	for _, indent := range []string{"", "  ", "\t"} {
		text, err := json.MarshalIndent(json.RawMessage(compact), "", indent)
		if err != nil {
			t.Fatal(err)
		}
		for _, text := range []string{compact, string(text)} {
			if top := mustLoad(t, text); top.Ackers != 0 || asJSON(t, top.Components[0].Config) != config {
				t.Errorf("indent %q: ackers %d, config %s", indent, top.Ackers, asJSON(t, top.Components[0].Config))
			}
		}
	}
}

func TestConfigKeepsWhatWasMeant(t *testing.T) {
	top := mustLoad(t, `%YAML 1.2
---
spouts:
  a: &base
    module: m.wasm
    config: &shared {x: 1, y: 2}
  b:
    <<: *base
    config:
      y: 3
      <<: [*shared, {x: 9, z: 0x10}]
      zip: 01234
      no: no
      7: !!str 7
      day: 2019-03-14
      home: ${HOME}
      flow: {hosts: [db:5432, é:b:c, a :b, k: v], "j":1}
      tab: a	b
      empty:
      text: |
        two
        lines
`)
	const want = `{"y":3,"x":1,"z":16,"zip":"01234","no":"no","7":"7","day":"2019-03-14","home":"${HOME}","flow":{"hosts":["db:5432","é:b:c","a :b",{"k":"v"}],"j":1},"tab":"a\tb","empty":null,"text":"two\nlines\n"}`
	if b := top.Components[1]; asJSON(t, b.Config) != want || b.Module != "/home/wordcount/m.wasm" {
		t.Errorf("module %s, config %s", b.Module, asJSON(t, b.Config))
	}
}

func TestNameFallsBackWhenTheDirectorysIsNotValid(t *testing.T) {
	top, err := parse([]byte(wordCount), "t.yaml", "/home/My Project", nil)
	if err != nil || top.Name != "topology" {
		t.Errorf("got %+v, %v", top, err)
	}
}

func TestLoadExplainsFilesThatItCannotRead(t *testing.T) {
	dir := t.TempDir()
	large := filepath.Join(dir, "large.yaml")
	if err := os.WriteFile(large, make([]byte, MaxFileSize+7), 0o600); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		dir:                        "this is a directory",
		large:                      "the file is 1048583 bytes, and the limit is 1048576",
		filepath.Join(dir, "none"): "none: no such file",
	} {
		_, err := Load(path, nil)
		wantError(t, err, want)
	}
}

func throughJSON(t *testing.T, top *Topology) (out *Topology) {
	t.Helper()
	data, err := json.Marshal(top)
	if err == nil {
		err = json.Unmarshal(data, &out)
	}
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func TestErrorAtWorksAfterJSON(t *testing.T) {
	loaded := mustLoad(t, wordCount, "bolts.split.tasks=9")
	top := throughJSON(t, loaded)
	if diff := cmp.Diff(loaded, top); diff != "" {
		t.Error(diff)
	}
	split := &top.Components[1]
	wantError(t, top.ErrorAt(split.Path("module"), "no %s", "file"), "topology.yaml:14: no file")
	wantError(t, top.ErrorAt(split.Path("config", "absent"), "x"), "topology.yaml:13: x")
	wantError(t, top.ErrorAt(split.Path("tasks"), "x"), "--set bolts.split.tasks=9: x")
	wantError(t, (&Topology{File: "f"}).ErrorAt(split.Path(), "x"), "f: x")
}

func TestCheckStreams(t *testing.T) {
	emits := func(kind component.Kind, stream string, fields ...string) component.Description {
		return component.Description{Kind: kind, Streams: []component.Stream{{Name: stream, Fields: fields}}}
	}
	top := mustLoad(t, wordCount)
	for want, split := range map[string]component.Description{
		`topology.yaml:12: bolt "count" groups by "word", but "split" emits: term, n`:                   emits("bolt", "default", "term", "n"),
		`topology.yaml:10: bolt "count" reads stream "default", but the streams of "split" are: words`:  emits("bolt", "words"),
		`topology.yaml:14: "split" is under bolts, but its module is a spout; move it under spouts`:     emits("spout", "default"),
		`topology.yaml:10: bolt "count" reads from "split", which emits nothing; read from another com`: {Kind: "bolt"},
	} {
		wantError(t, top.CheckStreams(map[string]component.Description{"split": split}), want)
	}
	for _, split := range []component.Description{emits("bolt", "default"), emits("bolt", "default", "n", "word")} {
		if err := top.CheckStreams(map[string]component.Description{"split": split}); err != nil {
			t.Error(err)
		}
	}
}

func TestSecrets(t *testing.T) {
	const text = `spouts:
  s:
    module: ${secret:A}
    args: ["${secret:A}"]
    env:
      TOKEN: Bearer ${secret:A} $A ${A}
    config:
      n: 1
      deep:
        - "${secret:A}"
        - k: ${secret:B}
`
	secrets := map[string]string{"A": "${secret:B}"}
	lookup := func(name string) (string, bool) { value, ok := secrets[name]; return value, ok }
	top := throughJSON(t, mustLoad(t, text))
	wantError(t, top.ResolveSecrets(lookup), `topology.yaml:11: the secret "B" is not set`)
	if diff := cmp.Diff(mustLoad(t, text), top); diff != "" {
		t.Errorf("a failure changed the topology: %s", diff)
	}
	secrets["B"] = "42"
	if err := top.ResolveSecrets(lookup); err != nil {
		t.Fatal(err)
	}
	c := top.Components[0]
	got := []string{c.Env["TOKEN"], asJSON(t, c.Config), c.Args[0], filepath.Base(c.Module)}
	want := []string{"Bearer ${secret:B} $A ${A}", `{"n":1,"deep":["${secret:B}",{"k":"42"}]}`, "${secret:A}", "${secret:A}"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
