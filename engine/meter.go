package engine

import (
	"math/rand/v2"
	"sync"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/measure"
	"github.com/shamal-stream/shamal/internal/tuple"
)

// meter has a task's times. It is written a few times a call, never for a tuple.
type meter struct {
	mu sync.Mutex
	// calls includes blocked, and the part of capped that falls within a call.
	calls, blocked, capped, cappedInCalls stopwatch
	execute, process                      measure.Tally
	inputs                                []int64
	// usage is the instance's, and pastWaits the waiting of those before it.
	usage     component.Usage
	pastWaits time.Duration
	watermark int64
	keys      keySamples
}

// stopwatch counts a stretch that is under way too, so that a task which is stuck does not look idle.
type stopwatch struct {
	total time.Duration
	since time.Time
}

func (s *stopwatch) read(now time.Time) time.Duration {
	if s.since.IsZero() {
		return s.total
	}
	return s.total + now.Sub(s.since)
}

func (m *meter) start(s *stopwatch) time.Time {
	m.mu.Lock()
	defer m.mu.Unlock()
	if s.since.IsZero() {
		s.since = time.Now()
	}
	return s.since
}

func (m *meter) stop(s *stopwatch) {
	if s.since.IsZero() { // Only the task's goroutine writes it.
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	s.total, s.since = s.read(time.Now()), time.Time{}
}

// busy is the time in calls that was the component's own.
func (m *meter) busy(now time.Time) time.Duration {
	return max(0, m.calls.read(now)-m.blocked.read(now)-m.cappedInCalls.read(now))
}

// endCall stops the clock of calls, and notes what the instance, which may be nil, has used.
func (m *meter) endCall(instance any) {
	m.stop(&m.calls)
	if guest, ok := instance.(component.Metered); ok {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.usage = guest.Usage()
	}
}

func (m *meter) instanceEnded() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.usage, m.pastWaits = component.Usage{}, m.pastWaits+m.usage.Waited
}

func (m *meter) setWatermark(watermark int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.watermark = watermark
}

// executed shares out the busy time since before between a call's tuples.
func (m *meter) executed(input, count int, before time.Duration, now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.inputs[input] += int64(count)
	m.execute.Observe((m.busy(now)-before)/time.Duration(count), int64(count))
}

// keySamples has the keys of the latest tuples that were picked, each standing for those around it.
type keySamples struct {
	ring    []keySample
	next    int
	sampled time.Time
	unseen  int
}

type keySample struct {
	key    []byte
	weight int
}

const (
	keptKeySamples  = 128
	keySamplePeriod = 5 * time.Millisecond
	maxSampledKey   = 256
)

// sampleKey picks one tuple of a call, unless it has just done so.
func (m *meter) sampleKey(b *batch, from, to int, fields []string, now time.Time) {
	k := &m.keys
	if k.unseen += to - from; len(fields) == 0 || now.Sub(k.sampled) < keySamplePeriod {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(k.ring) < keptKeySamples {
		k.ring = append(k.ring, keySample{})
	}
	picked, sample := from+rand.IntN(to-from), &k.ring[k.next]
	sample.key, _ = tuple.AppendKey(sample.key[:0], b.data[startOf(b.ends, picked):b.ends[picked]], fields)
	if len(sample.key) > maxSampledKey {
		sample.key = tuple.AppendString(tuple.AppendArrayHeader(nil, 1), preview(sample.key))
	}
	sample.weight, k.unseen, k.sampled, k.next = k.unseen, 0, now, (k.next+1)%keptKeySamples
}

func (k *keySamples) hottest() measure.HotKey {
	const fewest = 8
	weights, total, best := map[string]int{}, 0, ""
	for _, sample := range k.ring {
		key := string(sample.key)
		if weights[key], total = weights[key]+sample.weight, total+sample.weight; weights[key] > weights[best] {
			best = key
		}
	}
	if len(k.ring) < fewest {
		return measure.HotKey{}
	}
	return measure.HotKey{Key: preview([]byte(best)), Share: float64(weights[best]) / float64(total)}
}
