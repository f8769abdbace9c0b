package cases

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
)

// problem is one reason why a case failed.
type problem struct {
	line int
	text string
}

// verdict gathers the problems of one case.
type verdict struct{ problems []problem }

func (v *verdict) fail(line int, format string, args ...any) {
	v.problems = append(v.problems, problem{line, fmt.Sprintf(format, args...)})
}

func (v *verdict) failed() bool { return len(v.problems) > 0 }

const legend = "(- expected, + got)"

func canonicalAll(tuples [][]byte) []string {
	texts := make([]string, len(tuples))
	for i, t := range tuples {
		texts[i] = canonical(t)
	}
	return texts
}

// compareEmits takes what was emitted, by stream. A stream that is not listed must be silent.
func (v *verdict) compareEmits(want *expectedTuples, streams []string, got [][][]byte) {
	if want == nil {
		return
	}
	for i, name := range streams {
		list := tupleList{at: want.at}
		if at := slices.IndexFunc(want.lists, func(l tupleList) bool { return l.name == name }); at >= 0 {
			list = want.lists[at]
		}
		if lines := orderedDiff(canonicalAll(list.tuples), canonicalAll(got[i])); lines != nil {
			v.fail(list.at.Line(), "the emits on stream %q differ %s%s", name, legend, listing(lines))
		}
	}
}

func orderedDiff(want, got []string) (lines []string) {
	joined := func(texts []string) []byte { return []byte(strings.Join(append(texts, ""), "\n")) }
	const headerLines = 4 // Three name the sides, and one starts the first hunk.
	unified := strings.Split(string(diff.Diff("", joined(want), "", joined(got))), "\n")
	for _, line := range unified[min(headerLines, len(unified)):] {
		if strings.HasPrefix(line, "@@") {
			lines = append(lines, "  ...")
		} else if line != "" {
			lines = append(lines, line[:1]+" "+line[1:])
		}
	}
	return lines
}

func (v *verdict) compareReceives(want *expectedTuples, got map[string][][]byte) {
	if want == nil {
		return
	}
	for _, list := range want.lists {
		if lines := unorderedDiff(canonicalAll(list.tuples), canonicalAll(got[list.name])); lines != nil {
			v.fail(list.at.Line(), "what %q receives differs, in any order: expected %d, got %d %s%s",
				list.name, len(list.tuples), len(got[list.name]), legend, listing(lines))
		}
	}
}

func unorderedDiff(want, got []string) (lines []string) {
	surplus := map[string]int{}
	for _, text := range got {
		surplus[text]++
	}
	for _, text := range want {
		if surplus[text]--; surplus[text] < 0 {
			lines = append(lines, "- "+text)
		}
	}
	for _, text := range slices.Sorted(slices.Values(got)) {
		if surplus[text]--; surplus[text] >= 0 {
			lines = append(lines, "+ "+text)
		}
	}
	return lines
}

func (v *verdict) compareInputs(c *Case, want *expectedInputs, what string, got []int) {
	if want == nil {
		return
	}
	if lines := unorderedDiff(c.showInputs(want.numbers), c.showInputs(got)); lines != nil {
		v.fail(want.line, "the inputs %s differ %s%s", what, legend, listing(lines))
	}
}

func (c *Case) showInputs(numbers []int) (lines []string) {
	for _, n := range numbers {
		lines = append(lines, c.showInput(n))
	}
	return lines
}

func (want expectedFailure) matches(got failure) bool {
	return cmp.Or(want.input, got.input) == got.input && cmp.Or(want.component, got.component) == got.component &&
		cmp.Or(want.cause, got.cause) == got.cause && strings.Contains(got.reason, want.reason)
}

func (f failure) String() string {
	var fields []string
	if f.input > 0 {
		fields = append(fields, fmt.Sprint("input: ", f.input))
	}
	if f.component != "" {
		fields = append(fields, "component: "+f.component)
	}
	if f.cause != "" {
		fields = append(fields, "cause: "+f.cause)
	}
	if f.reason != "" {
		fields = append(fields, fmt.Sprintf("reason: %q", f.reason))
	}
	text := "{" + strings.Join(fields, ", ") + "}"
	if f.shown != "" {
		text += " for " + f.shown
	}
	return text
}

// compareFailures pairs each expected failure with a real one of its own.
func (v *verdict) compareFailures(line int, what string, want []expectedFailure, got []failure) {
	p := pairing{got: got, partner: make([]*expectedFailure, len(got)), visited: make([]int, len(got))}
	var lines []string
	for i := range want {
		if p.round++; !p.place(&want[i]) {
			if lines == nil {
				line = want[i].line
			}
			lines = append(lines, "- "+want[i].String())
		}
	}
	for i, f := range got {
		if p.partner[i] == nil {
			lines = append(lines, "+ "+f.String())
		}
	}
	if lines != nil {
		v.fail(line, "the %s differ %s%s", what, legend, listing(lines))
	}
}

// pairing is a bipartite matching. First come, first served would let a vague
// item take the only failure that a precise one fits.
type pairing struct {
	got     []failure
	partner []*expectedFailure
	// visited has the last round in which each failure's partner was asked to move.
	visited []int
	round   int
}

func (p *pairing) place(want *expectedFailure) bool {
	for i, got := range p.got {
		if p.partner[i] == nil && want.matches(got) {
			p.partner[i] = want
			return true
		}
	}
	for i, got := range p.got {
		if p.visited[i] != p.round && want.matches(got) {
			if p.visited[i] = p.round; p.place(p.partner[i]) {
				p.partner[i] = want
				return true
			}
		}
	}
	return false
}
