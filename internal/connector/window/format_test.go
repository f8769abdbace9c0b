package window_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/shamal-stream/shamal/internal/component"
)

// Each file has what version 1 stored for a tuple at 1 s, {"k":"a","v":1.5}, as keys and values in hexadecimal.
// They must never be rewritten.
func TestWindowsOfFormat1TakeMoreTuplesAndFire(t *testing.T) {
	const totals = ", aggregate: {sum: sum(v), all: collect}}"
	const both = `,"k":"a","sum":3.5,"all":[{"k":"a","v":1.5},{"k":"a","v":2}]}`
	for name, c := range map[string]struct{ uses, config, want string }{
		"time":    {"window", "{size: 1m" + totals, `{"start":"00:00","end":"01:00"` + both},
		"session": {"window", "{gap: 5s" + totals, `{"start":"00:01","end":"00:07"` + both},
		"count":   {"window", "{count: 2" + totals, `{"start":"00:01","end":"00:02.001"` + both},
		"join":    {"join", "{size: 1m}", `{"start":"00:00","end":"01:00","k":"a","v":1.5,"right_v":2}`},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, c.uses, c.config)
			stored, err := os.ReadFile("testdata/format1-" + name + ".txt")
			r.must(err)
			for line := range strings.Lines(string(stored)) {
				var key, value []byte
				_, err := fmt.Sscanf(line, "%x %x", &key, &value)
				r.must(err)
				r.must(r.state.Put(key, value, 0))
			}
			r.must(r.state.Commit())
			r.send(1, 2, `{"k":"a","v":2}`)
			r.want(r.fire(60), c.want)
			wantForgotten(r, 0)
		})
	}
}

func TestWindowsOfALaterFormatStopTheTopology(t *testing.T) {
	r := newRig(t, "window", perMinute)
	r.send(0, 1, `{"k":1}`)
	for key, value := range r.entries() {
		r.must(r.state.Put([]byte(key), []byte("\x02"+value[1:]), 0))
	}
	if _, err := r.bolt.Advance(&component.Moment{Watermark: end, Room: 1}, r); !component.IsFatal(err) {
		t.Errorf("got %v", err)
	}
}
