package wasmhost

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/tuple"
)

// The most that is sent ahead of the answers. The line that passes the size is the last.
const (
	readAheadLines = 256
	readAheadSize  = 64 << 10
)

// stdioBolt gives a program its input in rounds. A round is settled when the
// program has answered each line and asks for more: only then is it certain
// that no stray line has shifted the answers.
type stdioBolt struct {
	program

	// These belong to the Execute in progress. taken counts its tuples that have joined a round.
	batch *component.Input
	out   component.Output
	taken int

	// round has the ids of the lines in text, of which unread is the end.
	round        []component.ID
	text, unread []byte
	delivered    int
	answers      answers

	// listening says that the program has asked for input, and starved that it did so while it owed answers.
	listening, starved bool
	closing            bool
}

func (d *definition) openStdioBolt(ctx context.Context, task component.Task) (component.Bolt, error) {
	b := new(stdioBolt)
	if err := b.init(ctx, d, task, b); err != nil {
		return nil, err
	}
	if _, err := b.resume(); err != nil {
		return nil, b.abandon(err)
	}
	return b, nil
}

func (b *stdioBolt) Execute(in *component.Input, out component.Output) error {
	b.batch, b.out, b.taken, b.waited = in, out, 0, component.Wait{}
	_, err := b.resume()
	b.batch, b.out = nil, nil
	return err
}

// Nothing is held between two batches.
func (b *stdioBolt) Tick(component.Output) error   { return b.failure }
func (b *stdioBolt) Drain(component.Output) error  { return b.failure }
func (b *stdioBolt) Finish(component.Output) error { return b.failure }

// Close ends stdin, and lets the program exit.
func (b *stdioBolt) Close() (err error) {
	if b.failure == nil && b.lifetime.Err() == nil {
		b.closing = true
		_, err = b.resume()
	}
	return errors.Join(err, b.end())
}

func (b *stdioBolt) AwaitStdin() bool {
	b.listening = true
	if len(b.unread) > 0 || b.closing {
		return true
	}
	if b.starved = b.answers.count() < b.delivered; b.starved {
		return false
	}
	b.settle()
	for b.beginRound(); len(b.round) == 0 && !b.closing; b.beginRound() {
		b.suspend()
	}
	b.watch.progress()
	return true
}

func (b *stdioBolt) Stdin(p []byte) int {
	n := copy(p, b.unread)
	b.delivered += bytes.Count(b.unread[:n], []byte("\n"))
	b.unread = b.unread[n:]
	return n
}

func (b *stdioBolt) beginRound() {
	b.round, b.text, b.delivered = b.round[:0], emptied(b.text), 0
	for ; b.batch != nil && b.taken < b.batch.Len() && len(b.round) < readAheadLines && len(b.text) < readAheadSize; b.taken++ {
		id := b.batch.ID(b.taken)
		text, err := tuple.AppendJSON(b.text, b.batch.Tuple(b.taken))
		if err != nil {
			b.out.Fail(id, component.Reject, "the tuple cannot be written as JSON: "+err.Error())
			continue
		}
		text = append(text, '\n')
		b.round, b.text = append(b.round, id), text
	}
	b.unread = b.text
}

func (b *stdioBolt) settle() {
	if !isBlank(b.unfinished) {
		stop(strayLine(b.unfinished))
	}
	stopIf(b.answers.settle(b.round, b.out))
	b.wentWell()
}

func (b *stdioBolt) Stdout(p []byte) { b.split(p, b.take) }

func (b *stdioBolt) take(line []byte) {
	if b.answers.count() == b.delivered {
		stop(strayLine(line))
	}
	if err := b.answers.add(line); err != nil {
		stop(fmt.Errorf(`line %d of stdout is not an answer: %s: %w; write an array of objects, or {"error": "why"}, {"reject": "why"} or {"unavailable": "why"}; stderr is the log`,
			b.lines, quoted(line), err))
	}
	if b.answers.areLarge() {
		stopIf(b.answers.emit(b.round, b.out))
	}
	b.starved = false
	b.watch.progress()
}

func strayLine(line []byte) error {
	return fmt.Errorf("the program wrote more lines on stdout than it was sent, the last being %s; write one line for each input; stderr is the log", quoted(line))
}

func (b *stdioBolt) Sleep(d time.Duration) {
	if b.out != nil {
		b.flushBeforeSleep(b.out, d)
	}
	b.instance.Sleep(d)
}

func (b *stdioBolt) started() {}

func (b *stdioBolt) exited() {
	b.endLastLine(b.take)
	switch {
	case b.closing:
		return
	case !b.listening:
		stop(errors.New("the program exited without reading stdin; a bolt reads one JSON object a line until stdin ends"))
	case b.answers.count() == b.delivered:
		// No line can follow an exit, so these answers are certain too.
		b.settle()
	}
	stop(errors.New("the program exited before stdin ended; a bolt answers each line and goes on reading"))
}

func (b *stdioBolt) overdue() string {
	switch {
	case b.closing:
		return "the program did not exit when stdin ended"
	case !b.listening:
		return "the program has not read stdin"
	case b.starved:
		return fmt.Sprintf("the program is waiting for input, but has answered %d of the last %d lines; write one line for each, end it with a newline, and flush stdout",
			b.answers.count(), b.delivered)
	case b.answers.count() < b.delivered:
		return "the program has not answered a line; if it has written the answer, it must flush stdout"
	}
	return "the program has not come back to read stdin"
}
