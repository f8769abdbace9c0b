// State is the stateful bolt of docs/conformance.md.
package main

import (
	"errors"
	"time"

	shamal "github.com/shamal-stream/shamal/guest-sdk/go"
	"github.com/shamal-stream/shamal/guest-sdk/go/conformance/lifecycle"
)

func init() {
	shamal.Register(shamal.Bolt{
		Streams:  lifecycle.Streams,
		Stateful: true,
		Open:     lifecycle.Open,
		Execute:  execute,
		Tick:     walk,
		Finish:   walk,
		Close:    lifecycle.Log("closed"),
	})
}

func main() {}

func execute(in shamal.Tuple, out *shamal.Output) error {
	state, cell := out.State(), in.String("cell")
	switch op := in.String("op"); op {
	case "get":
		report(out, in, state.Get(cell))
	case "put":
		state.Put(shamal.Raw(cell, in.Field("value").Raw()))
	case "expiring":
		state.PutFor(time.Duration(in.Int("ttl_ms"))*time.Millisecond, shamal.Raw(cell, in.Field("value").Raw()))
	case "delete":
		state.Delete(cell)
	case "count":
		state.Put(shamal.Int(cell, state.Get(cell).Int()+1))
		report(out, in, state.Get(cell))
	case "fail":
		state.Put(shamal.Raw(cell, in.Field("value").Raw()))
		return errors.New(in.String("why"))
	default:
		return shamal.Reject(errors.New("there is no op " + op))
	}
	return nil
}

func walk(out *shamal.Output) error {
	for key := range out.Keys() {
		out.Emit(shamal.Raw("first", key.Field("key").Raw()))
		break
	}
	for key, state := range out.Keys() {
		report(out, key, state.Get("n"))
		state.Delete("n")
	}
	return nil
}

func report(out *shamal.Output, keyed shamal.Tuple, value shamal.Value) {
	key := shamal.Raw("key", keyed.Field("key").Raw())
	if value.Exists() {
		out.Emit(key, shamal.Raw("value", value.Raw()))
	} else {
		out.Emit(key)
	}
}
