// Tally is a bolt that counts each key's tuples in keyed state, and emits the counts when its input ends.
package main

import shamal "github.com/shamal-stream/shamal/guest-sdk/go"

func init() {
	shamal.Register(shamal.Bolt{
		Stateful: true,
		Execute: func(_ shamal.Tuple, out *shamal.Output) error {
			state := out.State()
			state.Put(shamal.Int("count", state.Get("count").Int()+1))
			return nil
		},
		Finish: func(out *shamal.Output) error {
			for key, state := range out.Keys() {
				out.Emit(shamal.Rest(key), shamal.Int("count", state.Get("count").Int()))
			}
			return nil
		},
	})
}

func main() {}
