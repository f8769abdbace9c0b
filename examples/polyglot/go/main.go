// Go is a bolt that adds one to n, and "go" to the languages that the tuple has been through.
package main

import (
	"errors"
	"math"

	shamal "github.com/shamal-stream/shamal/guest-sdk/go"
)

var hop = shamal.Bolt{
	Fields: []string{"n", "text", "via"},
	Execute: func(in shamal.Tuple, out *shamal.Output) error {
		n := in.Int("n")
		if n == math.MaxInt64 {
			return shamal.Reject(errors.New("n is too large to add one to"))
		}
		var via []shamal.Field
		for language := range in.Field("via").Elements() {
			via = append(via, shamal.String("", language.String()))
		}
		via = append(via, shamal.String("", "go"))
		out.Emit(shamal.Int("n", n+1), shamal.String("text", in.String("text")), shamal.Array("via", via...))
		return nil
	},
}

func init() { shamal.Register(hop) }

func main() {}
