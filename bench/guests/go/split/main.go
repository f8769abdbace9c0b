// Split is a bolt that emits each word of a line.
package main

import (
	"github.com/shamal-stream/shamal/bench/guests/go/span"
	shamal "github.com/shamal-stream/shamal/guest-sdk/go"
)

func init() {
	shamal.Register(shamal.Bolt{Fields: []string{"word"}, Streams: span.Streams, Execute: split, Finish: span.Finish})
}

// split is the same scan as the peers'.
func split(in shamal.Tuple, out *shamal.Output) error {
	span.Touch()
	line, start := in.View("line"), 0
	for i := 0; i <= len(line); i++ {
		if i == len(line) || line[i] <= ' ' {
			if i > start {
				out.Emit(shamal.Text("word", line[start:i]))
			}
			start = i + 1
		}
	}
	return nil
}

func main() {}
