// HTTP is the bolt of docs/conformance.md that sends requests.
package main

import (
	"time"

	shamal "github.com/shamal-stream/shamal/guest-sdk/go"
	"github.com/shamal-stream/shamal/guest-sdk/go/conformance/lifecycle"
)

func init() {
	shamal.Register(shamal.Bolt{
		Streams: lifecycle.Streams, Open: lifecycle.Open, Close: lifecycle.Log("closed"),
		Request: request, Execute: execute,
	})
}

func main() {}

func requestOf(in shamal.Tuple) *shamal.Request {
	return shamal.NewRequest(in.String("method"), in.String("url")+shamal.Escape(in.String("text"))).
		Header("X-Note", in.String("note")).Body(in.View("body")).Timeout(time.Duration(in.Int("timeout_ms")) * time.Millisecond)
}

func request(in shamal.Tuple) (*shamal.Request, error) {
	switch in.String("op") {
	case "ahead", "ignore":
		return requestOf(in), nil
	case "refuse":
		return nil, lifecycle.Failure("reject", "refused")
	}
	return nil, nil
}

func execute(in shamal.Tuple, out *shamal.Output) (err error) {
	var response *shamal.Response
	switch in.String("op") {
	case "ahead":
		response, err = out.Response()
	case "fetch":
		response, err = out.Fetch(requestOf(in))
	case "pair":
		first, second := out.Send(requestOf(in)), out.Send(requestOf(in))
		response, err = first.Wait()
		second.Cancel()
	default:
		return nil
	}
	if err != nil {
		return err
	}
	out.Emit(shamal.Int("status", response.Status), shamal.String("reply", response.Header("X-Reply")), shamal.Bytes("body", response.Body))
	return response.Err()
}
