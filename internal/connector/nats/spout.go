package nats

import (
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/payload"
	"github.com/shamal-stream/shamal/internal/tuple"
)

// idleWait is long, since the spout is woken when messages arrive.
const idleWait = time.Minute

// spout emits what its reader has pulled, and tells it what has settled.
type spout struct {
	*reader
	decoder          *payload.Decoder
	taken            []delivery
	message          component.Message
	cursor, metadata []byte
}

var _ component.Partitioned = (*spout)(nil)

func openSpout(ctx context.Context, plan *spoutPlan, task component.Task) (component.Spout, error) {
	r, err := startReader(ctx, plan, task)
	if err != nil {
		return nil, err
	}
	return &spout{reader: r, decoder: payload.NewDecoder(plan.config, task.MaxTupleSize)}, nil
}

func (s *spout) Activate() error {
	s.holdings.setActive(true)
	return nil
}

func (s *spout) Deactivate() error {
	s.holdings.setActive(false)
	return nil
}

func (s *spout) Next(room int, out component.SpoutOutput) (component.Pause, error) {
	s.taken = s.holdings.take(s.taken[:0], room)
	defer clear(s.taken)
	for i := range s.taken {
		if err := s.emit(&s.taken[i], out); err != nil {
			return component.Pause{}, err
		}
	}
	if len(s.taken) < room {
		return component.Pause{Wait: idleWait}, nil
	}
	return component.Pause{}, nil
}

func (s *spout) emit(d *delivery, out component.SpoutOutput) error {
	s.cursor = binary.AppendUvarint(s.cursor[:0], d.sequence)
	t, err := s.decode(d)
	if err != nil {
		bad := s.decoder.BadInput(d.message.Data, s.plan.origin(s.cursor), err)
		bad.WithVerdict, bad.ID = true, d.id
		return out.Reject(&bad)
	}
	s.message = component.Message{Task: component.AnyTask, Tuple: t, Tracking: component.WithVerdict, ID: d.id, Cursor: s.cursor, Latest: component.NoTime}
	if !s.task.Timed {
		return out.Emit(&s.message)
	}
	s.message.Latest = s.timeline.before(d.sequence)
	err = out.Emit(&s.message)
	s.timeline.record(d.sequence, s.message.Latest)
	return err
}

func (s *spout) decode(d *delivery) ([]byte, error) {
	if s.decoder.WantsMetadata() {
		// The client leaves out the headers that it cannot parse.
		if m := d.message; m.Header == nil && bodySize(m) > len(m.Data) {
			return nil, errors.New("the message's headers cannot be read; mend its publisher, or leave out metadata")
		}
		s.metadata = appendMetadata(s.metadata[:0], s.plan.stream, d)
	}
	return s.decoder.Decode(d.message.Data, s.metadata)
}

func appendMetadata(dst []byte, stream string, d *delivery) []byte {
	dst = tuple.AppendMapHeader(dst, 6)
	dst = tuple.AppendString(tuple.AppendString(dst, "stream"), stream)
	dst = tuple.AppendInt(tuple.AppendString(dst, "sequence"), int64(d.sequence))
	dst = payload.AppendOpaque(tuple.AppendString(dst, "subject"), []byte(d.message.Subject))
	dst = tuple.AppendInt(tuple.AppendString(dst, "timestamp"), d.stored.UnixMilli())
	dst = tuple.AppendInt(tuple.AppendString(dst, "delivery"), int64(d.attempt))
	headers := d.message.Header
	dst = tuple.AppendMapHeader(tuple.AppendString(dst, "headers"), len(headers))
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		if dst = tuple.AppendString(dst, name); len(headers[name]) != 1 {
			dst = tuple.AppendArrayHeader(dst, len(headers[name]))
		}
		for _, value := range headers[name] {
			dst = payload.AppendOpaque(dst, []byte(value))
		}
	}
	return dst
}

func (s *spout) Settled(verdicts []component.Verdict) error {
	s.holdings.settle(verdicts)
	return nil
}

func (s *spout) Frontiers(dst []component.Frontier) ([]component.Frontier, bool) {
	frontier, known := s.timeline.current(time.Now())
	return append(dst, frontier), known
}

func (s *spout) Close() error {
	s.stop()
	return nil
}
