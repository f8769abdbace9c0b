// Count is a bolt that counts words in its own memory, and emits the counts when its input ends.
package main

import (
	"github.com/shamal-stream/shamal/bench/guests/go/span"
	shamal "github.com/shamal-stream/shamal/guest-sdk/go"
)

// Counting through a pointer copies a word only when it is new.
var counts = map[string]*int64{}

func init() {
	shamal.Register(shamal.Bolt{Fields: []string{"word", "count"}, Streams: span.Streams, Execute: count, Finish: finish})
}

func count(in shamal.Tuple, _ *shamal.Output) error {
	span.Touch()
	word := in.View("word")
	if n := counts[string(word)]; n != nil {
		*n++
	} else {
		counts[string(word)] = new(int64(1))
	}
	return nil
}

func finish(out *shamal.Output) error {
	err := span.Finish(out)
	for word, n := range counts {
		out.Emit(shamal.String("word", word), shamal.Int("count", *n))
	}
	return err
}

func main() {}
