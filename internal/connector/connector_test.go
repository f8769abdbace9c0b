package connector

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shamal-stream/shamal/internal/topology"
)

func TestBadConfigGetsItsLineAndARemedy(t *testing.T) {
	p := newProject(t, map[string]string{"book.txt": "", "logs/a": "", "a.zip": ""})
	for text, want := range map[string]string{
		spoutFile("fiel", "{}"):   `:3: spout "s" uses "fiel", which is not a built-in spout; did you mean "file"?`,
		spoutFile("stdout", "{}"): "it is a bolt, so move it under bolts",
		spoutFile("a.wasm", "{}"): "write module:",
		spoutFile("file", "{}"):   `:4: spout "s": the built-in file needs a path`,
		spoutFile("file", "\n      path: book.txt\n      fromat: csv"):  `:6: spout "s": the built-in file has no setting "fromat"; did you mean "format"?`,
		spoutFile("file", "{pth: book.txt}"):                            `did you mean "path"?`,
		spoutFile("file", "{path: [a, b]}"):                             `path is ["a","b"]; write some text`,
		spoutFile("file", "{path: bok.txt}"):                            `:4: spout "s": no file matches "bok.txt"; did you mean "book.txt"?`,
		spoutFile("file", "{path: '*.csv'}"):                            "a relative path starts at the topology file's directory",
		spoutFile("file", "{path: 'a['}"):                               "not a valid pattern",
		spoutFile("file", "{path: '**/a'}"):                             "has **",
		spoutFile("file", "{path: logs}"):                               `write "logs/*"`,
		spoutFile("file", "{path: a.zip}"):                              "is compressed",
		spoutFile("file", "{path: book.txt, format: json}"):             `did you mean "jsonl"?`,
		spoutFile("file", "{path: book.txt, encoding: ansi}"):           "such as windows-1252",
		spoutFile("file", "{path: book.txt, follow: yes}"):              "write true or false",
		spoutFile("file", "{path: book.txt, delimiter: ';'}"):           "add format: csv",
		spoutFile("file", "{path: '-', format: csv, delimiter: tab}"):   "write one character",
		spoutFile("file", "{path: '-', format: csv, types: {a: flot}}"): `types.a is "flot"; did you mean "float"?`,
		spoutFile("generate", "{rate: -1}"):                             "rate is -1; write a number that is 0 or more",
		spoutFile("generate", "{rate: .nan}"):                           "rate is .nan",
		spoutFile("generate", "{count: 1.5}"):                           "write a whole number",
		spoutFile("generate", "{count: 18446744073709551615}"):          "write a whole number",
		spoutFile("generate", "{fields: [a]}"):                          "write a map",
		spoutFile("generate", "{fields: {n: 1}}"):                       "another name",
		boltFile("stdout", "{pretty: true}"):                            `:5: bolt "b": the built-in stdout has no setting "pretty"; remove it`,
		boltFile("file", "{path: logs}"):                                "is a directory",
		boltFile("file", "{path: '-'}"):                                 "use the stdout bolt",
		boltFile("file", "{path: book.txt/out}"):                        "not a directory",
	} {
		_, err := p.define(text)
		if _, ok := errors.AsType[*topology.Error](err); !ok || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%sgave %v\nwant %s", text, err, want)
		}
	}
}

func TestAnyFileNameWorksInSet(t *testing.T) {
	for _, name := range []string{"a: b.txt", "#1", "a #1", "[draft]", "{x}", "*", "1.10", "007", "true", "-x"} {
		p := newProject(t, map[string]string{name: "right", "d": "wrong"})
		d := must(p.define(spoutFile("file", "{}"), "spouts.s.config.path="+name))
		equal(t, must(drain(t, d, task(0, 1, nil))).records, []string{`{"line":"right"}`})
	}
}

func TestPathWithASecretValidatesAndDoesNotRunUnresolved(t *testing.T) {
	d := newProject(t, nil).fileSpout(`{path: "${secret:DIR}/a"}`)
	_, err := drain(t, d, task(0, 1, nil))
	wantFatal(t, err, "no file matches")
}

func TestDocsHaveEachBuiltInsSettings(t *testing.T) {
	docs := ""
	for _, page := range append(must(filepath.Glob("../../docs/built-ins/*.md")), "../../docs/built-ins.md") {
		docs += string(must(os.ReadFile(page)))
	}
	equal(t, strings.Count(docs, "\n## `"), len(builtIns))
	for _, b := range builtIns {
		want := "| Setting | Type | Default | Meaning |\n|---|---|---|---|\n"
		for _, s := range b.Settings {
			kind, fallback := string(s.Type), ""
			if s.Choices != nil {
				kind += ": `" + strings.Join(s.Choices, "`, `") + "`"
			}
			if s.Required {
				fallback = "required"
			} else if s.Default != nil {
				fallback = fmt.Sprintf("`%v`", s.Default)
			}
			want += fmt.Sprintf("| `%s` | %s | %s | %s |\n", s.Name, kind, fallback, s.Help)
		}
		if b.Settings == nil {
			want = "It has no settings.\n"
		}
		if want = fmt.Sprintf("## `%s` %s\n\n%s\n", b.Name, b.Kind, want); !strings.Contains(docs, want) {
			t.Errorf("docs/built-ins.md and docs/built-ins/ lack:\n%s", want)
		}
	}
}
