package worker

import (
	"context"
	"errors"

	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/control"
)

// letterStore is the engine's DeadLetters. The supervisor does the storing, so
// that a worker needs no credentials.
type letterStore struct{ line *control.Line }

// letterBatch bounds the copies that a flood of dead letters takes on its way.
const letterBatch = 4 << 20

func (s letterStore) Store(ctx context.Context, letters []engine.DeadLetter) error {
	for len(letters) > 0 {
		count := 0
		for size := 0; count < len(letters) && size < letterBatch; count++ {
			size += len(letters[count].Tuple) + len(letters[count].Raw) + len(letters[count].Error)
		}
		if err := s.line.CallJSON(ctx, control.StoreLetters, letters[:count], nil); err != nil {
			return err
		}
		letters = letters[count:]
	}
	return nil
}

// redeliverer answers once every letter has its result.
func redeliverer(w *engine.Worker) component.Service {
	return control.JSONService(func(ctx context.Context, letters []engine.DeadLetter) (control.Results, error) {
		failures, err := w.Redeliver(ctx, letters)
		results := control.Results{Errors: make([]string, len(failures))}
		for i, failure := range failures {
			if failure != nil {
				results.Errors[i] = failure.Error()
				results.Ended = results.Ended || errors.Is(failure, engine.ErrEnded)
			}
		}
		return results, err
	})
}
