package measure

import (
	"encoding/binary"
	"errors"
	"strings"

	"github.com/vmihailenco/msgpack/v5"
)

// Packed is a value that is kept for long and seldom read, in about half the
// memory and with no pointers for the collector to follow. It never leaves
// the process, so its bytes are free to change. The empty one holds T's zero value.
type Packed[T any] string

// Pack takes plain data: exported fields, and no interfaces. It keeps no time's zone.
func Pack[T any](value T) Packed[T] {
	var text strings.Builder
	encoder := msgpack.NewEncoder(&text)
	encoder.UseArrayEncodedStructs(true)
	encoder.UseCompactInts(true)
	encoder.UseCompactFloats(true)
	_ = encoder.Encode(&value)                     // It fails only for a type that is not plain data.
	return Packed[T](strings.Clone(text.String())) // The copy has no spare capacity.
}

// Unpack returns a new copy of the value.
func (p Packed[T]) Unpack() (value T) {
	if p != "" {
		_ = msgpack.Unmarshal([]byte(p), &value) // Pack wrote it.
	}
	return value
}

// MarshalBinary serves Pack, which would otherwise keep the digits.
func (id ID) MarshalBinary() ([]byte, error) {
	return binary.BigEndian.AppendUint64(nil, uint64(id)), nil
}

// UnmarshalBinary serves Unpack.
func (id *ID) UnmarshalBinary(data []byte) error {
	if len(data) != 8 {
		return errors.New("an id is 8 bytes")
	}
	*id = ID(binary.BigEndian.Uint64(data))
	return nil
}
