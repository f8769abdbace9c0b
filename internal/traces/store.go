// Package traces remembers what a topology's workers traced on one machine, and
// joins what any number of machines remember into messages and their trees. It
// trusts no event, and does not know how a question reaches a machine.
package traces

import (
	"container/list"
	"slices"
	"sync"

	"github.com/shamal-stream/shamal/internal/measure"
)

// A shelf has a budget of its own, so that a flood on one evicts nothing from another.
type shelf int

const (
	healthy shelf = iota
	// failedOnly has messages that failed and were never sampled.
	failedOnly
	// troubled has sampled messages that failed, and their trees.
	troubled
	shelves
)

// A quiet topology takes long to fill these, and its supervisor grows by twice as much meanwhile.
var budgets = [shelves]int{healthy: 1024 << 10, failedOnly: 384 << 10, troubled: 1152 << 10}

const (
	// Of a message with more than maxAttempts flights, the first and the latest are kept.
	maxAttempts = 16
	maxTreeHops = 256
	// A tree of larger hops has fewer, or it would outgrow its shelf and be forgotten.
	usualHop = 2 << 10
)

type kind int

const (
	ofMessage kind = iota
	ofTree
	kinds
)

// key names a message by its id, or a tree by its root.
type key struct {
	kind kind
	id   measure.ID
}

// An entry is a message, with failures and flights, or a tree, with hops.
type entry struct {
	key
	message measure.Packed[measure.Events]
	hops    []measure.Packed[measure.Hop]
	shelf   shelf
	place   *list.Element
	size    int
}

const (
	// entryOverhead is an entry with its places in the map and on a shelf.
	entryOverhead = 192
	// hopOverhead is a place among a tree's hops, with the spare capacity.
	hopOverhead = 32
)

// Store is the traces of one topology on one machine, in about 3 MiB at most.
// Its zero value is empty, and any goroutine may call its methods.
type Store struct {
	mu sync.Mutex
	// Go 1.26 reuses the slots of deleted integers. With a struct for a key, a map of steady length keeps doubling.
	entries [kinds]map[measure.ID]*entry
	// Each shelf's entries are in the order of their last change.
	order [shelves]list.List
	used  [shelves]int
}

// NewStore returns an empty Store.
func NewStore() *Store { return &Store{} }

// Add keeps a copy of the events, and forgets the oldest to make room.
func (s *Store) Add(events measure.Events) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range events.Flights {
		s.addFlight(boundedFlight(f))
	}
	for _, f := range events.Failures {
		s.addFailure(boundedFailure(f))
	}
	for _, hop := range events.Hops {
		s.addHop(boundedHop(hop))
	}
}

func (s *Store) addFlight(f measure.Flight) {
	e := s.entry(key{ofMessage, f.Message})
	message := e.message.Unpack()
	message.Flights = withAttempt(message.Flights, f, func(other measure.Flight) bool { return other.Root == f.Root })
	s.fileMessage(e, message)
}

func (s *Store) addFailure(f measure.Failure) {
	e := s.entry(key{ofMessage, f.Message})
	message := e.message.Unpack()
	message.Failures = withAttempt(message.Failures, f, func(other measure.Failure) bool { return other.Root == f.Root })
	s.fileMessage(e, message)
}

func withAttempt[T any](attempts []T, next T, same func(T) bool) []T {
	if attempts = slices.DeleteFunc(attempts, same); len(attempts) == maxAttempts {
		attempts = slices.Delete(attempts, 1, 2)
	}
	return append(attempts, next)
}

func (s *Store) fileMessage(e *entry, message measure.Events) {
	on := healthy
	if hasFailed(message) {
		if on = failedOnly; len(rootsOf(message.Flights)) > 0 {
			on = troubled
		}
	}
	e.message = measure.Pack(message)
	s.file(e, on, len(e.message))
	if on == troubled {
		for _, root := range rootsOf(message.Flights) {
			s.keepTree(root)
		}
	}
}

// rootsOf has the roots of the flights that have trees.
func rootsOf(flights []measure.Flight) (roots []measure.ID) {
	for _, f := range flights {
		if !f.Unsampled {
			roots = append(roots, f.Root)
		}
	}
	return roots
}

// keepTree also serves the hops that are yet to come.
func (s *Store) keepTree(root measure.ID) {
	tree := s.entry(key{ofTree, root})
	s.file(tree, troubled, tree.size)
}

func (s *Store) addHop(hop measure.Hop) {
	tree := s.entry(key{ofTree, hop.Root})
	on, size := tree.shelf, tree.size
	// In a large tree, there is still room for the hops that explain a failure.
	room := maxTreeHops - maxTreeHops/8
	if hop.Outcome != measure.Acked {
		on, room = troubled, maxTreeHops
	}
	if packed := measure.Pack(hop); len(tree.hops) < room && size+len(packed) <= room*usualHop {
		tree.hops = append(tree.hops, packed)
		size += hopOverhead + len(packed)
	}
	s.file(tree, on, size)
}

// entry returns one that may be new, and so must be filed.
func (s *Store) entry(k key) *entry {
	if e := s.entries[k.kind][k.id]; e != nil {
		return e
	}
	return &entry{key: k}
}

// file makes an entry the latest of a shelf.
func (s *Store) file(e *entry, on shelf, size int) {
	if e.place != nil {
		s.remove(e)
	}
	if s.entries[e.kind] == nil {
		s.entries[e.kind] = map[measure.ID]*entry{}
	}
	s.entries[e.kind][e.id] = e
	e.shelf, e.size, e.place = on, size, s.order[on].PushBack(e)
	for s.used[on] += entryOverhead + size; s.used[on] > budgets[on]; {
		s.remove(s.order[on].Front().Value.(*entry))
	}
}

func (s *Store) remove(e *entry) {
	delete(s.entries[e.kind], e.id)
	s.order[e.shelf].Remove(e.place)
	s.used[e.shelf] -= entryOverhead + e.size
}

// hasFailed counts a replay too, since the record of a failure may be missing.
func hasFailed(message measure.Events) bool {
	return len(message.Failures) > 0 ||
		slices.ContainsFunc(message.Flights, func(f measure.Flight) bool { return f.Outcome != measure.Acked || f.Number > 1 })
}
