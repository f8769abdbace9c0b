// Humans drops the clicks of crawlers.
package main

import (
	"strings"

	shamal "github.com/shamal-stream/shamal/guest-sdk/go"
)

func keepHumans(in shamal.Tuple, out *shamal.Output) error {
	if !strings.Contains(strings.ToLower(in.String("agent")), "bot") {
		out.Emit(shamal.Rest(in))
	}
	return nil
}

func init() { shamal.Register(shamal.Bolt{Execute: keepHumans}) }

func main() {}
