// Rich is the rich bolt of docs/conformance.md.
package main

import (
	"errors"

	shamal "github.com/shamal-stream/shamal/guest-sdk/go"
	"github.com/shamal-stream/shamal/guest-sdk/go/conformance/lifecycle"
)

var kept []shamal.Tuple

func init() {
	shamal.Register(shamal.RichBolt{
		Streams: lifecycle.Streams,
		Open:    lifecycle.Open,
		Execute: execute,
		Tick: func(out *shamal.RichOutput) error {
			extend(out)
			return nil
		},
		Drain: func(out *shamal.RichOutput) error {
			if len(kept) > 0 {
				join(out)
			}
			return nil
		},
		Finish: func(out *shamal.RichOutput) error {
			out.Unanchored().Emit(shamal.String("event", "finish"))
			return nil
		},
		Close: lifecycle.Log("closed"),
	})
}

func main() {}

func execute(in shamal.Tuple, out *shamal.RichOutput) {
	switch op := in.String("op"); op {
	case "hold":
		kept = append(kept, in)
	case "join":
		kept = append(kept, in)
		join(out)
	case "extend":
		extend(out)
		out.Ack(in)
	case "error", "reject", "unavailable":
		for _, tuple := range append(kept, in) {
			out.Fail(tuple, lifecycle.Failure(op, tuple.String("name")))
		}
		kept = nil
	case "unanchored":
		out.Unanchored().Emit(shamal.Int("value", 1))
		out.Ack(in)
	case "direct":
		out.Anchor(in).Stream("side").Direct(1).Emit(shamal.Int("value", 1))
		out.Ack(in)
	default:
		out.Fail(in, shamal.Reject(errors.New("there is no op "+op)))
	}
}

func join(out *shamal.RichOutput) {
	names := make([]shamal.Field, len(kept))
	for i, tuple := range kept {
		names[i] = shamal.String("", tuple.String("name"))
	}
	out.Anchor(kept...).Emit(shamal.Array("names", names...))
	out.Ack(kept...)
	kept = nil
}

func extend(out *shamal.RichOutput) {
	for _, tuple := range kept {
		out.Extend(tuple)
	}
}
