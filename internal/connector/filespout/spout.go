package filespout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/tuple"
)

// idleWait is only a backstop: a stream wakes its task.
const idleWait = time.Second

// spout reads one task's share of the sources, in order.
type spout struct {
	component.Forgetful
	ctx   context.Context
	plan  *plan
	limit int
	wake  func()
	// midStream says that an earlier instance may have read part of the first source.
	midStream bool
	log       *zap.Logger
	// queue indexes the sources that are left. The first is being read if parser is set.
	queue  []int
	parser parser
	input  io.Closer
	// packed is set while the file in hand is gzip, whose text says nothing of how much is left.
	packed *fileReader
	// finished counts the bytes of the sources before the queue, and total those of all, or is 0 if unknown.
	finished, total int64
	record          record
	message         component.Message
}

func (p *plan) open(ctx context.Context, task component.Task) (component.Spout, error) {
	if p.missing != nil {
		return nil, component.Fatal(p.missing)
	}
	if p.follow {
		return p.openFollower(ctx, task)
	}
	s := &spout{ctx: ctx, plan: p, limit: cmp.Or(task.MaxTupleSize, tuple.MaxSize), wake: task.Wake, midStream: task.Reopened, log: task.Log}
	s.message = component.Message{Task: component.AnyTask, Tracking: component.Tracked}
	endless := false
	for i, src := range p.sources {
		if src.stream && task.Index == 0 || !src.stream && i%task.Count == task.Index {
			s.queue, s.total, endless = append(s.queue, i), s.total+src.size, endless || src.stream
		}
	}
	if endless {
		s.total = 0
	}
	if len(task.Cursor) > 0 {
		if err := s.resume(task.Cursor); err != nil {
			return nil, errors.Join(err, s.Close())
		}
	}
	return s, nil
}

func (s *spout) source() *source { return &s.plan.sources[s.queue[0]] }

func (s *spout) resume(saved []byte) error {
	c, ok := parseCursor(saved)
	if _, _, followed := parseFollowCursor(saved); followed {
		return component.Fatal(errors.New("the saved position was made with follow; set follow: true again, or " + startAgain))
	} else if !ok {
		return component.Fatal(errBadCursor)
	}
	for len(s.queue) > 0 && s.queue[0] < c.source {
		s.advance()
	}
	if !s.plan.owns(c) || len(s.queue) == 0 || s.queue[0] != c.source {
		return component.Fatal(errors.New("the files that path matches, or the number of tasks, changed after reading began; put them back, or " + startAgain))
	}
	if s.source().stream {
		return nil
	}
	return s.explain(s.openFile(c.position))
}

// openFile starts on the first source of the queue, after a record if one is given.
func (s *spout) openFile(after position) error {
	file, err := s.plan.gate.OpenFile(s.source().path, os.O_RDONLY, 0)
	if err != nil {
		return cmp.Or(errors.Unwrap(err), err)
	}
	raw := &fileReader{ctx: s.ctx, file: file}
	if s.input, s.record.position = file, after; isGzip(file) {
		s.packed = raw
	}
	s.parser, err = s.plan.parserAfter(s.plan.newLineReader(raw, s.limit), file, raw, after)
	return err
}

func (s *spout) openSource() error {
	if !s.source().stream {
		return s.openFile(position{})
	}
	if s.midStream {
		if s.plan.format == formatCSV {
			return errors.New("its worker died, and the header cannot be read again; save the input to a file, and read that")
		}
		s.log.Warn("going on at the next line of " + s.source().name + "; what the dead worker had read and not settled is lost")
	}
	input, err := openStream(s.plan, s.source(), s.limit, s.wake, s.midStream)
	if err == nil {
		s.parser, s.input = input, input
	}
	return err
}

func (s *spout) advance() {
	s.finished += s.source().size
	s.queue, s.record, s.packed = s.queue[1:], record{}, nil
}

func (s *spout) Next(room int, out component.SpoutOutput) (component.Pause, error) {
	// An open file would otherwise outlive its grant.
	if len(s.queue) > 0 {
		if err := s.plan.gate.CheckFile(s.source().path); err != nil {
			return component.Pause{}, s.explain(err)
		}
	}
	var pause component.Pause
	for ; room > 0 && len(s.queue) > 0 && pause.Wait == 0; room-- {
		err := s.read()
		switch {
		case err == nil:
			err = s.send(out)
		case errors.Is(err, errNotReady):
			pause.Wait, err = idleWait, nil
		case errors.Is(err, io.EOF):
			err = s.finishSource()
		default:
			err = s.explain(err)
		}
		if err != nil {
			return component.Pause{}, err
		}
	}
	pause.Exhausted = len(s.queue) == 0
	switch {
	case s.total == 0:
	case pause.Exhausted:
		out.Progress(s.total, s.total)
	case s.packed != nil:
		out.Progress(s.finished+min(s.packed.offset, s.source().size), s.total)
	default:
		out.Progress(s.finished+min(s.record.end, s.source().size), s.total)
	}
	return pause, nil
}

func (s *spout) read() error {
	if s.parser == nil {
		if err := s.openSource(); err != nil {
			return err
		}
	}
	return s.parser.next(&s.record)
}

func (s *spout) send(out component.SpoutOutput) error {
	r, m := &s.record, &s.message
	if r.blank {
		return nil
	}
	m.Cursor = cursor{s.queue[0], s.source().digest, r.position}.append(m.Cursor[:0])
	if r.reason != "" {
		return out.Reject(&component.BadInput{Raw: r.data, Origin: s.plan.origin(m.Cursor), Reason: r.reason, Cursor: m.Cursor})
	}
	m.Tuple = r.data
	return out.Emit(m)
}

func (s *spout) finishSource() error {
	s.midStream = false
	if file, ok := s.input.(*os.File); ok {
		// An end that a truncation made would otherwise pass for the real one.
		if info, err := file.Stat(); err == nil && info.Size() < s.source().size {
			return s.explain(errShrank)
		}
	}
	s.advance()
	return s.Close()
}

// lineError is a fault that spoils the rest of a source.
type lineError struct {
	line int64
	error
}

func (s *spout) explain(err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, errCutOff) || errors.Is(err, errCorrupt) {
		err = lineError{s.record.lastLine + 1, err}
	}
	return explain(s.source().name, s.source().stream, err)
}

// explain names the source, and marks the errors that reading again would not cure.
func explain(name string, stream bool, err error) error {
	if fault, ok := errors.AsType[lineError](err); ok {
		return component.Fatal(fmt.Errorf("%s:%d: %w", name, fault.line, fault.error))
	}
	err = fmt.Errorf("reading %s: %w", name, err)
	if stream || errors.Is(err, errShrank) {
		return component.Fatal(err)
	}
	return err
}

func (s *spout) Close() error {
	input := s.input
	if s.parser, s.input = nil, nil; input == nil {
		return nil
	}
	return input.Close()
}
