// Total is acme's transform: it works out what each order comes to.
package main

import shamal "github.com/shamal-stream/shamal/guest-sdk/go"

func total(in shamal.Tuple, out *shamal.Output) error {
	out.Emit(shamal.Int("order", in.Int("order")), shamal.Int("total", in.Int("cents")*in.Int("quantity")))
	return nil
}

func init() { shamal.Register(shamal.Bolt{Execute: total}) }

func main() {}
