package main

import shamal "github.com/shamal-stream/shamal/guest-sdk/go"

var seen int64

func init() { behaviours["count"] = count }

// count numbers its inputs from 0, so a new instance shows as numbers that repeat.
func count(_ shamal.Tuple, out *shamal.Output) error {
	out.Emit(shamal.Int("n", seen))
	seen++
	return nil
}
