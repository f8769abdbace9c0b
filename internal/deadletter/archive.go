package deadletter

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/shamal-stream/shamal/engine"
)

// Archive finds, replays and removes the stored letters of one topology. Any
// goroutine may call it.
//
// A file that cannot be understood does not stop a method: it returns all that
// it could do, with an error that wraps ErrDamaged.
type Archive struct{ shelf shelf }

// shelf is where an archive's files are.
type shelf interface {
	store(ctx context.Context, letters []engine.DeadLetter) error
	// names yields, in order, the files that sort after one.
	names(ctx context.Context, after string) iter.Seq2[string, error]
	open(ctx context.Context, name string) (io.ReadCloser, error)
	// rewrite replaces a file with what edit makes of it, at once. If edit writes
	// nothing the file is deleted, and if it fails the file is left alone.
	rewrite(ctx context.Context, name string, edit func(to io.Writer, from io.Reader) error) error
	// appended says that files grow in place, so that they can be large and a crash can cut one short.
	appended() bool
	// label names a file in a message.
	label(name string) string
}

// Filter chooses letters. The zero value matches all of them.
type Filter struct {
	IDs []string `json:"ids,omitzero"`
	// Component is the one that failed the letter, or its source.
	Component string `json:"component,omitzero"`
	// Since is inclusive and Until is not.
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until,omitzero"`
}

func (f Filter) matcher() func(*Record) bool {
	ids := make(map[string]bool, len(f.IDs))
	for _, id := range f.IDs {
		ids[id] = true
	}
	return func(r *Record) bool {
		return (len(ids) == 0 || ids[r.ID]) &&
			(f.Component == "" || f.Component == r.Component || f.Component == r.Source) &&
			(f.Since.IsZero() || !r.Time.Before(f.Since)) &&
			(f.Until.IsZero() || r.Time.Before(f.Until))
	}
}

// Store returns once the letters are durable. It is for an archive made by InBlobs.
func (a *Archive) Store(ctx context.Context, letters []engine.DeadLetter) error {
	if err := a.shelf.store(ctx, letters); err != nil {
		return fmt.Errorf("storing dead letters: %w", err)
	}
	return nil
}

// Count returns how many letters match.
func (a *Archive) Count(ctx context.Context, f Filter) (int, error) {
	s := a.search(f)
	count := 0
	for name, err := range a.shelf.names(ctx, "") {
		if err == nil {
			err = s.file(ctx, name, func(*entry) error { count++; return nil })
		}
		if err != nil {
			return count, err
		}
	}
	return count, s.damage()
}

// Purge removes the letters that match, and returns how many it removed.
func (a *Archive) Purge(ctx context.Context, f Filter) (int, error) {
	names, err := a.namesNow(ctx)
	if err != nil {
		return 0, err
	}
	s := a.search(f)
	purged := 0
	for _, name := range names {
		found := false
		if err := s.file(ctx, name, func(*entry) error { found = true; return nil }); err != nil {
			return purged, err
		} else if !found {
			continue
		}
		removed, err := a.remove(ctx, name, func(line []byte) bool {
			record, err := parse(line)
			return err == nil && s.matches(record)
		})
		if purged += removed; err != nil {
			return purged, err
		}
	}
	return purged, s.damage()
}

// namesNow lets work end even though letters keep coming.
func (a *Archive) namesNow(ctx context.Context) ([]string, error) {
	var names []string
	for name, err := range a.shelf.names(ctx, "") {
		if err != nil {
			return nil, err
		}
		names = append(names, name)
	}
	return names, nil
}

var errUnchanged = errors.New("nothing to remove")

// remove reads the file afresh, so that it drops only what it was told to,
// whatever has happened to the file since it was searched.
func (a *Archive) remove(ctx context.Context, name string, drop func(line []byte) bool) (int, error) {
	removed := 0
	err := a.shelf.rewrite(ctx, name, func(to io.Writer, from io.Reader) error {
		kept := false
		for line, err := range lines(from) {
			switch {
			case err != nil:
				return err
			case isWhole(line) && drop(line):
				removed++
			case isWhole(line) || kept || !a.shelf.appended():
				kept = true
				if _, err := to.Write(line); err != nil {
					return err
				}
			}
		}
		if removed == 0 {
			return errUnchanged
		}
		return nil
	})
	if errors.Is(err, errUnchanged) {
		return 0, nil
	} else if err != nil {
		return 0, fmt.Errorf("removing dead letters from %s: %w", a.shelf.label(name), err)
	}
	return removed, nil
}
