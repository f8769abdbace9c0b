package kafka

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/payload"
	"github.com/shamal-stream/shamal/internal/tuple"
)

// idleWait is long, since the spout is woken when records arrive.
const idleWait = time.Minute

// spout emits what its reader has fetched, and tells it what has settled.
type spout struct {
	component.Forgetful
	*reader
	decoder  *payload.Decoder
	pending  pendingRecords
	touched  []*partition
	message  component.Message
	metadata []byte
}

var _ component.Partitioned = (*spout)(nil)

func openSpout(ctx context.Context, plan *spoutPlan, task component.Task) (component.Spout, error) {
	r, err := startReader(ctx, plan, task)
	if err != nil {
		return nil, err
	}
	return &spout{reader: r, decoder: payload.NewDecoder(plan.config, task.MaxTupleSize)}, nil
}

func (s *spout) Next(room int, out component.SpoutOutput) (component.Pause, error) {
	for room > 0 {
		taken, ok := s.holdings.take(room)
		if !ok {
			return component.Pause{Wait: idleWait}, s.failure()
		}
		err := s.emitRun(taken, out)
		s.holdings.publish(&s.pending, taken.partition)
		if err != nil {
			return component.Pause{}, err
		}
		room -= len(taken.records)
	}
	return component.Pause{}, nil
}

func (s *spout) emitRun(r run, out component.SpoutOutput) error {
	p := r.partition
	if len(r.records) > 0 {
		s.warnOfDeleted(p, min(r.logStart, r.records[0].Offset))
	} else if p.read.offset == r.from {
		s.warnOfDeleted(p, r.logStart)
		p.read.offset, p.read.epoch = r.to, noEpoch
	}
	for _, record := range r.records {
		p.read.offset, p.read.epoch = record.Offset, record.LeaderEpoch
		// A transaction's marker is fetched only so that the position passes it.
		if !record.Attrs.IsControl() {
			if err := s.emit(p, record, out); err != nil {
				return err
			}
		}
		p.read.offset++
	}
	// Each takes a memory barrier, which between emits would wait for the engine's writes.
	for _, record := range r.records {
		record.Recycle()
	}
	return nil
}

// warnOfDeleted exists because the client goes on from the log's new start without a word.
func (s *spout) warnOfDeleted(p *partition, logStart int64) {
	if p.read.offset < logStart {
		s.task.Log.Warn(fmt.Sprintf("offsets %d to %d of %s were deleted before they were read; raise the topic's retention, or keep the lag lower", p.read.offset, logStart-1, p.id))
	}
}

func (s *spout) emit(p *partition, record *kgo.Record, out component.SpoutOutput) error {
	id := uint64(s.pending.add(p, p.read))
	setOffset(p.cursor, record.Offset)
	t, err := s.decode(record)
	if err != nil {
		bad := s.decoder.BadInput(record.Value, origin(p.cursor), err)
		bad.WithVerdict, bad.ID = true, id
		return out.Reject(&bad)
	}
	s.message = component.Message{Task: component.AnyTask, Tuple: t, Tracking: component.WithVerdict, ID: id, Cursor: p.cursor, Latest: p.read.latest}
	err = out.Emit(&s.message)
	if s.task.Timed {
		p.read.latest = s.message.Latest
	}
	return err
}

func (s *spout) decode(record *kgo.Record) ([]byte, error) {
	if s.decoder.WantsMetadata() {
		s.metadata = appendMetadata(s.metadata[:0], record)
	}
	if record.Value == nil {
		return s.decoder.Tombstone(s.metadata)
	}
	return s.decoder.Decode(record.Value, s.metadata)
}

func appendMetadata(dst []byte, record *kgo.Record) []byte {
	dst = tuple.AppendMapHeader(dst, 6)
	dst = tuple.AppendString(tuple.AppendString(dst, "topic"), record.Topic)
	dst = tuple.AppendInt(tuple.AppendString(dst, "partition"), int64(record.Partition))
	dst = tuple.AppendInt(tuple.AppendString(dst, "offset"), record.Offset)
	dst = tuple.AppendInt(tuple.AppendString(dst, "timestamp"), record.Timestamp.UnixMilli())
	dst = appendNullable(tuple.AppendString(dst, "key"), record.Key)
	dst = tuple.AppendMapHeader(tuple.AppendString(dst, "headers"), len(record.Headers))
	for _, header := range record.Headers {
		dst = appendNullable(tuple.AppendString(dst, header.Key), header.Value)
	}
	return dst
}

func appendNullable(dst, b []byte) []byte {
	if b == nil {
		return tuple.AppendNil(dst)
	}
	return payload.AppendOpaque(dst, b)
}

func (s *spout) Settled(verdicts []component.Verdict) error {
	for _, verdict := range verdicts {
		if p := s.pending.settle(verdict.ID); p != nil && !p.touched {
			p.touched, s.touched = true, append(s.touched, p)
		}
	}
	s.holdings.publish(&s.pending, s.touched...)
	for _, p := range s.touched {
		p.touched = false
	}
	s.touched = s.touched[:0]
	return nil
}

func (s *spout) Frontiers(dst []component.Frontier) ([]component.Frontier, bool) {
	return s.frontiers.appendTo(dst, time.Now())
}

func (s *spout) Close() error { return s.stop() }
