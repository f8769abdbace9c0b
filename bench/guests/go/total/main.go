// Total is a bolt that adds up lines that start with their number, and emits the totals when its input ends.
package main

import (
	"github.com/shamal-stream/shamal/bench/guests/go/span"
	shamal "github.com/shamal-stream/shamal/guest-sdk/go"
)

const numberDigits = 10

var tuples, bytes, sum int64

func init() {
	shamal.Register(shamal.Bolt{Fields: []string{"word", "count"}, Streams: span.Streams, Execute: add, Finish: finish})
}

func add(in shamal.Tuple, _ *shamal.Output) error {
	span.Touch()
	line := in.View("line")
	var number int64
	for _, digit := range line[:numberDigits] {
		number = 10*number + int64(digit-'0')
	}
	tuples, bytes, sum = tuples+1, bytes+int64(len(line)), sum+number
	return nil
}

func finish(out *shamal.Output) error {
	out.Emit(shamal.String("word", "tuples"), shamal.Int("count", tuples))
	out.Emit(shamal.String("word", "bytes"), shamal.Int("count", bytes))
	out.Emit(shamal.String("word", "sum"), shamal.Int("count", sum))
	return span.Finish(out)
}

func main() {}
