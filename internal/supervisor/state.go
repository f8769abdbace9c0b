package supervisor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/checkpoint"
	"github.com/shamal-stream/shamal/internal/control"
)

// newLog returns nil for a worker with no state.
func (g *Group) newLog(worker int) *checkpoint.Log {
	var owns []checkpoint.Range
	for _, task := range engine.StateOf(g.config.Topology, g.config.Checked.Descriptions, worker) {
		if last := len(owns) - 1; last >= 0 && owns[last].Bolt == task.Bolt && owns[last].To == task.From {
			owns[last].To = task.To
		} else {
			owns = append(owns, checkpoint.Range(task))
		}
	}
	if owns == nil {
		return nil
	}
	return checkpoint.NewLog(g.config.State, worker, owns, g.config.Log.With(zap.Int("worker", worker)))
}

func (s *slot) checkpoint(ctx context.Context, segment []byte) ([]byte, error) {
	s.checkpointing.Lock()
	defer s.checkpointing.Unlock()
	return nil, s.checkpoints.Append(ctx, segment)
}

const (
	// loadSize is how much state a worker is sent at a time.
	loadSize     = 1 << 20
	restorePause = time.Second
)

// restore waits out an outage of the store. To send an entry twice does no harm.
func (s *slot) restore(ctx context.Context, _ []byte) ([]byte, error) {
	s.checkpointing.Lock()
	defer s.checkpointing.Unlock()
	p, began := s.snapshot().process, time.Now()
	for tries := 0; ; tries++ {
		load := loader{ctx: ctx, line: p.line}
		err := s.checkpoints.Restore(ctx, load.add)
		if err == nil {
			err = load.send()
		}
		if err == nil && load.entries > 0 {
			s.log.Info(fmt.Sprintf("restored %d entries of state in %s", load.entries, time.Since(began).Round(time.Millisecond)))
		}
		if err == nil || ctx.Err() != nil || checkpoint.IsLost(err) || errors.Is(err, load.refusal) {
			return nil, err
		}
		if tries%30 == 0 {
			s.log.Warn("cannot restore state yet", zap.Error(err))
		}
		select {
		case <-time.After(restorePause):
		case <-ctx.Done():
		}
	}
}

// loader sends entries to a worker as small segments.
type loader struct {
	ctx           context.Context
	line          *control.Line
	segment       bytes.Buffer
	writer        *checkpoint.Writer
	size, entries int
	refusal       error
}

func (l *loader) add(key, value []byte) error {
	if l.writer == nil {
		l.segment.Reset()
		l.writer = checkpoint.NewWriter(&l.segment)
	}
	l.size, l.entries = l.size+len(key)+len(value), l.entries+1
	if err := l.writer.Add(key, value); err != nil || l.size < loadSize {
		return err
	}
	return l.send()
}

func (l *loader) send() error {
	if l.writer == nil {
		return nil
	}
	if l.refusal = l.writer.Close(); l.refusal == nil {
		_, l.refusal = l.line.Call(l.ctx, control.Load, l.segment.Bytes())
	}
	l.writer, l.size = nil, 0
	return l.refusal
}
