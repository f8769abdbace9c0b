package shamaltest

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/shamal-stream/shamal/guest-sdk/go/internal/abi"
)

// store is a task's keyed state.
type store struct {
	declared bool
	groupBy  []string
	// keys has each key's cells, by the key's msgpack.
	keys map[string]map[string]cell
	now  time.Duration

	// batch is the guest's copy of an execute call's payload, and batchKeys has the key of each of its tuples.
	batch     []byte
	batchKeys []string
	// walked is the current key of a walk, and ahead has the keys after it.
	walked string
	ahead  []string
	// before has the cells of the key of tuple `user` as that tuple found them.
	user    uint64
	userKey string
	before  map[string]cell
}

type cell struct {
	value []byte
	// expires is 0 for never.
	expires time.Duration
}

// State returns the cells of the key that a tuple has, by name.
func (t *Task) State(key Tuple) (Tuple, error) {
	s := &t.host.state
	encoded, err := s.keyOf(key)
	if err != nil {
		return nil, err
	}
	cells := Tuple{}
	for name, c := range s.keys[encoded] {
		cells[name] = decode(c.value)
	}
	return cells, nil
}

// SetState replaces the cells of the key that a tuple has.
func (t *Task) SetState(key, cells Tuple) error {
	s := &t.host.state
	encoded, err := s.keyOf(key)
	if err != nil {
		return err
	}
	seeded := map[string]cell{}
	for name, value := range cells {
		b, err := appendValue(nil, value)
		if err != nil {
			return fmt.Errorf("cell %q: %w", name, err)
		}
		seeded[name] = cell{value: b}
	}
	s.keys[encoded], s.user = seeded, 0
	return nil
}

// Advance moves the clock by which cells expire. Nothing else moves it.
func (t *Task) Advance(d time.Duration) {
	s := &t.host.state
	s.now += d
	for _, cells := range s.keys {
		maps.DeleteFunc(cells, s.expired)
	}
	maps.DeleteFunc(s.before, s.expired)
}

func (s *store) expired(_ string, c cell) bool { return c.expires != 0 && c.expires <= s.now }

func (s *store) keyOf(tuple Tuple) (string, error) {
	if !s.declared {
		return "", errors.New("the component is not Stateful")
	}
	key := Tuple{}
	for _, field := range s.groupBy {
		value, ok := tuple[field]
		if !ok {
			return "", fmt.Errorf("field %q of Options.GroupBy is missing", field)
		}
		// As in a grouping, 5.0 is the key 5.
		if f, ok := value.(float64); ok && f == math.Trunc(f) && math.Abs(f) < 1<<63 {
			value = int64(f)
		}
		key[field] = value
	}
	encoded, err := appendValue(nil, key)
	return string(encoded), err
}

// undo takes back a tuple's writes, unless state has been used since.
func (s *store) undo(id uint64) {
	if id == s.user {
		s.keys[s.userKey], s.user = s.before, 0
	}
}

// cells returns those of the current key.
func (h *host) cells() map[string]cell {
	s := &h.state
	key := s.walked
	if h.call == abi.Execute {
		position := abi.Uint32(s.batch[abi.BatchPosition:])
		key = s.batchKeys[position]
		if id := h.batchFirst + uint64(position); id != s.user {
			s.user, s.userKey, s.before = id, key, maps.Clone(s.keys[key])
		}
	}
	if s.keys[key] == nil {
		s.keys[key] = map[string]cell{}
	}
	return s.keys[key]
}

func (h *host) StateGet(name string, room []byte) int32 {
	value := h.cells()[name].value
	if len(value) <= len(room) {
		copy(room, value)
	}
	return int32(len(value))
}

func (h *host) StatePut(name string, value []byte, ttl int64) {
	c := cell{value: slices.Clone(value)}
	if ttl > 0 && ttl <= (math.MaxInt64-h.state.now).Milliseconds() {
		c.expires = h.state.now + time.Duration(ttl)*time.Millisecond
	}
	if cells := h.cells(); len(value) == 0 {
		delete(cells, name)
	} else {
		// The guest's string may borrow memory that it will use again.
		cells[strings.Clone(name)] = c
	}
}

func (h *host) StateNext(first int32, room []byte) int32 {
	if h.call < abi.Tick || h.call > abi.Finish {
		h.Abort("Keys was used outside Tick, Drain and Finish")
	}
	s := &h.state
	if first == abi.FirstKey {
		maps.DeleteFunc(s.keys, func(_ string, cells map[string]cell) bool { return len(cells) == 0 })
		s.ahead, s.user = slices.Sorted(maps.Keys(s.keys)), 0
	}
	if len(s.ahead) == 0 {
		return 0
	}
	key := s.ahead[0]
	if len(key) <= len(room) {
		copy(room, key)
		s.walked, s.ahead = key, s.ahead[1:]
	}
	return int32(len(key))
}
