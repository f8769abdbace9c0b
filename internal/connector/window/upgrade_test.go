package window_test

import (
	"testing"

	"github.com/shamal-stream/shamal/internal/component"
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

// A worker that is draining gives no room.
func TestADrainDoesNotRepeatTheResultThatTookTheLastRoom(t *testing.T) {
	for uses, config := range map[string]string{"window": perMinute, "join": "{size: 1m}"} {
		t.Run(uses, func(t *testing.T) {
			r := newRig(t, uses, config)
			r.send(0, 1, `{"k":1}`)
			r.send(1, 1, `{"k":1}`)
			r.watermark = 60_000
			r.advance(1)
			r.settle(0)
			r.advance(0)
			r.restart(uses, config)
			r.want(r.fire(component.EndOfTime))
		})
	}
}
