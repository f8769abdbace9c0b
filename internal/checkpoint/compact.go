package checkpoint

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"github.com/shamal-stream/shamal/internal/wait"
)

const (
	minMerge, maxMerge = 8, 64
	// smallSize is that of segments which cost more to open than to read.
	smallSize = 16 << 10
	// maxMerges lets small merges go on beside large ones.
	maxMerges  = 3
	retryPause = time.Second
)

// ErrHeld is the error of a deletion that must wait for the end of a backup.
var ErrHeld = errors.New("checkpoints are held for a backup")

// Compact merges segments and deletes what is no longer needed, until ctx ends.
func (l *Log) Compact(ctx context.Context) {
	var merges sync.WaitGroup
	defer merges.Wait()
	complaints := rate.Sometimes{Interval: 30 * time.Second}
	complain := func(err error) {
		if err == nil || errors.Is(err, ErrHeld) || ctx.Err() != nil {
			return
		}
		complaints.Do(func() { l.log.Warn("cannot compact checkpoints", zap.Error(err)) })
		wait.For(ctx, retryPause)
	}
	turns := make(chan struct{}, maxMerges)
	for swept := false; ; {
		select {
		case <-l.grown:
		case <-ctx.Done():
			return
		}
		if !swept {
			err := l.sweep(ctx)
			swept = err == nil
			complain(err)
		}
		if len(turns) == maxMerges {
			continue
		}
		if inputs, oldest := l.claim(); inputs != nil {
			turns <- struct{}{}
			merges.Go(func() {
				complain(l.replace(ctx, inputs, oldest))
				complain(l.deleteObsolete(ctx))
				<-turns
				l.wakeCompactor()
			})
		}
	}
}

// choose returns where a merge of the newest segments should start. One joins only if it is no
// larger than the rest together, so an entry is written a logarithmic number of times.
func choose(segments []Segment) (from int, worthwhile bool) {
	var newer int64
	for from = len(segments); from > 0; from-- {
		size := segments[from-1].Size
		if newer > 0 && size > max(newer, smallSize) && len(segments) < maxSegments/2 {
			break
		}
		newer += size
	}
	return from, len(segments)-from >= minMerge
}

// claim returns the inputs of a merge, and whether nothing is older than they are.
func (l *Log) claim() (inputs []Segment, oldest bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	all := l.manifest.Segments
	free := len(all)
	for free > 0 && !l.merging[all[free-1].Name] {
		free--
	}
	from, worthwhile := choose(all[free:])
	if !worthwhile {
		return nil, false
	}
	from = max(free+from, len(all)-maxMerge)
	for _, segment := range all[from:] {
		l.merging[segment.Name] = true
	}
	return slices.Clone(all[from:]), from == 0
}

func (l *Log) replace(ctx context.Context, inputs []Segment, oldest bool) error {
	now := time.Now().UnixMilli()
	merged, err := l.write(ctx, func(add Visit) error {
		return merge(ctx, l.store, inputs, span{}, func(key, value []byte) error {
			switch {
			case isLive(value, now):
				return add(key, value)
			case oldest:
				return nil
			}
			return add(key, nil) // It must go on hiding what older segments have.
		})
	})
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, segment := range inputs {
		delete(l.merging, segment.Name)
	}
	if err != nil {
		return err
	}
	at := slices.Index(l.manifest.Segments, inputs[0])
	l.manifest.Segments = slices.Replace(l.manifest.Segments, at, at+len(inputs), merged)
	for _, segment := range inputs {
		l.obsolete = append(l.obsolete, segment.Name)
	}
	return l.commit(ctx)
}

// deleteObsolete leaves what it cannot delete to the next epoch's sweep.
func (l *Log) deleteObsolete(ctx context.Context) error {
	l.reading.Lock()
	l.mu.Lock()
	names := l.deletable
	l.deletable = nil
	l.mu.Unlock()
	l.reading.Unlock()
	err := l.deleteAll(ctx, names)
	if errors.Is(err, ErrHeld) {
		l.mu.Lock()
		l.deletable = append(names, l.deletable...)
		l.mu.Unlock()
	}
	return err
}

// deleteAll asks about a hold only once the names are obsolete, so one that comes later has no need of them.
func (l *Log) deleteAll(ctx context.Context, names []string) error {
	if err := l.checkNotHeld(ctx); err != nil {
		return err
	}
	for _, name := range names {
		if err := l.store.Delete(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

func (l *Log) checkNotHeld(ctx context.Context) error {
	held, err := l.store.Held(ctx)
	if held {
		return ErrHeld
	}
	return err
}

// sweep forgets the manifests that count for no key group, and deletes the
// segments of earlier epochs that no other names. The last worker to adopt finds them all.
func (l *Log) sweep(ctx context.Context) error {
	if err := l.checkNotHeld(ctx); err != nil { // It spares a listing at each checkpoint.
		return err
	}
	names, err := l.store.Names(ctx)
	if err != nil {
		return err
	}
	manifests, err := l.store.Manifests(ctx)
	if err != nil {
		return err
	}
	needed := map[string]bool{}
	for _, m := range manifests {
		if slices.ContainsFunc(locate(manifests, m.Owns), func(p piece) bool { return p.in == m }) {
			for _, segment := range m.Segments {
				needed[segment.Name] = true
			}
		} else if err := l.store.Forget(ctx, m); err != nil {
			return err
		}
	}
	return l.deleteAll(ctx, slices.DeleteFunc(names, func(name string) bool {
		epoch, err := epochOf(name)
		return err != nil || epoch >= l.store.Epoch() || needed[name]
	}))
}
