// Package sink has the bolts that write tuples as JSON lines, to a file or to
// stdout. It knows nothing of where the tuples came from.
package sink

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/tuple"
)

var description = component.Description{Kind: component.KindBolt}

// lines is a batch as text, with the tuples that wait for it to be written.
type lines struct {
	text []byte
	ids  []component.ID
}

// encode replaces the batch. A tuple that has no JSON form is rejected alone.
func (l *lines) encode(in *component.Input, out component.Output) {
	l.text, l.ids = l.text[:0], l.ids[:0]
	for i := range in.Len() {
		var err error
		if l.text, err = tuple.AppendJSON(l.text, in.Tuple(i)); err != nil {
			out.Fail(in.ID(i), component.Reject, "cannot write the tuple as JSON: "+err.Error())
			continue
		}
		l.text, l.ids = append(l.text, '\n'), append(l.ids, in.ID(i))
	}
}

func (l *lines) ack(out component.Output) {
	for _, id := range l.ids {
		out.Ack(id)
	}
}

// acquire repeats try while the lock is taken. The kernel's own wait could not be cancelled.
func acquire(ctx context.Context, try func() error) error {
	for wait := 50 * time.Microsecond; ; wait = min(2*wait, 2*time.Millisecond) {
		err := try()
		if !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EACCES) && !errors.Is(err, unix.EINTR) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(wait):
		}
	}
}
