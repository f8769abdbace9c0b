package deadletter

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/shamal-stream/shamal/engine"
)

const (
	batchLetters = 1024
	batchBytes   = 4 << 20
	// removalTime bounds the removal of what has succeeded, which outlasts the caller's context.
	removalTime    = 2 * time.Minute
	removalsAtOnce = 8
)

var errRaw = errors.New("its input could not be made a tuple, so it cannot be replayed; mend it at the source, then purge the letter")

// Sender puts letters back into a running topology.
type Sender interface {
	// Hosts says whether letters from this task are this sender's to replay.
	Hosts(source string, task int) bool
	// Replay returns one result for each letter, which is nil once it was
	// processed whole. The second error means that nothing is known.
	Replay(ctx context.Context, letters []engine.DeadLetter) ([]error, error)
}

// Replayed counts the letters that have a result.
type Replayed struct {
	Succeeded int `json:"succeeded"`
	Failed    int `json:"failed"`
	// Error is the first failure, with its letter's id.
	Error string `json:"error,omitempty"`
}

// Replay offers the matching letters that the sender hosts, and removes those
// that succeed, even if it then ends in an error. The rest stay as they are.
func (a *Archive) Replay(ctx context.Context, f Filter, to Sender) (Replayed, error) {
	names, err := a.namesNow(ctx)
	if err != nil {
		return Replayed{}, err
	}
	r := &replay{archive: a, to: to, succeeded: map[string]map[mark]int{}}
	s := a.search(f)
	s.slow = true
	for i := 0; err == nil && i < len(names); i++ {
		err = s.file(ctx, names[i], func(e *entry) error { return r.add(ctx, names[i], e) })
	}
	if err == nil {
		err = r.send(ctx)
	}
	if err = errors.Join(err, r.removeSucceeded(ctx, "")); err == nil {
		err = s.damage()
	}
	return r.Replayed, err
}

type replay struct {
	Replayed
	archive *Archive
	to      Sender

	letters []engine.DeadLetter
	stubs   []stub
	bytes   int
	// succeeded counts, by file, the lines that are yet to be removed.
	succeeded map[string]map[mark]int
}

// stub is what is kept of a letter while it is away.
type stub struct {
	file, id string
	mark     mark
}

func (r *replay) add(ctx context.Context, file string, e *entry) error {
	if !r.to.Hosts(e.Source, e.Task) {
		return nil
	}
	if len(e.Msgpack) == 0 {
		r.fail(e.ID, errRaw)
		return nil
	}
	size := len(e.Msgpack) + len(e.Raw) + len(e.Error)
	if len(r.letters) == batchLetters || r.bytes+size > batchBytes {
		if err := r.send(ctx); err != nil {
			return err
		}
		// The file in hand waits for its end, so that a large one is rewritten once.
		if err := r.removeSucceeded(ctx, file); err != nil {
			return err
		}
	}
	r.letters = append(r.letters, e.letter())
	r.stubs = append(r.stubs, stub{file, e.ID, markOf(e.line)})
	r.bytes += size
	return nil
}

func (r *replay) send(ctx context.Context) error {
	letters, stubs := r.letters, r.stubs
	r.letters, r.stubs, r.bytes = nil, nil, 0
	if err := ctx.Err(); err != nil || len(letters) == 0 {
		return err
	}
	results, err := r.to.Replay(ctx, letters)
	if err != nil {
		return err
	} else if len(results) != len(letters) {
		return fmt.Errorf("replaying %d dead letters gave %d results, so all of them are kept", len(letters), len(results))
	}
	for i, stub := range stubs {
		if results[i] != nil {
			r.fail(stub.id, results[i])
			continue
		}
		r.Succeeded++
		if r.succeeded[stub.file] == nil {
			r.succeeded[stub.file] = map[mark]int{}
		}
		r.succeeded[stub.file][stub.mark]++
	}
	return nil
}

func (r *replay) fail(id string, err error) {
	if r.Failed++; r.Failed == 1 {
		r.Error = fmt.Sprintf("letter %s: %v", id, err)
	}
}

func (r *replay) removeSucceeded(ctx context.Context, except string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), removalTime)
	defer cancel()
	var group errgroup.Group
	group.SetLimit(removalsAtOnce)
	for file, marks := range r.succeeded {
		if file == except {
			continue
		}
		delete(r.succeeded, file)
		group.Go(func() error {
			_, err := r.archive.remove(ctx, file, func(line []byte) bool {
				m := markOf(line)
				if marks[m] == 0 {
					return false
				}
				marks[m]--
				return true
			})
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("%w; letters that were replayed are still stored, and another replay would repeat them", err)
	}
	return nil
}
