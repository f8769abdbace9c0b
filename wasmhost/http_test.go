package wasmhost_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/wasmhost"
)

const latency = 50 * time.Second

// slowServer answers after latency, on the fake clock.
type slowServer struct{ cancelled atomic.Int64 }

func (s *slowServer) RoundTrip(r *http.Request) (*http.Response, error) {
	select {
	case <-time.After(latency):
		return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
	case <-r.Context().Done():
		s.cancelled.Add(1)
		return nil, r.Context().Err()
	}
}

type fetching struct {
	*engine
	slowServer
	component.Bolt
	cancel context.CancelFunc
}

func withSlowServer(t *testing.T, test func(*testing.T, *fetching)) {
	options := args("bolt")
	options.Timeout = 5 * time.Second
	definition := define(t, must(reactor())(t), component.KindBolt, options)
	synctest.Test(t, func(t *testing.T) {
		f := &fetching{engine: newEngine()}
		ctx, cancel := context.WithCancel(wasmhost.Reroute(t.Context(), &f.slowServer))
		defer cancel()
		f.Bolt, f.cancel = must(definition.OpenBolt(ctx, f.task))(t), cancel
		defer f.Close()
		test(t, f)
	})
}

func (f *fetching) do(list ...string) error {
	return f.Execute(orders(component.ID(len(f.settled)+1), list...), f.engine)
}

func TestWaitingForHTTPIsNotChargedAndIsReported(t *testing.T) {
	withSlowServer(t, func(t *testing.T, f *fetching) {
		succeeds(t, f.do("send"))
		succeeds(t, f.do("wait", "send", "wait", "send", "wait", "send", "wait"))
		equal(t, len(f.said), 4)
		equal(t, f.Bolt.(component.Waiter).Waited(), component.Wait{Total: 4 * latency, Longest: latency})
		succeeds(t, f.do("source"))
		equal(t, f.Bolt.(component.Waiter).Waited(), component.Wait{})
	})
}

func TestWaitingWithoutProgressEnds(t *testing.T) {
	withSlowServer(t, func(t *testing.T, f *fetching) {
		began := time.Now()
		fails(t, f.do("fetch for ever"), "limits.timeout", "2m0s of waiting for HTTP")
		equal(t, time.Since(began), 2*time.Minute+5*time.Second)
	})
}

func TestRequestsEndWithTheirInstance(t *testing.T) {
	withSlowServer(t, func(t *testing.T, f *fetching) {
		succeeds(t, f.do("send", "send", "send", "cancel"))
		equal(t, f.cancelled.Load(), 1)
		succeeds(t, f.Close())
		equal(t, f.cancelled.Load(), 3)
	})
	withSlowServer(t, func(t *testing.T, f *fetching) {
		began := time.Now()
		time.AfterFunc(time.Second, f.cancel)
		equal(t, errors.Is(f.do("send", "wait"), context.Canceled), true)
		equal(t, time.Since(began), time.Second)
	})
}

func TestMisusingHTTPBreaksTheABI(t *testing.T) {
	for _, c := range []struct {
		orders []string
		want   string
	}{
		{[]string{"wait"}, "http_wait the handle 0"},
		{[]string{"send", "cancel", "cancel"}, "http_take the handle 1"},
		{[]string{"send", "take more"}, "not the size that http_wait gives"},
		{[]string{"send", "take early"}, "not the size that http_wait gives"},
		{[]string{"send text"}, "not a msgpack map"},
		{slices.Repeat([]string{"send"}, 257), "256 requests"},
	} {
		withSlowServer(t, func(t *testing.T, f *fetching) { fails(t, f.do(c.orders...), "broke the ABI", c.want) })
	}
	options := args("bolt")
	options.Env = map[string]string{"SEND_AT_START": "1"}
	_, err := must(reactor())(t).Define(t.Context(), options)
	fails(t, err, "a request in describe")
}
