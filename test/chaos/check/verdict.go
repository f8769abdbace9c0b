package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Rule is a promise, named by how it is broken.
type Rule string

// The rules.
const (
	Unreadable    Rule = "evidence that cannot be read"
	Lost          Rule = "messages in neither the sink nor the dead letters"
	HealthyLetter Rule = "dead letters of anything but poison"
	PoisonPassed  Rule = "poison that got through"
	Invented      Rule = "output that is not in the input"
	StateLow      Rule = "keys whose state is below the truth"
	WindowLow     Rule = "windows that are missing or below the truth"
	Crashed       Rule = "panics and fatal errors of Shamal's processes"
)

const examplesShown = 5

// Verdict is what Judge found.
type Verdict struct {
	// Violations has each case of each rule that was broken.
	Violations map[Rule][]string

	Messages, Poison, Keys, Windows int
	// These count what came more than once, which at-least-once delivery allows.
	SinkRepeats, LetterRepeats, StateRepeats, WindowRepeats, ResultRepeats int
}

// NewVerdict has checked nothing yet.
func NewVerdict() *Verdict { return &Verdict{Violations: map[Rule][]string{}} }

// Judge holds the evidence against the input.
func Judge(e Evidence) *Verdict {
	v := NewVerdict()
	var input ledger
	eachLine(v, "input", e.Input, func(m Message) {
		if m.N != len(input) {
			v.violate(Unreadable, fmt.Sprintf("the input has message %d in place of %d", m.N, len(input)))
		}
		input = append(input, m)
	})
	if len(input) == 0 || input[len(input)-1].Kind != Closing {
		v.violate(Unreadable, "the input does not end with a closing message")
	}
	if v.Passed() {
		v.judgeDelivery(input, e)
		v.judgeState(input, e)
		v.judgeWindows(input, e)
	}
	return v
}

// Passed reports whether every rule held.
func (v *Verdict) Passed() bool { return len(v.Violations) == 0 }

func (v *Verdict) violate(rule Rule, example string) {
	v.Violations[rule] = append(v.Violations[rule], example)
}

func (v *Verdict) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "checked: %d messages (%d poison), %d keys, %d windows\n", v.Messages, v.Poison, v.Keys, v.Windows)
	fmt.Fprintf(&text, "duplicates: %d in the sink, %d dead letters, %d in state, %d within windows, %d window results\n",
		v.SinkRepeats, v.LetterRepeats, v.StateRepeats, v.WindowRepeats, v.ResultRepeats)
	for _, rule := range slices.Sorted(maps.Keys(v.Violations)) {
		cases := v.Violations[rule]
		fmt.Fprintf(&text, "VIOLATION: %s: %d\n", rule, len(cases))
		for _, example := range cases[:min(len(cases), examplesShown)] {
			fmt.Fprintf(&text, "  %s\n", example)
		}
	}
	return text.String()
}

// ledger is the input, by number.
type ledger []Message

// has is true only if every field is as it was sent.
func (l ledger) has(m Message) bool { return m.N >= 0 && m.N < len(l) && l[m.N] == m }
