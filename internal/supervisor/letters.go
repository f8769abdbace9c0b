package supervisor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/control"
	"github.com/shamal-stream/shamal/internal/wait"
)

func (g *Group) storeLetters(ctx context.Context, letters []engine.DeadLetter) (struct{}, error) {
	for i := range letters {
		letter := &letters[i]
		letter.Error, letter.Origin = g.config.Redactor.Text(letter.Error), g.config.Redactor.Text(letter.Origin)
	}
	return struct{}{}, g.config.DeadLetters.Store(ctx, letters)
}

// Replay sends dead letters through the topology again, and returns a result
// for each. Its own error wraps engine.ErrEnded if their source has ended.
func (g *Group) Replay(ctx context.Context, letters []engine.DeadLetter) ([]error, error) {
	shares := map[*slot][]int{}
	for i, letter := range letters {
		s := g.hostOf(letter.Source, letter.Task)
		shares[s] = append(shares[s], i)
	}
	failures := make([]error, len(letters))
	group, ctx := errgroup.WithContext(ctx)
	for s, indexes := range shares {
		group.Go(func() error {
			var batch []engine.DeadLetter
			for _, i := range indexes {
				batch = append(batch, letters[i])
			}
			results, err := s.redeliver(ctx, batch)
			for at, text := range results {
				if text != "" {
					failures[indexes[at]] = errors.New(g.config.Redactor.Text(text))
				}
			}
			return err
		})
	}
	return failures, group.Wait()
}

// redeliveryDeaths keeps a letter that kills its worker from doing so for ever.
const redeliveryDeaths = 3

func (s *slot) redeliver(ctx context.Context, letters []engine.DeadLetter) ([]string, error) {
	for range redeliveryDeaths {
		p, err := s.awaitOpened(ctx)
		if err != nil {
			return nil, err
		}
		var results control.Results
		switch err := p.line.CallJSON(ctx, control.Redeliver, letters, &results); {
		case errors.Is(err, control.ErrHungUp):
		case results.Ended:
			return nil, fmt.Errorf("%q %w", letters[0].Source, engine.ErrEnded)
		default:
			return results.Errors, err
		}
	}
	died := fmt.Sprintf("worker %d died %d times under this letter or those beside it; replay them one at a time", s.index, redeliveryDeaths)
	return slices.Repeat([]string{died}, len(letters)), nil
}

func (s *slot) awaitOpened(ctx context.Context) (*process, error) {
	for {
		state := s.snapshot()
		if state.process != nil && state.status.Opened && !wait.Closed(state.process.exited) {
			return state.process, nil
		}
		select {
		case <-state.heard:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}
