// Enrich adds each click's page, which is its address without the query or a closing slash.
package main

import (
	"cmp"
	"net/url"
	"strings"

	shamal "github.com/shamal-stream/shamal/guest-sdk/go"
)

func enrich(in shamal.Tuple, out *shamal.Output) error {
	address, err := url.Parse(in.String("url"))
	if err != nil {
		return shamal.Reject(err)
	}
	page := cmp.Or(strings.TrimSuffix(address.EscapedPath(), "/"), "/")
	out.Emit(shamal.Rest(in), shamal.String("page", page))
	return nil
}

func init() { shamal.Register(shamal.Bolt{Execute: enrich}) }

func main() {}
