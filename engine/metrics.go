package engine

import (
	"math"
	"sync"
)

// metrics keeps one task's own figures. A component's are the sum of its tasks'.
type metrics struct {
	names *metricNames

	mu     sync.Mutex
	values map[string]float64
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

func (m *metrics) Add(name string, delta float64) { m.update(name, 1, delta) }
func (m *metrics) Set(name string, value float64) { m.update(name, 0, value) }

// Values stay so far inside float64's range that their sums are finite, as JSON needs.
const maxMetricValue = 1e300

func (m *metrics) update(name string, kept, added float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	old, known := m.values[name]
	if value := old*kept + added; math.Abs(value) <= maxMetricValue && (known || m.names.admit(name)) {
		m.values[name] = value
	}
}

func (m *metrics) addTo(sums map[string]float64) map[string]float64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	if sums == nil && len(m.values) > 0 {
		sums = map[string]float64{}
	}
	for name, value := range m.values {
		sums[name] += value
	}
	return sums
}
