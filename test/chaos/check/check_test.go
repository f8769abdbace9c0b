package check

import (
	"bytes"
	"encoding/json"
	"go/build"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestImportsOnlyTheStandardLibrary(t *testing.T) {
	self, err := build.ImportDir(".", 0)
	if err != nil || len(self.Imports) == 0 || len(self.IgnoredGoFiles) > 0 {
		t.Fatalf("cannot see every import: %v, %+v", err, self)
	}
	for _, path := range self.Imports {
		if first, _, _ := strings.Cut(path, "/"); strings.Contains(first, ".") {
			t.Errorf("the checker imports %s", path)
		}
	}
}

var input = []Message{
	{0, Plain, 0, 0, 100},
	{1, Trips, 0, 1, 900},
	{2, "fatal", 0, 0, 950},
	{3, Plain, 1, 0, 999},
	{4, Plain, 0, 2, 1000},
	{5, Closing, 1, 1, 60_000},
}

// outcome is evidence before it is written out, which a case can spoil.
type outcome struct {
	input, sink []Message
	letters     []any
	windows     []windowResult
	state       map[int]string
}

func messages(numbers ...int) (some []Message) {
	for _, n := range numbers {
		some = append(some, input[n])
	}
	return some
}

func window(key int, start int64, numbers ...int) windowResult {
	return windowResult{time.UnixMilli(start), time.UnixMilli(start + 1000), key, len(numbers), messages(numbers...)}
}

func sound() *outcome {
	return &outcome{
		input: slices.Clone(input), sink: messages(0, 1, 3, 4, 5), letters: []any{input[2]},
		windows: []windowResult{window(0, 0, 0, 1), window(1, 0, 3), window(0, 1000, 4)},
		state:   map[int]string{0: `{"count":3,"runs":[0,3]}`, 1: `{"count":2,"runs":[0,2]}`},
	}
}

func lines[T any](t *testing.T, values ...T) []byte {
	var text bytes.Buffer
	for _, value := range values {
		if err := json.NewEncoder(&text).Encode(value); err != nil {
			t.Fatal(err)
		}
	}
	return text.Bytes()
}

func (o *outcome) evidence(t *testing.T) Evidence {
	letters := []any{}
	for _, message := range o.letters {
		letters = append(letters, map[string]any{"message": message, "cause": "error"})
	}
	e := Evidence{
		Input: lines(t, o.input...), Sink: lines(t, o.sink...), Windows: lines(t, o.windows...), WindowSize: time.Second,
		DeadLetters: lines(t, letters), State: map[int][]byte{},
	}
	for key, text := range o.state {
		e.State[key] = []byte(text)
	}
	return e
}

func requireBroken(t *testing.T, v *Verdict, rule Rule) {
	t.Helper()
	if broken := slices.Collect(maps.Keys(v.Violations)); v.Passed() || !slices.Equal(broken, []Rule{rule}) || !strings.Contains(v.String(), string(rule)) {
		t.Errorf("want only %q, got:\n%v", rule, v)
	}
}

func TestRepeatsPassAndAreCounted(t *testing.T) {
	o := sound()
	if v := Judge(o.evidence(t)); !v.Passed() || v.Messages != 6 || v.Poison != 1 || v.Keys != 2 || v.Windows != 3 {
		t.Fatal(v)
	}
	o.sink, o.letters = append(o.sink, messages(0, 0, 3, 4)...), append(o.letters, input[2])
	o.state[1] = `{"count":7,"runs":[0,2]}`
	o.windows[1] = window(1, 0, 3, 3, 3, 3)
	o.windows = append(o.windows, o.windows[1], o.windows[0])
	const want = "4 in the sink, 1 dead letters, 5 in state, 3 within windows, 2 window results"
	if v := Judge(o.evidence(t)); !v.Passed() || !strings.Contains(v.String(), want) {
		t.Errorf("want %s, got:\n%v", want, v)
	}
}

func TestWrongOutcomesFail(t *testing.T) {
	for name, c := range map[string]struct {
		rule  Rule
		spoil func(*outcome)
	}{
		"the first is lost":           {Lost, func(o *outcome) { o.sink = o.sink[1:] }},
		"the last is lost":            {Lost, func(o *outcome) { o.sink = o.sink[:4] }},
		"a repeat stands in":          {Lost, func(o *outcome) { o.sink[1] = input[0] }},
		"poison vanishes":             {Lost, func(o *outcome) { o.letters = nil }},
		"a healthy one is a letter":   {HealthyLetter, func(o *outcome) { o.sink, o.letters = o.sink[1:], append(o.letters, input[0]) }},
		"it is in the sink too":       {HealthyLetter, func(o *outcome) { o.letters = append(o.letters, input[1]) }},
		"a result is a letter":        {HealthyLetter, func(o *outcome) { o.letters = append(o.letters, o.windows[0]) }},
		"half a line is a letter":     {HealthyLetter, func(o *outcome) { o.letters = append(o.letters, `{"n":`) }},
		"poison is in the sink":       {PoisonPassed, func(o *outcome) { o.sink = append(o.sink, input[2]) }},
		"poison is in a window":       {PoisonPassed, func(o *outcome) { o.windows[0] = window(0, 0, 0, 1, 2) }},
		"a number is made up":         {Invented, func(o *outcome) { o.sink = append(o.sink, Message{N: 6}, Message{N: -1}) }},
		"a field is changed":          {Invented, func(o *outcome) { o.sink = append(o.sink, Message{0, Plain, 0, 0, 101}) }},
		"a rank is made up":           {Invented, func(o *outcome) { o.state[0] = `{"count":4,"runs":[0,4]}` }},
		"a window is made up":         {Invented, func(o *outcome) { o.windows = append(o.windows, window(1, 1000)) }},
		"one is in the wrong window":  {Invented, func(o *outcome) { o.windows[0] = window(0, 0, 0, 1, 4) }},
		"a count is low":              {StateLow, func(o *outcome) { o.state[0] = `{"count":2,"runs":[0,3]}` }},
		"repeats hide a lost write":   {StateLow, func(o *outcome) { o.state[0] = `{"count":9,"runs":[0,1,2,3]}` }},
		"the last write is lost":      {StateLow, func(o *outcome) { o.state[0] = `{"count":3,"runs":[0,2]}` }},
		"a key has no state":          {StateLow, func(o *outcome) { delete(o.state, 1) }},
		"a window never fires":        {WindowLow, func(o *outcome) { o.windows = o.windows[:2] }},
		"a window's count is low":     {WindowLow, func(o *outcome) { o.windows[0].Count-- }},
		"a repeat hides a lost tuple": {WindowLow, func(o *outcome) { o.windows[0] = window(0, 0, 0, 0) }},
		"a second result is partial":  {WindowLow, func(o *outcome) { o.windows = append(o.windows, window(0, 0, 1)) }},
		"the state is not JSON":       {Unreadable, func(o *outcome) { o.state[0] = "down" }},
		"there is no input":           {Unreadable, func(o *outcome) { *o = outcome{} }},
		"the input is cut short":      {Unreadable, func(o *outcome) { o.input = o.input[:5] }},
		"the input skips a number":    {Unreadable, func(o *outcome) { o.input = o.input[1:] }},
	} {
		t.Run(name, func(t *testing.T) {
			o := sound()
			c.spoil(o)
			requireBroken(t, Judge(o.evidence(t)), c.rule)
		})
	}
}

func TestDamagedFilesFail(t *testing.T) {
	for _, damage := range []string{`{"n":0,"ki`, "{\"n\":0,\"ki{\"n\":1}\n", "\x00\x00\n", "\n"} {
		sink, windows := sound().evidence(t), sound().evidence(t)
		sink.Sink, windows.Windows = append(sink.Sink, damage...), append(windows.Windows, damage...)
		requireBroken(t, Judge(sink), Unreadable)
		requireBroken(t, Judge(windows), Unreadable)
	}
}

func TestRecoveryLastsUntilSomethingNewerHasArrived(t *testing.T) {
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	got := Recoveries(
		[]Fault{{"kill", at(1), 10}, {"cut", at(2), 20}, {"kill", at(8), 20}, {"kill", at(10), 30}, {"kill", at(30), 40}},
		[]Progress{{at(2), 10}, {at(4), 11}, {at(9), 25}, {at(20), 40}})
	want := []Recovery{{"cut", 1, 0, 7 * time.Second, 7 * time.Second}, {"kill", 4, 1, 3 * time.Second, 10 * time.Second}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestOnlyASteadyRiseIsALeak(t *testing.T) {
	for name, c := range map[string]struct {
		at     func(i int64) int64
		rising bool
	}{
		"a leak":                 {func(i int64) int64 { return i }, true},
		"a leak under a saw":     {func(i int64) int64 { return i + i%5*100 }, true},
		"a leak that comes late": {func(i int64) int64 { return max(60, i) }, true},
		"flat":                   {func(int64) int64 { return 7 }, false},
		"within the slack":       {func(i int64) int64 { return i / 10 }, false},
		"warm-up":                {func(i int64) int64 { return min(i, 20) * 100 }, false},
		"one step":               {func(i int64) int64 { return i / 60 * 100 }, false},
		"a hump":                 {func(i int64) int64 { return min(i, 130-i) * 100 }, false},
	} {
		var series []int64
		for i := range int64(100) {
			series = append(series, c.at(i))
		}
		if levels, rising := Trend(series, 10); rising != c.rising {
			t.Errorf("%s: rising is %v for %v", name, rising, levels)
		}
	}
}

func TestACrashIsFoundInALog(t *testing.T) {
	for text, crashed := range map[string]bool{
		"panic: oops\n\ngoroutine 7 [running]:\n":                               true,
		"fatal error: fault\n\ngoroutine 1 gp=0xc0 m=0 mp=0x5a [running]:\n":    true,
		"12:00:00 m1 goroutine 9 [running, locked to thread]:\n":                true,
		"the guest panicked at src/lib.rs\nthe process ended: signal: killed\n": false,
	} {
		v := NewVerdict()
		if v.JudgeLog("m1.log", []byte(text)); crashed {
			requireBroken(t, v, Crashed)
		} else if !v.Passed() {
			t.Error(v)
		}
	}
}
