package engine

import (
	"math"
	"sync"
)

// metrics keeps one task's own figures. A component's are the sum of its tasks'.
type metrics struct {
	names *metricNames

	mu               sync.Mutex
	counters, gauges map[string]float64
}

// metricNames bounds the names that a component's local tasks use between them.
type metricNames struct {
	mu    sync.Mutex
	known map[string]bool
}

const maxMetricNames = 64

func (n *metricNames) admit(name string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.known) < maxMetricNames {
		n.known[name] = true
	}
	return n.known[name]
}

func newMetrics(names *metricNames) *metrics {
	return &metrics{names: names, counters: map[string]float64{}, gauges: map[string]float64{}}
}

func (m *metrics) Add(name string, delta float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.store(m.counters, name, m.counters[name]+delta)
}

func (m *metrics) Set(name string, value float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.store(m.gauges, name, value)
}

// Values stay so far inside float64's range that their sums are finite, as JSON needs.
const maxMetricValue = 1e300

func (m *metrics) store(values map[string]float64, name string, value float64) {
	if _, known := values[name]; math.Abs(value) <= maxMetricValue && (known || m.names.admit(name)) {
		values[name] = value
	}
}

func (m *metrics) addTo(counters, gauges map[string]float64) (_, _ map[string]float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return addValues(counters, m.counters), addValues(gauges, m.gauges)
}

func addValues(sums, values map[string]float64) map[string]float64 {
	if sums == nil && len(values) > 0 {
		sums = map[string]float64{}
	}
	for name, value := range values {
		sums[name] += value
	}
	return sums
}
