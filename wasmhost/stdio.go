package wasmhost

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/wasmhost/internal/guestlog"
)

// keptBufferSize is the most that a buffer keeps after a large line has gone through it.
const keptBufferSize = 1 << 20

var byteOrderMark = []byte("\uFEFF")

// program is a WASI command that runs as a coroutine: it goes on inside resume,
// until one of its calls to the host suspends it.
type program struct {
	*instance
	next   func() (struct{}, bool)
	unwind func()
	yield  func(struct{}) bool

	// unfinished is the start of a line of stdout, and lines counts those that have ended.
	unfinished []byte
	lines      int
}

// speaker is a role that reads a program's stdout.
type speaker interface {
	role
	// started and exited run in the coroutine, before and after _start. They may stop the guest.
	started()
	exited()
}

func (p *program) init(ctx context.Context, d *definition, task component.Task, s speaker) (err error) {
	if p.instance, err = d.newInstance(ctx, task, s); err != nil {
		return err
	}
	p.next, p.unwind = iter.Pull(func(yield func(struct{}) bool) {
		p.yield = yield
		if err := p.main(s); err != nil {
			_ = p.fail(err)
		}
	})
	return nil
}

func (p *program) main(s speaker) (err error) {
	// wazero is not there to recover what started and exited raise.
	defer func() {
		switch r := recover().(type) {
		case nil:
		case stopped:
			err = r
		default:
			panic(r)
		}
	}()
	if err = p.instantiate(); err == nil {
		s.started()
		err = p.run(exportStart)
	}
	if !exitedCleanly(err) {
		return err
	}
	s.exited()
	return nil
}

// resume runs the program until it is suspended or has ended.
func (p *program) resume() (running bool, err error) {
	if p.failure == nil {
		_, running = p.next()
	}
	return running, p.failure
}

// suspend returns from resume. The caller must not charge the guest for the time away.
func (p *program) suspend() {
	if !p.yield(struct{}{}) {
		stop(context.Canceled)
	}
}

// end stops the program wherever it is, and frees it.
func (p *program) end() error {
	p.unwind()
	return p.release()
}

// abandon ends a program that could not be opened.
func (p *program) abandon(why error) error { return errors.Join(why, p.end()) }

// split calls take with each line that a write completes, without its line ending.
func (p *program) split(written []byte, take func(line []byte)) {
	for len(written) > 0 {
		line, rest, ended := bytes.Cut(written, []byte("\n"))
		written = rest
		if !ended || len(p.unfinished) > 0 {
			p.unfinished = append(p.unfinished, line...)
			line = p.unfinished
		}
		if size, limit := len(bytes.TrimSuffix(line, []byte("\r"))), p.task.MaxTupleSize; size > limit {
			stop(fmt.Errorf("line %d of stdout has reached %d bytes, and the limit on line size is %s; end each line with a newline, and keep it shorter",
				p.lines+1, size, byteSize(limit)))
		}
		if ended {
			p.endLine(line, take)
		}
	}
}

// endLastLine takes a line that has no newline.
func (p *program) endLastLine(take func(line []byte)) {
	if !isBlank(p.unfinished) {
		p.endLine(p.unfinished, take)
	}
}

func (p *program) endLine(line []byte, take func(line []byte)) {
	if p.lines++; p.lines == 1 {
		line = bytes.TrimPrefix(line, byteOrderMark)
	}
	p.unfinished = emptied(p.unfinished)
	take(bytes.TrimSuffix(line, []byte("\r")))
}

func emptied(buffer []byte) []byte {
	if cap(buffer) > keptBufferSize {
		return nil
	}
	return buffer[:0]
}

func isBlank(line []byte) bool { return len(bytes.TrimSpace(line)) == 0 }

func quoted(line []byte) string { return "`" + guestlog.Printable(line, maxShownSize) + "`" }
