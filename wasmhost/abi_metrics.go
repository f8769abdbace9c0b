package wasmhost

import (
	"fmt"
	"math"
	"regexp"
	"sync"

	"github.com/shamal-stream/shamal/wasmhost/internal/guestlog"
)

const maxMetrics = 64

var metricName = regexp.MustCompile(`^[a-z][a-z0-9_]{0,63}$`)

// metricNames is the names that a component has used, over all its instances.
type metricNames struct {
	mu    sync.Mutex
	names map[string]bool
}

func (m *metricNames) admit(name string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.names == nil {
		m.names = map[string]bool{}
	}
	if len(m.names) < maxMetrics {
		m.names[name] = true
	}
	return m.names[name]
}

// instanceMetrics spares a known name the lock and an allocation.
type instanceMetrics struct {
	names  map[string]string
	warned bool
}

func (g *abiGuest) metric(r record) {
	value, gauge := math.Float64frombits(le.Uint64(r.body)), r.flag == 1
	name, ok := g.metrics.names[string(r.body[8:])]
	if !ok {
		name, ok = g.admitMetric(r.body[8:])
	}
	switch {
	case !ok || g.task.Metrics == nil:
	case math.IsNaN(value) || math.IsInf(value, 0) || value < 0 && !gauge:
		g.dropMetric(r.body[8:], "a value must be finite, and a counter cannot fall")
	case gauge:
		g.task.Metrics.Set(name, value)
	default:
		g.task.Metrics.Add(name, value)
	}
}

func (g *abiGuest) admitMetric(text []byte) (string, bool) {
	if !metricName.Match(text) {
		g.dropMetric(text, "a name must match [a-z][a-z0-9_]{0,63}")
		return "", false
	}
	name := string(text)
	if !g.definition.metrics.admit(name) {
		g.dropMetric(text, fmt.Sprintf("a component keeps %d names", maxMetrics))
		return "", false
	}
	if g.metrics.names == nil {
		g.metrics.names = map[string]string{}
	}
	g.metrics.names[name] = name
	return name, true
}

// dropMetric warns once: a bad metric is not worth failing tuples for.
func (g *abiGuest) dropMetric(name []byte, why string) {
	if !g.metrics.warned {
		g.metrics.warned = true
		g.task.Log.Warn(`the metric "` + guestlog.Printable(name, maxShownSize) + `" is dropped: ` + why)
	}
}
