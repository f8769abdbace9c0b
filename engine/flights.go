package engine

import (
	"math/rand/v2"
	"sync/atomic"
)

// flights is one goroutine's way to send a source's messages off, each under a fresh root id.
type flights struct {
	source  *source
	emitter *emitter
	owner   uint64
	sampler sampler
	// next starts at random, so that acks meant for a dead process match nothing.
	next uint64
	// The roots from firstUnsent up to endUnsent are in the ledger while their
	// tuples wait for credit, if sending is set. The shard's lock guards the two.
	firstUnsent, endUnsent uint64
	sending                atomic.Bool
}

func newFlights(s *source, e *emitter) *flights {
	f := &flights{source: s, emitter: e, owner: uint64(s.node.firstTask+s.index) << sequenceBits, next: rand.Uint64(), sampler: newSampler(s.worker.topology.TraceRate)}
	f.endUnsent = f.next
	s.shard.mu.Lock()
	s.launches = append(s.launches, f)
	s.shard.mu.Unlock()
	return f
}

func (f *flights) root(sequence uint64) uint64 { return f.owner | sequence&sequenceMask }

// stage readies a flight. source.launch must follow, before send.
func (f *flights) stage(m *message, to []*outbox) {
	m.root = f.root(f.next)
	f.next++
	traced := !f.sampler.spent && f.sampler.pick()
	if f.emitter.stamp = m.stamp; traced {
		m.root |= tracedBit
	}
	if m.edges = f.emitter.stageInTree(to, m.tuple(), m.root); traced {
		f.source.beginFlight(m, to)
	}
}

// launched is called under the shard's lock, once the staged flights are in the ledger.
func (f *flights) launched() {
	f.firstUnsent, f.endUnsent = f.endUnsent, f.next
	f.sending.Store(true)
	f.sampler.spent = false
}

func (f *flights) send() error {
	err := f.emitter.flush()
	f.sending.Store(false)
	return err
}

func (f *flights) eachUnsent(visit func(root uint64)) {
	if f.sending.Load() {
		for sequence := f.firstUnsent; sequence != f.endUnsent; sequence++ {
			visit(f.root(sequence))
			visit(f.root(sequence) | tracedBit)
		}
	}
}
