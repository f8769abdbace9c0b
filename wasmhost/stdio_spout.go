package wasmhost

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/tuple"
)

// stdioSpout makes a message of each line that a program writes.
type stdioSpout struct {
	program
	component.Forgetful

	// These belong to the Next in progress.
	out        component.SpoutOutput
	room, sent int
	wait       time.Duration

	message component.Message
}

func (d *definition) openStdioSpout(ctx context.Context, task component.Task) (component.Spout, error) {
	s := &stdioSpout{message: component.Message{Task: component.AnyTask, Tracking: component.Tracked}}
	if err := s.init(ctx, d, task, s); err != nil {
		return nil, err
	}
	if _, err := s.resume(); err != nil {
		return nil, s.abandon(err)
	}
	return s, nil
}

func (s *stdioSpout) Next(room int, out component.SpoutOutput) (component.Pause, error) {
	s.out, s.room, s.sent, s.wait = out, max(room, 1), 0, 0
	running, err := s.resume()
	s.out = nil
	if err != nil {
		return component.Pause{}, err
	}
	return component.Pause{Wait: s.wait, Exhausted: !running}, nil
}

// Close does not wait: a spout has no input whose end could tell it to exit.
func (s *stdioSpout) Close() error { return s.end() }

func (s *stdioSpout) started() {
	if s.out == nil {
		s.suspend()
	}
}

func (s *stdioSpout) exited() { s.endLastLine(s.take) }

func (s *stdioSpout) Stdout(p []byte) { s.split(p, s.take) }

func (s *stdioSpout) take(line []byte) {
	if isBlank(line) {
		return
	}
	for s.sent >= s.room {
		s.suspend()
	}
	encoded, err := tuple.FromJSON(emptied(s.message.Tuple), line)
	if err == nil && !tuple.IsMap(encoded) {
		err = errors.New("it is another kind of JSON value")
	}
	if s.message.Tuple = encoded; err == nil {
		stopIf(s.out.Emit(&s.message))
	} else {
		stopIf(s.out.Reject(&component.BadInput{
			Raw:    line,
			Origin: fmt.Sprintf("stdout:%d", s.lines),
			Reason: fmt.Sprintf("the line is not a JSON object: %v (stdout is for tuples, and stderr is the log)", err),
		}))
	}
	s.sent++
	s.watch.progress()
	s.wentWell()
}

// yielded ends Next, so that lines do not wait for a long computation that follows them.
func (s *stdioSpout) yielded() {
	if s.sent > 0 {
		began := s.watch.mark()
		s.suspend()
		s.watch.excuse(began, 0)
	}
}

// Sleep leaves the waiting to the engine, whose goroutine may have other tasks to serve.
func (s *stdioSpout) Sleep(d time.Duration) {
	if s.sent > 0 {
		s.flushBeforeSleep(s.out, d)
	}
	for d > 0 {
		wait := max(0, min(d, s.watch.remaining()))
		began := s.watch.mark()
		s.wait = wait
		s.suspend()
		d -= time.Since(began)
		// The engine may come back late, as after a pause.
		s.watch.excuse(began, wait)
		s.Check()
	}
}

func (s *stdioSpout) overdue() string {
	return "the program wrote no line on stdout; flush stdout after each line, or raise the limit if its source can be quiet for so long"
}
