// Split is a bolt that emits each word of a line.
package main

import (
	"bytes"

	shamal "github.com/shamal-stream/shamal/guest-sdk/go"
)

var split = shamal.Bolt{
	Fields: []string{"word"},
	Execute: func(in shamal.Tuple, out *shamal.Output) error {
		for word := range bytes.FieldsSeq(in.View("line")) {
			out.Emit(shamal.Text("word", word))
		}
		return nil
	},
}

func init() { shamal.Register(split) }

func main() {}
