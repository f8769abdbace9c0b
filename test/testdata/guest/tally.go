package main

import shamal "github.com/shamal-stream/shamal/guest-sdk/go"

func init() { behaviours["tally"] = tally }

// tally counts each key's tuples in its state, which needs STATE in its environment.
func tally(_ shamal.Tuple, out *shamal.Output) error {
	state := out.State()
	state.Put(shamal.Int("size", state.Get("size").Int()+1))
	return nil
}

func emitTallies(out *shamal.Output) error {
	for key, state := range out.Keys() {
		out.Emit(shamal.Rest(key), shamal.Int("size", state.Get("size").Int()))
	}
	return nil
}
