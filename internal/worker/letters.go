package worker

import (
	"context"
	"errors"

	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/control"
)

// letterStore is the engine's DeadLetters. The supervisor does the storing, so
// that a worker needs no credentials.
type letterStore struct {
	events *control.Writer
	calls  control.Calls
}

// letterBatch bounds the copies that a flood of dead letters takes on its way.
const letterBatch = 4 << 20

func (s *letterStore) Store(ctx context.Context, letters []engine.DeadLetter) error {
	for len(letters) > 0 {
		count := 0
		for size := 0; count < len(letters) && size < letterBatch; count++ {
			size += len(letters[count].Tuple) + len(letters[count].Raw) + len(letters[count].Error)
		}
		if err := s.storeBatch(ctx, letters[:count]); err != nil {
			return err
		}
		letters = letters[count:]
	}
	return nil
}

func (s *letterStore) storeBatch(ctx context.Context, letters []engine.DeadLetter) error {
	id, answer := s.calls.Begin()
	if err := s.events.SendJSON(control.KindStore, control.Letters{ID: id, Letters: letters}); err != nil {
		return err
	}
	select {
	case results := <-answer:
		if len(results.Errors) > 0 {
			return errors.New(results.Errors[0])
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// redeliver answers once every letter has its result, or not at all if the worker halts.
func (s *share) redeliver(ctx context.Context, w *engine.Worker, request control.Letters) {
	failures, err := w.Redeliver(ctx, request.Letters)
	if err != nil {
		return
	}
	results := control.Results{ID: request.ID, Errors: make([]string, len(failures))}
	for i, failure := range failures {
		if failure != nil {
			results.Errors[i] = failure.Error()
			results.Ended = results.Ended || errors.Is(failure, engine.ErrEnded)
		}
	}
	s.send(control.KindRedelivered, results)
}
