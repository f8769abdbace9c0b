// Basic is the basic bolt of docs/conformance.md.
package main

import (
	"errors"
	"strings"

	shamal "github.com/shamal-stream/shamal/guest-sdk/go"
	"github.com/shamal-stream/shamal/guest-sdk/go/conformance/lifecycle"
)

func init() {
	shamal.Register(shamal.Bolt{
		Streams: lifecycle.Streams,
		Open:    lifecycle.Open,
		Execute: execute,
		Tick:    announce("tick"),
		Drain:   announce("drain"),
		Finish:  announce("finish"),
		Close:   lifecycle.Log("closed"),
	})
}

func main() {}

func announce(event string) func(*shamal.Output) error {
	return func(out *shamal.Output) error {
		out.Emit(shamal.String("event", event))
		return nil
	}
}

func execute(in shamal.Tuple, out *shamal.Output) error {
	one := shamal.Int("value", 1)
	switch op := in.String("op"); op {
	case "echo":
		out.Emit(shamal.Rest(in))
	case "rebuild":
		out.Emit(rebuild("value", in.Field("value")))
	case "fields":
		out.Emit(shamal.String("s", in.String("s")), shamal.Int("i", in.Int("i")), shamal.Uint("u", in.Uint("u")),
			shamal.Float("f", in.Float("f")), shamal.Bool("b", in.Bool("b")), shamal.Bytes("y", in.Bytes("y")))
	case "split":
		for word := range strings.SplitSeq(in.String("line"), " ") {
			if word != "" {
				out.Emit(shamal.String("word", word))
			}
		}
	case "fan":
		pad := strings.Repeat("x", int(in.Int("size")))
		for i := range in.Int("n") {
			out.Emit(shamal.Int("i", i), shamal.String("pad", pad))
		}
	case "side":
		out.Stream("side").Emit(one)
	case "direct":
		out.Stream("side").Direct(int(in.Int("task"))).Emit(one)
	case "unanchored":
		out.Unanchored().Emit(one)
	case "error", "reject", "unavailable":
		out.Emit(one)
		return lifecycle.Failure(op, in.String("why"))
	case "log":
		for _, log := range []func(string){out.Debug, out.Info, out.Warn, out.Error} {
			log(in.String("text"))
		}
	case "metric":
		out.Count("seen", 2)
		out.Gauge("level", 7.5)
	case "context":
		out.Emit(shamal.String("topology", out.Topology()), shamal.String("component", out.Component()),
			shamal.Int("task", out.Index()), shamal.Int("tasks", out.Tasks()), shamal.Int("direct_tasks", out.DirectTasks("side")),
			shamal.String("greeting", out.Config().String("greeting")),
			shamal.String("from", in.Input().Component), shamal.String("stream", in.Input().Stream))
	case "panic":
		explode(in.String("why"))
	default:
		return shamal.Reject(errors.New("there is no op " + op))
	}
	return nil
}

//go:noinline
func explode(why string) { panic(why) }

func rebuild(name string, v shamal.Value) shamal.Field {
	var parts []shamal.Field
	switch v.Kind() {
	case shamal.KindBool:
		return shamal.Bool(name, v.Bool())
	case shamal.KindInt:
		return shamal.Int(name, v.Int())
	case shamal.KindUint:
		return shamal.Uint(name, v.Uint())
	case shamal.KindFloat:
		return shamal.Float(name, v.Float())
	case shamal.KindString:
		return shamal.String(name, v.String())
	case shamal.KindBytes:
		return shamal.Bytes(name, v.Bytes())
	case shamal.KindExt:
		code, data := v.Ext()
		return shamal.Ext(name, code, data)
	case shamal.KindArray:
		for element := range v.Elements() {
			parts = append(parts, rebuild("", element))
		}
		return shamal.Array(name, parts...)
	case shamal.KindMap:
		for key, value := range v.Entries() {
			parts = append(parts, rebuild("", key), rebuild("", value))
		}
		return shamal.Pairs(name, parts...)
	default:
		return shamal.Nil(name)
	}
}
