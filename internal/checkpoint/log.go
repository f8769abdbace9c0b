package checkpoint

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"
)

// Log is one worker's state, through all of its processes in one epoch. Restore
// comes first in each. Restore and Append must not overlap themselves or each other.
type Log struct {
	store Store
	log   *zap.Logger
	// grown wakes the compactor.
	grown chan struct{}
	// reading keeps segments from being deleted under a restore.
	reading sync.RWMutex

	// mu is held across a commit, so that manifests are stored in order.
	mu      sync.Mutex
	adopted bool
	// uncommitted says that the stored manifest may be behind this one.
	uncommitted bool
	manifest    Manifest
	// merging has the names of the segments that are being merged.
	merging map[string]bool
	// obsolete segments are deleted once a manifest without them is stored.
	obsolete, deletable []string
}

// NewLog returns the log of a worker that owns some key groups, given in the order of keys.
func NewLog(store Store, worker int, owns []Range, log *zap.Logger) *Log {
	return &Log{store: store, log: log, grown: make(chan struct{}, 1), manifest: Manifest{Worker: worker, Owns: owns}, merging: map[string]bool{}}
}

// IsLost reports whether an error is of state that is missing or damaged, which waiting will not cure.
func IsLost(err error) bool { return errors.Is(err, ErrDamaged) || errors.Is(err, fs.ErrNotExist) }

// Restore visits every live entry, in the order of keys.
func (l *Log) Restore(ctx context.Context, visit Visit) error {
	l.reading.RLock()
	defer l.reading.RUnlock()
	segments, err := l.open(ctx)
	if err != nil {
		return err
	}
	return merge(ctx, l.store, segments, span{}, onlyLive(visit))
}

func onlyLive(visit Visit) Visit {
	now := time.Now().UnixMilli()
	return func(key, value []byte) error {
		if !isLive(value, now) {
			return nil
		}
		return visit(key, value)
	}
}

func (l *Log) open(ctx context.Context) ([]Segment, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.adopted {
		if err := l.adopt(ctx); err != nil {
			return nil, err
		}
		l.adopted = true
	}
	return slices.Clone(l.manifest.Segments), l.commit(ctx)
}

// adopt takes over what earlier epochs left of this worker's key groups: the very
// segments if one worker had just these groups, and otherwise a copy. So no two
// workers of an epoch ever share a segment.
func (l *Log) adopt(ctx context.Context) error {
	manifests, err := l.store.Manifests(ctx)
	if err != nil {
		return err
	}
	l.manifest.Epoch = l.store.Epoch()
	pieces := locate(manifests, l.manifest.Owns)
	if len(pieces) == 0 {
		return nil
	}
	if first := pieces[0].in; slices.Equal(first.Owns, l.manifest.Owns) && !slices.ContainsFunc(pieces, func(p piece) bool { return p.in != first }) {
		l.manifest.Segments = first.Segments
		return nil
	}
	copied, err := l.write(ctx, func(add Visit) error {
		for _, p := range pieces {
			if err := merge(ctx, l.store, p.in.Segments, p.span(), onlyLive(add)); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		l.manifest.Segments = []Segment{copied}
	}
	return err
}

// newName starts with the epoch, by which a later one knows what it may sweep away.
func (l *Log) newName() string {
	return fmt.Sprintf("%d-%d-%s", l.store.Epoch(), l.manifest.Worker, rand.Text()[:16])
}

func epochOf(name string) (uint64, error) {
	digits, _, _ := strings.Cut(name, "-")
	return strconv.ParseUint(digits, 10, 64)
}

// write stores a segment as records are made, and never holds it whole.
func (l *Log) write(ctx context.Context, records func(add Visit) error) (Segment, error) {
	segment := Segment{Name: l.newName()}
	from, to := io.Pipe()
	made := make(chan error)
	go func() {
		w := NewWriter(to)
		err := records(w.Add)
		if err == nil {
			err = w.Close()
		}
		segment.Size = w.size
		to.CloseWithError(err)
		made <- err
	}()
	err := l.store.Put(ctx, segment.Name, from)
	from.Close()
	if cause := <-made; cause != nil && !errors.Is(cause, io.ErrClosedPipe) {
		err = cause
	}
	return segment, err
}

// maxSegments bounds a manifest, which every checkpoint writes whole.
const maxSegments = 256

// Append returns once a segment is durable and counts. After an error it must be given again, unchanged.
func (l *Log) Append(ctx context.Context, segment []byte) error {
	if err := l.store.Admit(ctx, int64(len(segment))); err != nil {
		return err
	}
	if err := l.catchUp(ctx); err != nil {
		return err
	}
	name := l.newName()
	if err := l.store.Put(ctx, name, bytes.NewReader(segment)); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	// It stays even if the commit fails, since that may have taken effect.
	l.manifest.Segments = append(l.manifest.Segments, Segment{name, int64(len(segment))})
	return l.commit(ctx)
}

// catchUp keeps an outage of the manifests' store from adding a segment at every try.
func (l *Log) catchUp(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case !l.adopted:
		return errors.New("a checkpoint came before the state was restored")
	case len(l.manifest.Segments) >= maxSegments:
		l.wakeCompactor()
		return errors.New("the compaction of earlier checkpoints has fallen behind")
	case l.uncommitted:
		return l.commit(ctx)
	}
	return nil
}

func (l *Log) commit(ctx context.Context) error {
	err := l.store.Commit(ctx, &l.manifest)
	if l.uncommitted = err != nil; err == nil {
		l.deletable, l.obsolete = append(l.deletable, l.obsolete...), nil
		l.wakeCompactor()
	}
	return err
}

func (l *Log) wakeCompactor() {
	select {
	case l.grown <- struct{}{}:
	default:
	}
}
