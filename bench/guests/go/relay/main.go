// Relay is a bolt that emits each tuple as it came.
package main

import (
	"github.com/shamal-stream/shamal/bench/guests/go/span"
	shamal "github.com/shamal-stream/shamal/guest-sdk/go"
)

func init() {
	shamal.Register(shamal.Bolt{
		Streams: append([]shamal.Stream{{Name: "default"}}, span.Streams...),
		Execute: func(in shamal.Tuple, out *shamal.Output) error {
			span.Touch()
			out.Emit(shamal.Rest(in))
			return nil
		},
		Finish: span.Finish,
	})
}

func main() {}
