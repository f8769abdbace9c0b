package wasmhost

import (
	"context"
	"math"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
)

// exhausted is what next returns when the input has ended.
const exhausted = -1

type abiBolt struct{ *abiGuest }

func (d *definition) openBolt(ctx context.Context, task component.Task) (component.Bolt, error) {
	g, err := d.open(ctx, task)
	if err != nil {
		return nil, err
	}
	return abiBolt{g}, nil
}

func (b abiBolt) Execute(in *component.Input, out component.Output) error {
	if in.Len() == 0 {
		return b.failure
	}
	b.batch = in
	return b.into(out, callExecute)
}

func (b abiBolt) Tick(out component.Output) error   { return b.into(out, callTick) }
func (b abiBolt) Drain(out component.Output) error  { return b.into(out, callDrain) }
func (b abiBolt) Finish(out component.Output) error { return b.into(out, callFinish) }

func (b abiBolt) into(out component.Output, c call) error {
	b.boltOutput = out
	return b.invoke(c, nil)
}

type abiSpout struct {
	*abiGuest
	// buffer holds the payload of next or verdicts.
	buffer []byte
}

func (d *definition) openSpout(ctx context.Context, task component.Task) (component.Spout, error) {
	g, err := d.open(ctx, task)
	if err != nil {
		return nil, err
	}
	return &abiSpout{abiGuest: g}, nil
}

func (s *abiSpout) Activate() error   { return s.invoke(callActivate, nil) }
func (s *abiSpout) Deactivate() error { return s.invoke(callDeactivate, nil) }

func (s *abiSpout) Next(room int, out component.SpoutOutput) (component.Pause, error) {
	s.spoutOutput = out
	s.buffer = le.AppendUint32(s.buffer[:0], uint32(min(max(room, 0), math.MaxInt32)))
	result, err := s.enter(callNext, s.buffer)
	switch {
	case err != nil:
		return component.Pause{}, err
	case result < exhausted:
		s.failure = violation("next returned %d, and must return -1 or more", result)
		return component.Pause{}, s.failure
	case result == exhausted:
		return component.Pause{Exhausted: true}, nil
	}
	return component.Pause{Wait: time.Duration(result) * time.Millisecond}, nil
}

func (s *abiSpout) Settled(verdicts []component.Verdict) error {
	s.buffer = s.buffer[:0]
	for _, v := range verdicts {
		var outcome byte
		if v.DeadLettered {
			outcome = 1
		}
		s.buffer = append(le.AppendUint64(s.buffer, v.ID), outcome)
	}
	return s.invoke(callVerdicts, s.buffer)
}
