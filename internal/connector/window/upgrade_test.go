package window_test

import (
	"testing"
)

func TestWindowsByTimeWaitForTheirEndAfterAChangeToWindowsByCount(t *testing.T) {
	r := newRig(t, "window", perMinute)
	r.send(0, 1, `{"k":1}`)
	r.restart("window", "{count: 2, aggregate: {n: count}}")
	r.send(0, 70, `{"k":1}`, `{"k":1}`)
	r.advance(10)
	wantSame(r, 1, len(r.flying))
	r.want(r.fire(59), `{"start":"01:10","end":"01:10.001","k":1,"n":2}`)
	r.want(r.fire(60), `{"start":"00:00","end":"01:00","k":1,"n":1}`)
	wantForgotten(r, 0)
}
