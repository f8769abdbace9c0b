// Lookup adds each order's customer name, from an HTTP API.
package main

import shamal "github.com/shamal-stream/shamal/guest-sdk/go"

var api, authorization string

var lookup = shamal.Bolt{
	Open: func(task *shamal.Task) error {
		api, authorization = task.Config().String("api"), "Bearer "+task.Config().String("token")
		return nil
	},
	// Request runs for many tuples ahead of Execute, so their requests overlap.
	Request: func(in shamal.Tuple) (*shamal.Request, error) {
		return shamal.Get(api+"/name?user="+shamal.Escape(in.String("user"))).Header("Authorization", authorization), nil
	},
	Execute: func(in shamal.Tuple, out *shamal.Output) error {
		response, err := out.Response()
		if err != nil {
			return err // Unavailable, while the API cannot be reached.
		}
		if response.Status == 401 {
			return shamal.Unavailable(response.Err()) // A bad token is not the order's fault.
		}
		if err := response.Err(); err != nil {
			return err // Unavailable for a 503, and a dead letter for a 404.
		}
		out.Emit(shamal.Rest(in), shamal.String("name", response.Text()))
		return nil
	},
}

func init() { shamal.Register(lookup) }

func main() {}
