package shamal

import (
	"errors"
	"strconv"

	"github.com/shamal-stream/shamal/guest-sdk/go/internal/abi"
)

// Response is a server's answer, of any status. It is safe to keep.
type Response struct {
	Status  int
	Body    []byte
	headers Value
}

// Header returns a header's values joined by ", ", or "". The name may be in any case.
func (r *Response) Header(name string) string {
	if name = lower(name); r.headers.Exists() && r.headers.Has(name) {
		return r.headers.Field(name).String()
	}
	return ""
}

// Text returns the body as a string.
func (r *Response) Text() string { return string(r.Body) }

// Err is nil for a status of 2xx, [Unavailable] for 408, 429 and 5xx, and [Reject] for any other.
func (r *Response) Err() error {
	if r.Status/100 == 2 {
		return nil
	}
	err := errors.New("the server answered with status " + strconv.Itoa(r.Status))
	if r.Status == 408 || r.Status == 429 || r.Status/100 == 5 {
		return Unavailable(err)
	}
	return Reject(err)
}

// Fetch sends a request and waits for it. An error means that there is no response,
// and is marked as [Reject] or [Unavailable], so Execute can return it as it is.
func (t *Task) Fetch(request *Request) (*Response, error) { return t.Send(request).Wait() }

// Send starts a request and returns at once. Each must be waited for or
// cancelled, in this call or a later one: a task that has 256 open is stopped by the next.
func (t *Task) Send(request *Request) *Pending {
	if request == nil || request.network == nil {
		panic("a request is made by shamal.Get, shamal.Post or shamal.NewRequest")
	}
	network := request.network(t)
	return &Pending{task: t, network: network, handle: network.Send(request.encode())}
}

// Pending is a request that has been sent.
type Pending struct {
	task    *Task
	network abi.Network
	// handle is 0 once the outcome is here.
	handle   int32
	response *Response
	err      error
}

// Wait returns the outcome, as [Task.Fetch] does, and the same again if it is
// called again. The time that it takes is not charged to `limits.timeout`.
func (p *Pending) Wait() (*Response, error) {
	if p.handle == 0 {
		return p.response, p.err
	}
	// Earlier tuples need not wait too, but this one's emits must stay where a failure can discard them.
	if out := &p.task.out; p.task.current == 0 || len(out.buf) == out.kept {
		out.flush()
	}
	data := make([]byte, p.network.Wait(p.handle))
	p.network.Take(p.handle, data)
	p.handle = 0
	if result := standalone(data, "response "); result.Has("error") {
		p.err = withCause(byte(result.Int("cause")), errors.New(result.String("error")))
	} else {
		p.response = &Response{Status: int(result.Int("status")), Body: result.View("body"), headers: result.Field("headers")}
	}
	return p.response, p.err
}

// Cancel gives up on the request. After Wait it does nothing, so it can be deferred.
func (p *Pending) Cancel() {
	if p.handle != 0 {
		p.network.Take(p.handle, nil)
		p.handle, p.err = 0, errors.New("the request was cancelled")
	}
}
