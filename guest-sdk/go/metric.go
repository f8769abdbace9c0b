package shamal

import (
	"math"
	"strings"

	"github.com/shamal-stream/shamal/guest-sdk/go/internal/abi"
)

// metric gathers a call's updates, so that counting costs no record per tuple.
type metric struct {
	name    string
	flag    byte
	changed bool
	value   float64
}

// Count adds delta to a counter. A name matches [a-z][a-z0-9_]{0,63}; a
// component keeps 64 metrics and drops further names.
func (t *Task) Count(name string, delta float64) {
	if m := t.metric(name, abi.Counter); m != nil {
		m.value, m.changed = m.value+delta, true
	}
}

// Gauge sets a gauge. Names are as for [Task.Count].
func (t *Task) Gauge(name string, value float64) {
	if m := t.metric(name, abi.Gauge); m != nil {
		m.value, m.changed = value, true
	}
}

func (t *Task) metric(name string, flag byte) *metric {
	for i := range t.metrics {
		if m := &t.metrics[i]; m.name == name && m.flag == flag {
			return m
		}
	}
	if !isMetricName(name) {
		panic("metric name " + quote(name) + " does not match [a-z][a-z0-9_]{0,63}")
	}
	if len(t.metrics) == abi.MaxMetrics {
		return nil
	}
	t.metrics = append(t.metrics, metric{name: strings.Clone(name), flag: flag})
	return &t.metrics[len(t.metrics)-1]
}

func isMetricName(name string) bool {
	for i, c := range []byte(name) {
		letter, later := 'a' <= c && c <= 'z', '0' <= c && c <= '9' || c == '_'
		if !letter && (i == 0 || !later) {
			return false
		}
	}
	return 1 <= len(name) && len(name) <= 64
}

func (t *Task) writeMetrics() {
	for i := range t.metrics {
		if m := &t.metrics[i]; m.changed {
			b := abi.AppendUint64(t.out.begin(abi.OpMetric, m.flag, 0), math.Float64bits(m.value))
			t.out.end(append(b, m.name...))
			m.value, m.changed = 0, false
		}
	}
}
