//go:build toolchains

package test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/shamal-stream/shamal/internal/topology"
)

// Each run is an upgrade to another language and number of tasks. It reads what
// the last one wrote and adds to a count, which the Go guest starts and ends.
func TestStateIsReadOnInEachLanguageInTurn(t *testing.T) {
	t.Parallel()
	p := newProject(t, `
name: relay
spouts:
  orders: {uses: file, config: {path: orders.jsonl, format: jsonl}}
bolts:
  state: {module: state.wasm, inputs: [{from: orders, grouping: fields, fields: [key]}]}
  out: {uses: stdout, inputs: [{from: state}]}
`)
	others := slices.DeleteFunc(slices.Clone(topology.Languages()), func(lang string) bool { return lang == "go" })
	note := func(lang string) string {
		return fmt.Sprintf(`{"by":%q,"parts":[-1,0.5,null,"北風",18446744073709551615]}`, lang)
	}
	var orders, last string
	for turn, lang := range slices.Concat([]string{"go"}, others, []string{"go"}) {
		var want []string
		for _, key := range []string{`"ada"`, `7`, `["é",true]`} {
			for _, order := range []string{`"op":"count","cell":"runs"`, `"op":"get","cell":"note"`, `"op":"put","cell":"note","value":` + note(lang)} {
				orders += fmt.Sprintf("{\"key\":%s,%s}\n", key, order)
			}
			// The walk at finish reports each key, without a value.
			want = append(want, fmt.Sprintf(`{"key":%s,"value":%d}`, key, turn+1), fmt.Sprintf(`{"key":%s%s}`, key, last), fmt.Sprintf(`{"key":%s}`, key))
		}
		p.write("orders.jsonl", orders)
		j := p.start("--data-dir", "data", "--set", "bolts.state.module="+filepath.Join(conformanceGuests(t, lang), "state.wasm"),
			"--set", fmt.Sprint("bolts.state.parallelism=", 1+turn%3))
		j.wantExit(0)
		got := slices.DeleteFunc(strings.Fields(p.read("stdout")), func(line string) bool { return strings.HasPrefix(line, `{"first":`) })
		slices.Sort(got)
		if slices.Sort(want); !slices.Equal(got, want) {
			j.fatalf("in %s, want\n%s\ngot\n%s", lang, strings.Join(want, "\n"), strings.Join(got, "\n"))
		}
		last = `,"value":` + note(lang)
	}
}
