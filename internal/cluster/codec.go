package cluster

import (
	"encoding/json"
	"errors"
	"fmt"
)

// format is the version of every record. Adding a field that an older release
// may drop needs no new one.
const format = 1

type envelope[T any] struct {
	Format int `json:"format"`
	Record T   `json:"record"`
}

// ErrUnreadable is wrapped by the error for a record that is damaged, or from a newer release.
var ErrUnreadable = errors.New("cannot be read")

func encode(record any) string {
	text, err := json.Marshal(envelope[any]{format, record})
	if err != nil {
		panic(err) // Records hold only what JSON can.
	}
	return string(text)
}

func decode[T any](key, value []byte) (*T, error) {
	var stored envelope[*T]
	err := json.Unmarshal(value, &stored)
	switch {
	case stored.Format > format:
		return nil, fmt.Errorf("the record %s %w: it has format %d, and this shamal reads up to %d; upgrade shamal", key, ErrUnreadable, stored.Format, format)
	case err != nil:
		return nil, fmt.Errorf("the record %s %w: %w", key, ErrUnreadable, err)
	case stored.Format < 1 || stored.Record == nil:
		return nil, fmt.Errorf("the record %s %w: it is not Shamal's; give Shamal an --etcd-prefix of its own", key, ErrUnreadable)
	}
	return stored.Record, nil
}

// Clone shares nothing with t.
func (t *Topology) Clone() *Topology {
	clone, _ := decode[Topology](nil, []byte(encode(t)))
	clone.Revision = t.Revision
	return clone
}

// Equal compares what would be stored.
func (t *Topology) Equal(other *Topology) bool { return encode(t) == encode(other) }
