package wasmhost_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/tuple"
	"github.com/shamal-stream/shamal/wasmhost"
)

func TestAGuestDescribesItselfWhateverItIsUsedAs(t *testing.T) {
	d := define(t, must(reactor())(t), component.KindSpout, args("bolt"))
	equal(t, d.Description, component.Description{
		Kind: component.KindBolt, Streams: []component.Stream{{Name: "default", Fields: []string{"say"}}, {Name: "errors"}},
	})
	_, err := must(reactor())(t).Define(t.Context(), args("valve"))
	isBadModule(t, err, `"valve"`, "spout or bolt")
}

func TestABoltGoesThroughItsLifeCycle(t *testing.T) {
	e, options := newEngine(), args("bolt")
	options.Config = must(tuple.FromJSON(nil, []byte(`{"Size":3}`)))(t)
	e.task.Index, e.task.Count, e.task.DirectTasks = 1, 2, map[string]int{"errors": 4}
	e.task.Inputs = []component.Source{{Component: "a", Stream: "default"}, {Component: "b", Stream: "late"}}
	bolt := e.bolt(t, must(reactor())(t), options)

	in := orders(1<<40, "context", "source", "hold", "reject")
	in.Source = 1
	succeeds(t, errors.Join(bolt.Execute(in, e), bolt.Tick(e), bolt.Drain(e)))
	equal(t, e.events, []string{
		`emit 0 -1 [1099511627776] {"topology":"top","component":"step","task":1,"tasks":2,"config":{"Size":3},` +
			`"inputs":[{"component":"a","stream":"default"},{"component":"b","stream":"late"}],"direct_tasks":{"errors":4}}`,
		"ack 1099511627776",
		`emit 0 -1 [1099511627777] {"say":"1"}`,
		"ack 1099511627777",
		"extend 1099511627778",
		`reject 1099511627779 no\x1b[2J good`,
		"ack 1099511627778",
	})
	succeeds(t, errors.Join(bolt.Finish(e), bolt.Close()))
	equal(t, e.events[len(e.events)-1], `emit 0 -1 [] {"say":"finished"}`)
	equal(t, e.logged(), []string{"warn calls 2 3 4 5 6 11"})
	fails(t, bolt.Tick(e), "closed")
}

func TestASpoutGoesThroughItsLifeCycle(t *testing.T) {
	e := newEngine()
	e.task.Cursor = []byte("c0")
	spout := e.spout(t, must(reactor())(t), args("spout"))
	succeeds(t, spout.Activate())
	equal(t, must(spout.Next(42, source{e}))(t), component.Pause{Wait: 250 * time.Millisecond})
	equal(t, e.events, []string{
		`message task=3 tracking=2 id=42 cursor=c1 {"cursor":"YzA=","topology":"top","component":"step","task":0,"tasks":1,"config":{},"inputs":[],"direct_tasks":{}}`,
		"bad raw at f:9 cursor=c2: bad",
		"progress 5/10",
	})
	succeeds(t, spout.Settled([]component.Verdict{{ID: 42}, {ID: 43, DeadLettered: true}}))
	equal(t, must(spout.Next(1, source{e}))(t), component.Pause{Exhausted: true})
	succeeds(t, errors.Join(spout.Deactivate(), spout.Close()))
	verdicts := strconv.Quote("*\x00\x00\x00\x00\x00\x00\x00\x00+\x00\x00\x00\x00\x00\x00\x00\x01")
	equal(t, e.logged(), []string{"warn calls 2 9 7 8 " + verdicts + " 7 10 11"})
}

func TestInitializeRunsOnce(t *testing.T) {
	e := newEngine()
	bolt := e.bolt(t, must(reactor())(t), args("bolt"))
	succeeds(t, errors.Join(bolt.Execute(orders(1, "initialized"), e), bolt.Execute(orders(2, "initialized"), e)))
	equal(t, e.said, []string{"1", "1"})
}

func TestTheClockIsRealAndEachInstanceHasItsOwnRandomBytes(t *testing.T) {
	e, before := newEngine(), time.Now().UnixNano()
	for range 2 {
		succeeds(t, e.bolt(t, must(reactor())(t), args("bolt")).Execute(orders(1, "clock", "random"), e))
	}
	if now := must(strconv.ParseInt(e.said[0], 10, 64))(t); now < before || now > time.Now().UnixNano() {
		t.Errorf("the guest's clock read %v", time.Unix(0, now))
	}
	if e.said[1] == e.said[3] {
		t.Errorf("both instances drew %s", e.said[1])
	}
}

func TestALeakNamesTheMemoryLimitAndANewInstanceGoesOn(t *testing.T) {
	e, options := newEngine(), args("bolt")
	options.Memory = 32 << 20
	d := define(t, must(reactor())(t), component.KindBolt, options)
	leaky := must(d.OpenBolt(t.Context(), e.task))(t)
	err := leaky.Execute(orders(1, slices.Repeat([]string{"leak"}, 9)...), e)
	fails(t, err, "32 MiB (limits.memory)", "out of memory")
	fails(t, leaky.Tick(e), "limits.memory")
	succeeds(t, leaky.Close())

	fresh := must(d.OpenBolt(t.Context(), e.task))(t)
	succeeds(t, errors.Join(fresh.Execute(orders(10, "leak"), e), fresh.Close()))
	equal(t, e.events, []string{"ack 10"})
}

func TestTheMemoryLimitBelongsToTheInstanceNotTheModule(t *testing.T) {
	e, small, large := newEngine(), args("bolt"), args("bolt")
	small.Memory, large.Memory = 16<<20, 128<<20
	in := orders(1, slices.Repeat([]string{"leak"}, 6)...)
	fails(t, e.bolt(t, must(reactor())(t), small).Execute(in, e), "16 MiB (limits.memory)")
	succeeds(t, e.bolt(t, must(reactor())(t), large).Execute(in, e))
}

func TestAPanicGivesItsMessageThenAShortStack(t *testing.T) {
	e := newEngine()
	err := e.bolt(t, must(reactor())(t), args("bolt")).Execute(orders(1, "panic"), e)
	fails(t, err, "\n  at main.explode")
	lines := strings.Split(err.Error(), "\n")
	equal(t, lines[0], "panic: runtime error: index out of range [3] with length 0")
	if len(lines) > 13 {
		t.Errorf("the stack is not short:\n%v", err)
	}
}

func TestAnAbortInOpenGivesTheGuestsOwnWords(t *testing.T) {
	options := args("bolt")
	options.Env = map[string]string{"REFUSE": "config needs a path"}
	_, err := define(t, must(reactor())(t), component.KindBolt, options).OpenBolt(t.Context(), newEngine().task)
	fails(t, err)
	equal(t, strings.Split(err.Error(), "\n")[0], "config needs a path")
}

func TestCallsThatMakeProgressMayOutlastTheTimeout(t *testing.T) {
	options := hurried(args("bolt"))
	options.Env = map[string]string{"PAUSE": (short / 5).String()}
	for name, call := range map[string]func(component.Bolt, *engine) error{
		"position rises": func(b component.Bolt, e *engine) error {
			return b.Execute(orders(1, slices.Repeat([]string{"pause"}, 8)...), e)
		},
		"drain acks": func(b component.Bolt, e *engine) error {
			return errors.Join(b.Execute(orders(1, slices.Repeat([]string{"hold"}, 8)...), e), b.Drain(e))
		},
		"finish emits": func(b component.Bolt, e *engine) error { return b.Finish(e) },
		"emits block": func(b component.Bolt, e *engine) error {
			e.onEmit = func() error { <-time.After(short / 4); return nil }
			return b.Execute(orders(1, "fan out"), e)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := newEngine()
			bolt, began := e.bolt(t, must(reactor())(t), options), time.Now()
			succeeds(t, call(bolt, e))
			if took := time.Since(began); took < short {
				t.Errorf("the call took only %v, which shows nothing", took)
			}
		})
	}
}

func TestFalseProgressEarnsNoTime(t *testing.T) {
	options := hurried(args("bolt"))
	options.Env = map[string]string{"PAUSE": (short / 5).String()}
	for _, order := range []string{"spin", "rock", "overshoot"} {
		t.Run(order, func(t *testing.T) {
			e := newEngine()
			bolt := e.bolt(t, must(reactor())(t), options)
			timesOut(t, func() error { return bolt.Execute(orders(1, order, "pause"), e) })
		})
	}
	t.Run("acks of tuples that are not held", func(t *testing.T) {
		e := newEngine()
		bolt := e.bolt(t, must(reactor())(t), options)
		succeeds(t, bolt.Execute(orders(1, slices.Repeat([]string{"hold"}, 20)...), e))
		for id := range component.ID(21) {
			e.settled[id] = true
		}
		timesOut(t, func() error { return bolt.Drain(e) })
	})
}

func TestCancellingEndsTheCallInProgress(t *testing.T) {
	options := args("bolt")
	options.Env = map[string]string{"PAUSE": "1h"}
	for _, order := range []string{"spin", "pause"} {
		e := newEngine()
		ctx, cancel := context.WithCancel(t.Context())
		bolt := must(define(t, must(reactor())(t), component.KindBolt, options).OpenBolt(ctx, e.task))(t)
		time.AfterFunc(20*time.Millisecond, cancel)
		if err := bolt.Execute(orders(1, order), e); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: %v", order, err)
		}
		succeeds(t, bolt.Close())
	}
}

func TestTheEnginesErrorComesBackAsItself(t *testing.T) {
	e := newEngine()
	e.onEmit = func() error { return component.Fatal(errors.New("stopping")) }
	if err := e.bolt(t, must(reactor())(t), args("bolt")).Execute(orders(1, "source"), e); !component.IsFatal(err) {
		t.Errorf("got %v", err)
	}
}

func timesOut(t *testing.T, call func() error, phrases ...string) {
	t.Helper()
	began := time.Now()
	err := call()
	took := time.Since(began)
	fails(t, err, append(phrases, "400ms (limits.timeout)")...)
	if !errors.Is(err, component.ErrTimeout) || took < short || took > 2*short {
		t.Errorf("after %v: %v", took, err)
	}
}

func isBadModule(t *testing.T, err error, phrases ...string) {
	t.Helper()
	fails(t, err, phrases...)
	if !errors.Is(err, wasmhost.ErrBadModule) {
		t.Errorf("it is not ErrBadModule: %v", err)
	}
}

func TestWhatABoltHasHandedOverIsFlushedBeforeItSleeps(t *testing.T) {
	e, options := newEngine(), args("bolt")
	options.Env = map[string]string{"PAUSE": "200ms"}
	succeeds(t, e.bolt(t, must(reactor())(t), options).Execute(orders(1, "fan out", "pause"), e))
	equal(t, e.flushed, 8)
}
