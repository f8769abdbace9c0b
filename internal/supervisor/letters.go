package supervisor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/control"
)

// storeFor keeps a worker's dead letters without holding up its other messages.
func (g *Group) storeFor(p *process, payload []byte) error {
	var request control.Letters
	if err := json.Unmarshal(payload, &request); err != nil {
		return err
	}
	for i := range request.Letters {
		letter := &request.Letters[i]
		letter.Error, letter.Origin = g.config.Redactor.Text(letter.Error), g.config.Redactor.Text(letter.Origin)
	}
	g.storing.Go(func() {
		results := control.Results{ID: request.ID}
		if err := g.config.DeadLetters.Store(g.storingCtx, request.Letters); err != nil {
			results.Errors = []string{err.Error()}
		}
		p.order(control.KindStored, results)
	})
	return nil
}

// Hosts reports whether a task's dead letters are for this group to replay.
func (g *Group) Hosts(source string, task int) bool { return g.senderOf(source, task) != nil }

func (g *Group) senderOf(source string, task int) *slot {
	worker := g.senders(source, task)
	if at := slices.IndexFunc(g.slots, func(s *slot) bool { return s.index == worker }); at >= 0 {
		return g.slots[at]
	}
	return nil
}

// Replay sends dead letters through the topology again, and returns a result
// for each. Its own error wraps engine.ErrEnded if their source has ended.
func (g *Group) Replay(ctx context.Context, letters []engine.DeadLetter) ([]error, error) {
	shares := map[*slot][]int{}
	for i, letter := range letters {
		s := g.senderOf(letter.Source, letter.Task)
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
		id, answer := p.redeliveries.Begin()
		p.order(control.KindRedeliver, control.Letters{ID: id, Letters: letters})
		select {
		case results := <-answer:
			if results.Ended {
				return nil, fmt.Errorf("%q %w", letters[0].Source, engine.ErrEnded)
			}
			return results.Errors, nil
		case <-p.ended:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	died := fmt.Sprintf("worker %d died %d times under this letter or those beside it; replay them one at a time", s.index, redeliveryDeaths)
	return slices.Repeat([]string{died}, len(letters)), nil
}

func (s *slot) awaitOpened(ctx context.Context) (*process, error) {
	for {
		state := s.snapshot()
		if state.process != nil && state.status.Opened && !closed(state.process.exited) {
			return state.process, nil
		}
		select {
		case <-state.heard:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}
