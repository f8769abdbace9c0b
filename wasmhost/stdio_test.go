package wasmhost_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/tuple"
)

func TestEachAnswerSettlesItsOwnInput(t *testing.T) {
	e := newEngine()
	succeeds(t, e.bolt(t, must(command())(t), args("obey")).Execute(orders(1,
		"\uFEFF[]\n",
		`[{"a":18446744073709551615},|{"b":-9223372036854775808}]`+"\r|\n",
		`{"error":"again"}`+"\r\n",
		`log thinking|{"reject":"never"}`+"\n",
		` {"unavailable": "later"} `+"\n",
	), e))
	equal(t, e.events, []string{
		`emit 0 -1 [2] {"a":18446744073709551615}`, `emit 0 -1 [2] {"b":-9223372036854775808}`,
		"ack 1", "ack 2", "error 3 again", "reject 4 never", "unavailable 5 later",
	})
	equal(t, e.logged(), []string{"info thinking"})
}

func TestEveryLineOfALargeBatchIsAnsweredInOrder(t *testing.T) {
	for program, n := range map[string]int{"echo": 1000, "concurrent": 40} {
		t.Run(program, func(t *testing.T) {
			var list, emits, acks []string
			for i := range n {
				list = append(list, fmt.Sprint(i, strings.Repeat("x", map[int]int{7: 600_000, 8: 5000}[i])))
				emits, acks = append(emits, fmt.Sprintf(`emit 0 -1 [%d] {"do":%q}`, i+1, list[i])), append(acks, fmt.Sprint("ack ", i+1))
			}
			e := newEngine()
			bolt := e.bolt(t, must(command())(t), args(program))
			succeeds(t, bolt.Execute(orders(1, list[:n-1]...), e))
			succeeds(t, bolt.Execute(orders(component.ID(n), list[n-1]), e))
			slices.SortStableFunc(e.events, func(a, b string) int { return int(b[0]) - int(a[0]) })
			equal(t, e.events, append(emits, acks...))
		})
	}
}

func TestAStrayOrMalformedLineSettlesNothing(t *testing.T) {
	for written, want := range map[string]string{
		"[]\n[]\n":                   "more lines on stdout than it was sent",
		"debug: \x1b[2Jhere\n[]\n":   "line 2 of stdout is not an answer: `debug: \\x1b[2Jhere`",
		"\n":                         "it is blank",
		`{"word":"x"}` + "\n":        "goes inside [ ]",
		`{"error":"x","a":1}` + "\n": "goes inside [ ]",
		`{"error":5}` + "\n":         "the reason is not a string",
		"[1]\n":                      "something other than an object",
		"5\n":                        "neither an array nor an object",
	} {
		e := newEngine()
		err := e.bolt(t, must(command())(t), args("obey")).Execute(orders(1, "[{}]\n", written, "[{}]\n"), e)
		fails(t, err, want, "stderr is the log")
		equal(t, e.events, nil)
	}
	e := newEngine()
	fails(t, e.bolt(t, must(command())(t), args("obey")).Execute(orders(1, "[]\ndone"), e), "`done`", "stderr is the log")
	equal(t, e.events, nil)
}

func TestAProgramThatReadsAndNeverAnswersIsToldToFlush(t *testing.T) {
	e := newEngine()
	bolt := e.bolt(t, must(command())(t), hurried(args("unflushed")))
	timesOut(t, func() error { return bolt.Execute(orders(1, "a", "b"), e) }, "answered 0 of the last 2 lines", "flush stdout")
}

func TestReadAheadIsBounded(t *testing.T) {
	e := newEngine()
	bolt := e.bolt(t, must(command())(t), hurried(args("unflushed")))
	fails(t, bolt.Execute(orders(1, slices.Repeat([]string{"a"}, 5000)...), e), "the last 256 lines")
}

func TestAnAnswerIsProgressAndWaitingForInputIsFree(t *testing.T) {
	t.Parallel()
	e := newEngine()
	bolt := e.bolt(t, must(command())(t), hurried(args("obey")))
	<-time.After(short + short/4)
	succeeds(t, bolt.Execute(orders(1, slices.Repeat([]string{"sleep 100|[]\n"}, 6)...), e))
	equal(t, len(e.settled), 6)
}

func TestAProgramThatNeverAsksForInputFailsToOpen(t *testing.T) {
	for step, want := range map[string]string{
		"exit 0":     "exited without reading stdin",
		"exit 3":     "exited with status 3; its last line on stderr was: usage: step FILE",
		"Welcome!\n": "`Welcome!`",
		"panic oh":   "panic: oh\n",
	} {
		_, err := define(t, must(command())(t), component.KindBolt, args("script", "log usage: step FILE", step)).OpenBolt(t.Context(), newEngine().task)
		fails(t, err, want)
	}
}

func TestABoltThatExitsEarlyKeepsOnlyAnswersThatAreCertain(t *testing.T) {
	e := newEngine()
	fails(t, e.bolt(t, must(command())(t), args("obey")).Execute(orders(1, "[]|exit 0", "[]\n"), e), "exited before stdin ended")
	equal(t, e.events, nil)
	fails(t, e.bolt(t, must(command())(t), args("obey")).Execute(orders(1, "[]|exit 0"), e), "exited before stdin ended")
	equal(t, e.events, []string{"ack 1"})
}

func TestCloseEndsStdinAndWaitsNoLongerThanTheTimeout(t *testing.T) {
	e := newEngine()
	succeeds(t, e.bolt(t, must(command())(t), args("echo")).Close())
	equal(t, e.logged(), []string{"info stdin ended"})
	timesOut(t, e.bolt(t, must(command())(t), hurried(args("linger"))).Close, "did not exit when stdin ended")
}

func TestATupleThatJSONCannotHoldIsRejectedAlone(t *testing.T) {
	e := newEngine()
	deep := append([]byte("\x81\xa1a"), append(slices.Repeat([]byte{0x91}, tuple.MaxDepth+1), 0)...)
	succeeds(t, e.bolt(t, must(command())(t), args("echo")).Execute(batch(1, deep, []byte(word)), e))
	if !strings.HasPrefix(e.events[0], "reject 1 the tuple cannot be written as JSON") {
		t.Error(e.events[0])
	}
	equal(t, e.events[1:], []string{`emit 0 -1 [2] {"word":"hello"}`, "ack 2"})
}

const tracked = "message task=-1 tracking=1 id=0 cursor= "

func TestAStdioSpoutEmitsEachObjectAndRejectsEachBadLine(t *testing.T) {
	e := newEngine()
	spout := e.spout(t, must(command())(t), args("script", `{"a":1}`+"\r\n\n", "oops\n[1]\n", `{"a"`, `:2}`))
	succeeds(t, e.exhaust(spout))
	for i, want := range []string{tracked + `{"a":1}`, "bad oops at stdout:3 ", "bad [1] at stdout:4 ", tracked + `{"a":2}`} {
		if !strings.HasPrefix(e.events[i], want) {
			t.Errorf("got %q, want %q", e.events[i], want)
		}
	}
	equal(t, len(e.events), 4)
	equal(t, must(spout.Next(1, source{e}))(t), component.Pause{Exhausted: true})
}

func TestAStdioSpoutKeepsToItsRoom(t *testing.T) {
	e := newEngine()
	spout := e.spout(t, must(command())(t), args("script", "count 1000"))
	for done := false; !done; {
		before := len(e.events)
		done = must(spout.Next(7, source{e}))(t).Exhausted
		if n := len(e.events) - before; n > 7 {
			t.Fatalf("%d messages in a room of 7", n)
		}
	}
	equal(t, e.events[999:], []string{tracked + `{"n":999}`})
}

func TestAStdioSpoutHandsOverItsLinesBeforeItSleepsOrComputes(t *testing.T) {
	e := newEngine()
	spout := e.spout(t, must(command())(t), args("script", "{}\n", "sleep 30000"))
	for must(spout.Next(100, source{e}))(t).Wait < time.Second {
		continue
	}
	equal(t, e.events, []string{tracked + "{}"})

	e = newEngine()
	spout = e.spout(t, must(command())(t), args("script", "{}\n", "spin"))
	equal(t, must(spout.Next(100, source{e}))(t), component.Pause{})
	equal(t, e.events, []string{tracked + "{}"})
}

func TestAStdioSpoutIsNotChargedWhileTheEngineStaysAway(t *testing.T) {
	t.Parallel()
	e := newEngine()
	spout := e.spout(t, must(command())(t), hurried(args("script", "sleep 50", "sleep 50", "{}\n")))
	must(spout.Next(1, source{e}))(t)
	<-time.After(short + short/4)
	succeeds(t, e.exhaust(spout))
	equal(t, len(e.events), 1)
}

func TestAStdioSpoutFailsOnAStatusOtherThanZero(t *testing.T) {
	e := newEngine()
	fails(t, e.exhaust(e.spout(t, must(command())(t), args("script", "{}\n", "log disk gone", "exit 2"))), "status 2", "disk gone")
	equal(t, e.events, []string{tracked + "{}"})
}

func TestALineMayReachTheLimitAndNotPassIt(t *testing.T) {
	e := newEngine()
	e.task.MaxTupleSize = 10
	spout := e.spout(t, must(command())(t), args("script", `{"a":1234}`+"\r\n", `{"a":1234}`, "\r", "\n", `{"a":1`, `2345}`))
	fails(t, e.exhaust(spout), "line 3 of stdout has reached 11 bytes", "10 B")
	equal(t, len(e.events), 2)
}

func TestAGuestSeesOnlyItsOwnNameAndEnvironment(t *testing.T) {
	e, options := newEngine(), args("script", "world")
	options.Env = map[string]string{"Mixed.Case": "a=b"}
	succeeds(t, e.exhaust(e.spout(t, must(command())(t), options)))
	equal(t, e.said, []string{"step Mixed.Case=a=b"})
}

func TestAStdioBoltAllocatesNothingPerTuple(t *testing.T) {
	bolt, out := newEngine().bolt(t, must(command())(t), args("echo")), new(discard)
	in := batch(1, slices.Repeat([][]byte{[]byte(word)}, 200)...)
	// The JSON reader comes from a sync.Pool, which under the race detector drops a quarter of what it is given.
	var reading []byte
	line := []byte(`[{"word":"hello"}]`)
	baseline := testing.AllocsPerRun(20, func() {
		for range in.Len() {
			reading, _ = tuple.FromJSON(reading[:0], line)
		}
	})
	if n := testing.AllocsPerRun(20, func() { succeeds(t, bolt.Execute(in, out)) }); n > baseline+100 {
		t.Errorf("%v allocations for 200 tuples, of which reading JSON takes %v", n, baseline)
	}
}
