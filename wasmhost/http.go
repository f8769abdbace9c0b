package wasmhost

import (
	"context"
	"net/http"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/tuple"
	"github.com/shamal-stream/shamal/wasmhost/internal/outbound"
)

// maxFreeWait is how long a guest may be in http_wait, without progress, before it is charged.
const maxFreeWait = 2 * time.Minute

type transportKey struct{}

// Reroute gives the instances that are opened with the returned context a
// transport in place of Config.Transport, for tests.
func Reroute(ctx context.Context, transport http.RoundTripper) context.Context {
	return context.WithValue(ctx, transportKey{}, transport)
}

func (in *instance) importHTTPSend(stack []uint64) {
	in.Check()
	if in.describing {
		stop(violation("it sent a request in describe; wait for open"))
	}
	request := in.span("http_send", stack[0], stack[1])
	if err := tuple.Check(request); err != nil {
		stop(violation("its request is not a msgpack map: %v", err))
	}
	if in.requests == nil {
		transport, ok := in.lifetime.Value(transportKey{}).(http.RoundTripper)
		if !ok {
			transport = in.definition.module.host.config.Transport
		}
		in.requests = outbound.NewTable(in.lifetime, transport)
	}
	handle, err := in.requests.Send(request)
	if err != nil {
		stop(violation("%v", err))
	}
	stack[0] = uint64(handle)
}

func (in *instance) exchange(function string, handle uint64) (e *outbound.Exchange) {
	if in.requests != nil {
		e = in.requests.Find(int32(handle))
	}
	if e == nil {
		stop(violation("it passed %s the handle %d, which it does not have", function, int32(handle)))
	}
	return e
}

func (in *instance) importHTTPWait(stack []uint64) {
	in.Check()
	e := in.exchange("http_wait", stack[0])
	if e.Result() == nil {
		if in.abi != nil {
			in.abi.flushBefore(maxFreeWait)
		}
		for e.Result() == nil {
			in.await(e.Await())
		}
		in.waited.Longest = max(in.waited.Longest, e.Took())
	}
	stack[0] = uint64(len(e.Result()))
}

// await returns when done is closed, unless the guest is cancelled or runs out of time first.
func (in *instance) await(done <-chan struct{}) {
	free := max(0, maxFreeWait-in.watch.waited)
	timer := time.NewTimer(free + in.watch.remaining())
	defer timer.Stop()
	began := in.watch.mark()
	select {
	case <-done:
	case <-timer.C:
	case <-in.lifetime.Done():
	}
	took := time.Since(began)
	in.watch.excuse(began, max(0, took-free))
	in.watch.waited += took
	in.waited.Total += took
	in.idled += took
	in.Check()
}

func (in *instance) importHTTPTake(stack []uint64) {
	in.Check()
	e := in.exchange("http_take", stack[0])
	if size := uint32(stack[2]); size > 0 {
		result := e.Result()
		if int(size) != len(result) {
			stop(violation("it asked http_take for %d bytes, which is not the size that http_wait gives", size))
		}
		copy(in.span("http_take", stack[1], stack[2]), result)
	}
	in.requests.Free(int32(stack[0]))
}

// Waited implements component.Waiter.
func (in *instance) Waited() component.Wait { return in.waited }
