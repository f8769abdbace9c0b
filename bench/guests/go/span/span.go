// Package span tells the harness when a bolt had its first tuple, and when its input ended.
package span

import (
	"time"

	shamal "github.com/shamal-stream/shamal/guest-sdk/go"
)

// Streams declares the stream that carries timings.
var Streams = []shamal.Stream{{Name: "span"}}

var first int64

// Touch notes the time of the first call.
func Touch() {
	if first == 0 {
		first = time.Now().UnixNano()
	}
}

// Finish emits the timings, in nanoseconds since 1970, if there was a tuple.
func Finish(out *shamal.Output) error {
	if first != 0 {
		out.Stream("span").Emit(shamal.Int("first", first), shamal.Int("last", time.Now().UnixNano()))
	}
	return nil
}
