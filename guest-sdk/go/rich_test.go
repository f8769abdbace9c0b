package shamal_test

import (
	"errors"
	"testing"

	"pgregory.net/rapid"

	shamal "github.com/shamal-stream/shamal/guest-sdk/go"
	"github.com/shamal-stream/shamal/guest-sdk/go/shamaltest"
)

// openHolder opens a rich bolt that keeps its tuples until a tick.
func openHolder(t *testing.T, tick func([]shamal.Tuple, *shamal.RichOutput)) *shamaltest.Task {
	var held []shamal.Tuple
	return open(t, shamal.RichBolt{
		Execute: func(in shamal.Tuple, _ *shamal.RichOutput) { held = append(held, in) },
		Tick: func(out *shamal.RichOutput) error {
			tick(held, out)
			return nil
		},
	}, shamaltest.Options{})
}

func TestRichBoltReadsAnchorsAndSettlesTuplesOfEarlierCalls(t *testing.T) {
	task := openHolder(t, func(held []shamal.Tuple, out *shamal.RichOutput) {
		out.Anchor(held[:3]...).Emit(shamal.String("w", held[0].String("w")+held[2].String("w")))
		out.Unanchored().Emit()
		out.Ack(held[:2]...)
		out.Extend(held[2])
		out.Fail(held[3], shamal.Unavailable(errors.New("down")))
	})
	same(t, task.Execute(tuple{"w": "a"}, tuple{"w": "b"}), result{})
	same(t, task.Execute(tuple{"w": "c"}, tuple{"w": "d"}), result{})
	same(t, task.Tick(), result{
		Emits: emits{{Stream: "default", Tuple: tuple{"w": "ac"}, Anchors: ids{1, 2, 3}}, {Stream: "default", Tuple: tuple{}}},
		Acks:  ids{1, 2}, Extends: ids{3}, Fails: fails{{ID: 4, Cause: "unavailable", Reason: "down"}},
	})
}

func TestBadFieldInAHeldTupleRejectsThatTupleAndStops(t *testing.T) {
	task := openHolder(t, func(held []shamal.Tuple, _ *shamal.RichOutput) { held[1].Bool("ok") })
	task.Execute(tuple{"ok": true}, tuple{"ok": 1})
	got := task.Tick()
	same(t, got.Fails, fails{{ID: 2, Cause: "reject", Reason: `field "ok" is an integer, not a boolean`}})
	mentions(t, got.Err, `field "ok"`)
}

func TestBadFieldSettlesARichBoltsCurrentTupleOnce(t *testing.T) {
	task := open(t, shamal.RichBolt{Execute: func(in shamal.Tuple, out *shamal.RichOutput) {
		if in.Has("early") {
			out.Ack(in)
		}
		in.Int("n")
		out.Ack(in)
	}}, shamaltest.Options{})
	same(t, task.Execute(tuple{}, tuple{"early": true}, tuple{"n": 1}), result{
		Acks: ids{2, 3}, Fails: fails{{ID: 1, Cause: "reject", Reason: `field "n" is missing`}},
	})
	same(t, len(task.Logs()), 1)
}

func TestMergingAcksHidesNoMistake(t *testing.T) {
	for want, after := range map[string]func(shamal.Tuple, *shamal.RichOutput){
		"settled twice":        func(in shamal.Tuple, out *shamal.RichOutput) { out.Ack(in) },
		"is already settled":   func(in shamal.Tuple, out *shamal.RichOutput) { out.Anchor(in).Emit() },
		"was given to Execute": func(_ shamal.Tuple, out *shamal.RichOutput) { out.Ack(shamal.Tuple{}) },
	} {
		task := open(t, shamal.RichBolt{Execute: func(in shamal.Tuple, out *shamal.RichOutput) {
			out.Ack(in)
			after(in, out)
		}}, shamaltest.Options{})
		mentions(t, task.Execute(tuple{}).Err, want)
	}
}

func TestAcksInAnyOrderArriveAsTheyWereMade(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		var held []shamal.Tuple
		var made, got ids
		task := open(t, shamal.RichBolt{Execute: func(in shamal.Tuple, out *shamal.RichOutput) {
			for held = append(held, in); len(held) > 0 && rapid.Bool().Draw(r, "ack"); {
				i := rapid.IntRange(0, len(held)-1).Draw(r, "which")
				out.Anchor(held[i]).Emit()
				out.Ack(held[i])
				made, held = append(made, held[i].Uint("id")), append(held[:i], held[i+1:]...)
			}
		}}, shamaltest.Options{})
		next := 1
		for _, size := range rapid.SliceOf(rapid.IntRange(1, 8)).Draw(r, "batches") {
			var batch []tuple
			for ; len(batch) < size; next++ {
				batch = append(batch, tuple{"id": next})
			}
			outcome := task.Execute(batch...)
			if got = append(got, outcome.Acks...); outcome.Err != nil {
				r.Fatal(outcome.Err)
			}
		}
		same(t, got, made)
	})
}
