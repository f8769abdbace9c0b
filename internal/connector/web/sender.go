package web

import (
	"context"
	"net/http"
	"slices"
	"sync"

	"github.com/shamal-stream/shamal/internal/component"
)

// sender is a task of the http bolt.
type sender struct {
	component.Stateless
	*destination
	ctx     context.Context
	records *recorder
	// client is nil while the files for TLS cannot be read.
	client *http.Client
	// pool is nil if the gate's is used.
	pool *http.Transport
}

// Execute returns once every tuple is settled.
func (s *sender) Execute(in *component.Input, out component.Output) error {
	waiting := s.batches(s.records.read(in, out))
	var outage *outcome
	if err := s.connect(); err != nil {
		outage = unreachable(err.Error())
	}
	concurrency := int(s.config.Integer("concurrency"))
	type result struct {
		batch
		*outcome
	}
	results := make(chan result, concurrency)
	var requests sync.WaitGroup
	defer requests.Wait()
	for flying := 0; flying > 0 || len(waiting) > 0; {
		if len(waiting) > 0 && flying < concurrency {
			b := waiting[0]
			if waiting = waiting[1:]; outage != nil {
				outage.settle(b, out)
			} else {
				flying++
				requests.Go(func() { results <- result{b, s.send(b)} })
			}
			continue
		}
		if err := out.Flush(); err != nil {
			return err
		}
		r := <-results
		flying--
		if r.aboutData && len(r.batch) > 1 {
			waiting = slices.Insert(waiting, 0, r.batch[:len(r.batch)/2], r.batch[len(r.batch)/2:])
			continue
		}
		if r.settle(r.batch, out); r.aboutAll {
			outage = r.outcome
		}
	}
	return nil
}

func (s *sender) Close() error {
	if s.pool != nil {
		s.pool.CloseIdleConnections()
	}
	return nil
}

// outcome is what came of a request.
type outcome struct {
	delivered bool
	cause     component.Cause
	reason    string
	// aboutData says that some of the records may be to blame, and aboutAll that no other request would fare better.
	aboutData, aboutAll bool
}

func unreachable(reason string) *outcome {
	return &outcome{cause: component.Unavailable, reason: reason, aboutAll: true}
}

func (o *outcome) settle(b batch, out component.Output) {
	for _, r := range b {
		if o.delivered {
			out.Ack(r.id)
		} else {
			out.Fail(r.id, o.cause, o.reason)
		}
	}
}
