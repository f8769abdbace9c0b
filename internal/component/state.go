package component

import (
	"encoding/binary"
	"errors"

	"github.com/shamal-stream/shamal/internal/tuple"
)

// State is one task's share of a bolt's keyed state, in the order of its keys.
// Only the task's goroutine may use it, during a call. An error breaks the instance.
//
// Every key starts with AppendGroup's two bytes, for a key group that the task
// owns. If a call returns an error, what it wrote after the last input that it
// acked is undone. An ack waits until all that was written before it is durable.
type State interface {
	// Groups is the range of key groups that the task owns.
	Groups() (from, to int)
	// Begin says that the writes which follow are for an input, or with 0 for one
	// step of a walk over the keys. Failing that input before the next Begin undoes them.
	// It may block, and may make earlier writes final, to bound memory.
	Begin(id ID) error
	// Get returns nil for a key that is absent or has expired. The value lasts until the next call.
	Get(key []byte) ([]byte, error)
	// Put copies a value, which is not empty. It expires at a time in
	// milliseconds since 1970, or never if that is 0.
	Put(key, value []byte, expires int64) error
	Delete(key []byte) error
	// Scan visits the keys from `from` up to but not including `to`, until visit
	// returns false. Visit may use the State; what it puts may or may not be visited.
	// A scan first writes out what has changed since the last, so it is not for each tuple.
	Scan(from, to []byte, visit func(key, value []byte) bool) error
}

// Limits on one entry of state.
const (
	MaxStateKeySize   = 16 << 10
	MaxStateValueSize = 8 << 20
)

// ErrStateLimit is wrapped by the error of a write that is too large. Nothing was
// written, so a bolt may reject the input and go on.
var ErrStateLimit = errors.New("past a limit of state")

// AppendGroup starts a key of State.
func AppendGroup(dst []byte, group int) []byte {
	return binary.BigEndian.AppendUint16(dst, uint16(group))
}

// CellTag follows the group in the keys of a module's state. Built-ins use other tags.
const CellTag = 'c'

// AppendCellKey appends what the keys of a module's cells start with, for a tuple
// that is grouped by fields. The cell's name follows. missing is as for tuple.KeyHash.
func AppendCellKey(dst, t []byte, fields []string) (key []byte, missing int) {
	key, hash, missing := tuple.AppendHashedKey(append(AppendGroup(dst, 0), CellTag), t, fields)
	binary.BigEndian.PutUint16(key[len(dst):], uint16(tuple.KeyGroup(hash)))
	return key, missing
}
