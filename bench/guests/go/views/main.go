// Views is a bolt that emits the page of each event that is a view.
package main

import (
	"github.com/shamal-stream/shamal/bench/guests/go/span"
	shamal "github.com/shamal-stream/shamal/guest-sdk/go"
)

func init() {
	shamal.Register(shamal.Bolt{
		Fields:  []string{"page"},
		Streams: span.Streams,
		Execute: func(in shamal.Tuple, out *shamal.Output) error {
			span.Touch()
			if string(in.View("kind")) == "view" {
				out.Emit(shamal.Text("page", in.View("page")))
			}
			return nil
		},
		Finish: span.Finish,
	})
}

func main() {}
