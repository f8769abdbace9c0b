package shamal

import (
	"io"
	"math"
	"strconv"
	"time"

	"github.com/shamal-stream/shamal/guest-sdk/go/internal/abi"
)

// Spout is a source of messages, which the host tracks and replays. It is rich
// if it gives them ids, with [Source.ID], and hears their verdicts. Only Next
// is required. A panic or an error stops the instance, and the host starts a
// new one from the last settled cursor.
type Spout struct {
	// Fields and Streams are as for [Bolt].
	Fields  []string
	Streams []Stream

	// Open runs first. See [Task.ResumeCursor].
	Open func(task *Task) error
	// Next emits what is ready, ideally [Source.Room] messages, and returns io.EOF
	// itself, unwrapped, when the input has ended. It should call [Source.Wait] and
	// not block.
	Next func(out *Source) error
	// Verdict gives the final outcome of a message that was emitted with an id.
	Verdict func(task *Task, id uint64, outcome Outcome) error
	// Activate runs before the first Next and after a pause, and Deactivate at a pause.
	Activate   func(task *Task) error
	Deactivate func(task *Task) error
	// Close runs last, on a clean stop.
	Close func(task *Task) error
}

// Outcome is how a message ended.
type Outcome uint8

const (
	// Acked means that every tuple of the message's tree was acked.
	Acked Outcome = iota
	// DeadLettered means that the message is stored as a dead letter.
	DeadLettered
)

func (s Spout) bind(task *Task) role {
	source := &Source{Task: task}
	r := role{kind: "spout", fields: s.Fields, streams: s.Streams, open: s.Open, close: s.Close}
	if s.Next == nil {
		r.missing = "Next"
	}
	r.serve = func(call, size int32) (int32, error) {
		switch call {
		case abi.Next:
			return source.next(s.Next, size)
		case abi.Verdicts:
			return 0, source.verdicts(s.Verdict, size)
		case abi.Activate:
			return 0, callIfSet(s.Activate, task)
		case abi.Deactivate:
			return 0, callIfSet(s.Deactivate, task)
		}
		return 0, nil
	}
	return r
}

// Source is where a [Spout] emits.
type Source struct {
	*Task
	payload    []byte
	room, sent int
	// wait is in milliseconds, or -1 if Wait has not been called.
	wait int32
}

func (s *Source) read(size int32) []byte {
	if cap(s.payload) < int(size) {
		s.payload = make([]byte, size, 2*size)
	}
	s.out.host.Input(s.payload[:size])
	return s.payload[:size]
}

func (s *Source) next(next func(*Source) error, size int32) (int32, error) {
	s.room, s.sent, s.wait = int(abi.Uint32(s.read(size))), 0, -1
	switch err := next(s); {
	case err == io.EOF: //nolint:errorlint // A wrapped EOF is a read that failed, not the end of input.
		return abi.InputEnded, nil
	case err != nil:
		s.out.flush() // What was read before the error is good, and may not come again.
		return 0, err
	case s.wait >= 0:
		return s.wait, nil
	case s.sent == 0:
		return 1, nil
	}
	return 0, nil
}

func (s *Source) verdicts(hear func(*Task, uint64, Outcome) error, size int32) error {
	if hear == nil {
		return nil
	}
	for row := s.read(size); len(row) > 0; row = row[abi.VerdictSize:] {
		if err := hear(s.Task, abi.Uint64(row), Outcome(row[8])); err != nil {
			return err
		}
	}
	return nil
}

// Room returns how many more messages this call can emit without blocking.
// Each emit and each bad input takes one.
func (s *Source) Room() int { return max(s.room-s.sent, 0) }

// Wait asks for a pause after this call, rounded up to a millisecond. Without
// it there is none, or a millisecond if the call emitted nothing.
func (s *Source) Wait(d time.Duration) {
	d = min(max(d, 0), math.MaxInt32*time.Millisecond)
	s.wait = int32((d + time.Millisecond - 1) / time.Millisecond)
}

// Progress says how much of a finite input has been read, in any one unit.
func (s *Source) Progress(done, total int64) {
	b := s.out.begin(abi.OpProgress, 0, 0)
	s.out.end(abi.AppendUint64(abi.AppendUint64(b, uint64(max(done, 0))), uint64(max(total, 0))))
}

// BadInput is input that cannot be made a tuple.
type BadInput struct {
	// Origin says where it was read, such as "orders.csv:12", and Err what is wrong.
	Origin string
	Err    error
	Raw    []byte
	// Cursor is optional, and as for [Message.Cursor].
	Cursor []byte
}

// BadInput stores input as a dead letter.
func (s *Source) BadInput(bad BadInput) {
	_, reason := explain(bad.Err)
	b := abi.AppendUint32(s.out.begin(abi.OpBadInput, 0, 0), cursorSize(bad.Cursor))
	b = abi.AppendUint32(abi.AppendUint32(b, uint32(len(bad.Origin))), uint32(len(reason)))
	b = append(append(append(b, bad.Cursor...), bad.Origin...), reason...)
	s.sent++
	s.out.end(append(b, bad.Raw...))
}

// Emit sends a tracked message of these fields on the default stream.
func (s *Source) Emit(fields ...Field) { s.message().Emit(fields...) }

// Stream starts a message; see [Message.Stream].
func (s *Source) Stream(name string) Message { return s.message().Stream(name) }

// Direct starts a message; see [Message.Direct].
func (s *Source) Direct(task int) Message { return s.message().Direct(task) }

// Cursor starts a message; see [Message.Cursor].
func (s *Source) Cursor(cursor []byte) Message { return s.message().Cursor(cursor) }

// ID starts a tracked message whose outcome goes to the spout's Verdict.
func (s *Source) ID(id uint64) Message {
	m := s.message()
	m.tracking, m.id = abi.TrackedWithID, id
	return m
}

// Untracked starts a message that is delivered at most once.
func (s *Source) Untracked() Message {
	m := s.message()
	m.tracking = abi.Untracked
	return m
}

func (s *Source) message() Message {
	return Message{source: s, stream: s.defaultStream, direct: abi.AnyTask, tracking: abi.Tracked}
}

// Message says how a spout's emit is sent. Its methods return changed copies,
// and nothing is sent until Emit.
type Message struct {
	source   *Source
	cursor   []byte
	id       uint64
	stream   int
	direct   uint32
	tracking byte
}

// Stream chooses a declared stream. Any other name is a panic.
func (m Message) Stream(name string) Message {
	m.stream = m.source.stream(name)
	return m
}

// Direct chooses the receiving task, from 0 to below [Task.DirectTasks].
func (m Message) Direct(task int) Message {
	m.direct = directTask(task)
	return m
}

// Cursor attaches up to 64 KiB that mean "go on after this message". Emit copies
// them. [Task.ResumeCursor] returns the last one with nothing unsettled before it.
func (m Message) Cursor(cursor []byte) Message {
	m.cursor = cursor
	return m
}

// Emit sends a message of these fields.
func (m Message) Emit(fields ...Field) {
	if m.stream < 0 {
		m.source.undeclared(defaultStream)
	}
	out := &m.source.out
	b := abi.AppendUint32(out.begin(abi.OpMessage, m.tracking, uint16(m.stream)), m.direct)
	b = append(abi.AppendUint64(abi.AppendUint32(b, cursorSize(m.cursor)), m.id), m.cursor...)
	m.source.sent++
	out.end(appendMap(b, fields))
}

func cursorSize(cursor []byte) uint32 {
	if len(cursor) > abi.MaxCursor {
		panic("a cursor has " + strconv.Itoa(len(cursor)) + " bytes, and the limit is " + strconv.Itoa(abi.MaxCursor))
	}
	return uint32(len(cursor))
}
