package schema_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/shamal-stream/shamal/internal/catalog"
	"github.com/shamal-stream/shamal/internal/scaffold"
	"github.com/shamal-stream/shamal/internal/schema"
	"github.com/shamal-stream/shamal/internal/topology"
)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// compile also holds the schema to the one that its $schema names.
func compile(t *testing.T, text []byte) func(yamlText []byte) error {
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("schema.json", must(jsonschema.UnmarshalJSON(bytes.NewReader(text)))(t)); err != nil {
		t.Fatal(err)
	}
	compiled := must(compiler.Compile("schema.json"))(t)
	return func(yamlText []byte) error {
		asJSON := must(yaml.YAMLToJSON(yamlText))(t)
		return compiled.Validate(must(jsonschema.UnmarshalJSON(bytes.NewReader(asJSON)))(t))
	}
}

var (
	hasSpouts = regexp.MustCompile(`(?m)^spouts:`)
	yamlBlock = regexp.MustCompile("(?s)```yaml\n(.*?)```")
)

func TestAcceptsEveryTopologyInTheRepository(t *testing.T) {
	validate, repository, found := compile(t, must(schema.JSON())(t)), os.DirFS("../.."), 0
	err := fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && name != "." && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules" || entry.Name() == "target") {
			return fs.SkipDir
		}
		var texts [][]byte
		switch filepath.Ext(name) {
		case ".yaml", ".yml":
			texts = append(texts, must(fs.ReadFile(repository, name))(t))
		case ".md":
			for _, block := range yamlBlock.FindAllSubmatch(must(fs.ReadFile(repository, name))(t), -1) {
				texts = append(texts, block[1])
			}
		}
		for _, text := range texts {
			if hasSpouts.Match(text) {
				found++
				if err := validate(text); err != nil {
					t.Errorf("%s: %v", name, err)
				}
			}
		}
		return nil
	})
	if err != nil || found < 3 {
		t.Errorf("found %d topologies, with error %v", found, err)
	}
}

func TestWhatInitWritesFitsTheSchemaThatItNames(t *testing.T) {
	for _, lang := range topology.Languages() {
		dir := t.TempDir()
		if err := scaffold.Create(dir, lang); err != nil {
			t.Error(err)
			continue
		}
		text := must(os.ReadFile(filepath.Join(dir, "topology.yaml")))(t)
		named := regexp.MustCompile(`^# yaml-language-server: \$schema=(\S+)\n`).FindSubmatch(text)
		if named == nil {
			t.Fatalf("%s: the topology names no schema", lang)
		}
		if err := compile(t, must(os.ReadFile(filepath.Join(dir, string(named[1]))))(t))(text); err != nil {
			t.Errorf("%s: %v", lang, err)
		}
	}
}

const spoutIn = "spouts: {in: {uses: generate}}\n"

func spout(keys string) string { return "spouts: {in: {" + keys + "}}" }
func bolt(keys string) string  { return spoutIn + "bolts: {b: {inputs: [{from: in}], " + keys + "}}" }
func input(keys string) string {
	return spoutIn + "bolts: {b: {uses: stdout, inputs: [{" + keys + "}]}}"
}

var valid = []string{
	spoutIn + "name: 2024\nworkers: 256\nackers: 0\nworker_memory: 1.5 GiB\nmessage_timeout: 1h 30m\nbolts:",
	spoutIn + "worker_memory: 268435456\nmessage_timeout: .5s\nmax_pending:",
	spout("uses: generate, config: {rate: 0.5, count: 10, fields: {a: [1, {b: null}]}}"),
	spout("uses: generate, config: null, env: null"),
	spout("uses: file, config: {path: '-', format: csv, delimiter: ;, types: {n: int}}"),
	spout("module: m.wasm, config: {anything: [1]}, args: [-n, 3, true], env: {PORT: 80}, mounts: {/data: .}"),
	bolt("module: m.wasm, build: {command: make}, tick: 250ms, limits: {memory: 64mb, timeout: 1m}, parallelism: 2, tasks: 4"),
	bolt("module: m.wasm, build: null"),
	bolt("uses: file, config: {path: out.jsonl}"),
	input("from: in, stream: default, grouping: partial-key, fields: [n]"),
	input("from: in, grouping: all"),
}

// mistakes has the place that the validator must blame for each.
var mistakes = map[string]string{
	"name: empty":                                        "",
	"spouts: {}":                                         "/spouts",
	"spouts: [{uses: generate}]":                         "/spouts",
	"spouts: {in: null}":                                 "/spouts/in",
	"spouts: {'my in': {uses: generate}}":                "",
	spoutIn + "wrokers: 2":                               "",
	spoutIn + "name: my words":                           "/name",
	spoutIn + "workers: 0":                               "/workers",
	spoutIn + "workers: 257":                             "/workers",
	spoutIn + "workers: '2'":                             "/workers",
	spoutIn + "message_timeout: 30":                      "/message_timeout",
	spoutIn + "message_timeout: 2 days":                  "/message_timeout",
	spoutIn + "worker_memory: 512":                       "/worker_memory",
	spoutIn + "worker_memory: 1,5GiB":                    "/worker_memory",
	spoutIn + "bolts: {b: {uses: stdout}}":               "/bolts/b",
	spoutIn + "bolts: {b: {uses: stdout, inputs: []}}":   "/bolts/b/inputs",
	spoutIn + "bolts: {b: {uses: stdout, inputs: [in]}}": "/bolts/b/inputs/0",

	spout("parallelism: 2"):                                "/spouts/in",
	spout("uses: generate, module: m.wasm"):                "/spouts/in",
	spout("uses: stdout"):                                  "/spouts/in/uses",
	spout("uses: generate, tick: 1s"):                      "/spouts/in",
	spout("uses: generate, env: {A: b}"):                   "/spouts/in/env",
	spout("uses: generate, config: {count: -1}"):           "/spouts/in/config/count",
	spout("uses: file"):                                    "/spouts/in",
	spout("uses: file, config: {paht: a}"):                 "/spouts/in/config",
	spout("uses: file, config: {path: a, format: json}"):   "/spouts/in/config/format",
	spout("uses: file, config: {path: a, types: {n: i8}}"): "/spouts/in/config/types/n",

	bolt("uses: stdout, config: {pretty: true}"):               "/bolts/b/config",
	bolt("uses: file, config: {path: a, format: csv}"):         "/bolts/b/config",
	bolt("module: m.wasm, build: {lang: python}"):              "/bolts/b/build/lang",
	bolt("module: m.wasm, build: {dir: src}"):                  "/bolts/b/build",
	bolt("module: m.wasm, build: {lang: go, command: make}"):   "/bolts/b/build",
	bolt("module: m.wasm, args: --fast"):                       "/bolts/b/args",
	bolt("module: m.wasm, env: [A=b]"):                         "/bolts/b/env",
	bolt("module: m.wasm, limits: {memory: 128MiB, cpu: 1ms}"): "/bolts/b/limits",

	input("stream: default"):                         "/bolts/b/inputs/0",
	input("from: in, grouping: field, fields: [n]"):  "/bolts/b/inputs/0/grouping",
	input("from: in, grouping: fields"):              "/bolts/b/inputs/0",
	input("from: in, grouping: fields, fields: n"):   "/bolts/b/inputs/0/fields",
	input("from: in, grouping: global, fields: [n]"): "/bolts/b/inputs/0/fields",
}

// load is what `shamal validate` does before it needs modules.
func load(t *testing.T, text string) error {
	path := filepath.Join(t.TempDir(), "topology.yaml")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	loaded, err := topology.Load(path, nil)
	if err != nil {
		return err
	}
	return catalog.CheckSettings(loaded)
}

func TestAgreesWithValidate(t *testing.T) {
	validate := compile(t, must(schema.JSON())(t))
	for _, text := range valid {
		if bySchema, byLoad := validate([]byte(text)), load(t, text); bySchema != nil || byLoad != nil {
			t.Errorf("%s\nthe schema: %v\nvalidate: %v", text, bySchema, byLoad)
		}
	}
	for text, place := range mistakes {
		if err := validate([]byte(text)); err == nil || !strings.Contains(err.Error(), "at '"+place+"'") {
			t.Errorf("%s\nwant an error at %q, got %v", text, place, err)
		}
		if load(t, text) == nil {
			t.Errorf("%s\nis no mistake to validate", text)
		}
	}
}
