package checkpoint

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
)

// Manifest is the state of one worker of one epoch. For each key group, the
// manifest of the highest epoch that owns it is the only one that counts.
type Manifest struct {
	Epoch  uint64 `json:"epoch"`
	Worker int    `json:"worker"`
	// Owns is in the order of keys, and Segments is oldest first.
	Owns     []Range   `json:"owns"`
	Segments []Segment `json:"segments"`
}

// Name is unique among a topology's manifests.
func (m *Manifest) Name() string { return fmt.Sprintf("%d-%d", m.Epoch, m.Worker) }

// Range is a bolt's key groups from one up to but not including another.
type Range struct {
	Bolt string `json:"bolt"`
	From int    `json:"from"`
	To   int    `json:"to"`
}

func (r Range) span() span {
	bound := func(group int) []byte { return binary.BigEndian.AppendUint16(AppendPrefix(nil, r.Bolt), uint16(group)) }
	return span{bound(r.From), bound(r.To)}
}

// Segment is a blob.
type Segment struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
}

// Source is where one topology's state can be read. Several goroutines may use it.
type Source interface {
	// Manifests returns them all, as they were at one moment.
	Manifests(ctx context.Context) ([]*Manifest, error)
	// Get opens a segment. Its error wraps fs.ErrNotExist if there is none.
	Get(ctx context.Context, name string) (io.ReadCloser, error)
}

// Store is a Source that one epoch may write.
type Store interface {
	Source
	Epoch() uint64
	// Admit says why no checkpoint of that size may be added now, as for a quota.
	Admit(ctx context.Context, size int64) error
	// Put makes a segment durable, whole or not at all.
	Put(ctx context.Context, name string, from io.Reader) error
	Delete(ctx context.Context, name string) error
	// Held says that no segment may be deleted for now, since a backup may need it.
	Held(ctx context.Context) (bool, error)
	// Names lists the segments.
	Names(ctx context.Context) ([]string, error)
	// Commit replaces the manifest of that name, unless a later epoch has begun. One that
	// fails may take effect all the same, but never after the next has.
	Commit(ctx context.Context, m *Manifest) error
	Forget(ctx context.Context, m *Manifest) error
}

// piece is some key groups, and the manifest that counts for them.
type piece struct {
	Range
	in *Manifest
}

// locate cuts ranges into pieces, and leaves out the key groups that no manifest owns.
func locate(manifests []*Manifest, ranges []Range) (pieces []piece) {
	for _, r := range ranges {
		owners := make([]*Manifest, r.To-r.From)
		for _, m := range manifests {
			for _, owned := range m.Owns {
				for group := max(owned.From, r.From); owned.Bolt == r.Bolt && group < min(owned.To, r.To); group++ {
					if owner := &owners[group-r.From]; *owner == nil || (*owner).Epoch < m.Epoch {
						*owner = m
					}
				}
			}
		}
		for i, m := range owners {
			if m != nil && i > 0 && m == owners[i-1] {
				pieces[len(pieces)-1].To++
			} else if m != nil {
				pieces = append(pieces, piece{Range{r.Bolt, r.From + i, r.From + i + 1}, m})
			}
		}
	}
	return pieces
}
