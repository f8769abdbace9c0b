package web

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"time"
)

// maxQueueTime is how long a request may wait for its first message to be emitted.
const maxQueueTime = 5 * time.Second

var (
	inactive = Refusal(NotTaken, "the spout is not active")
	busy     = Refusal(http.StatusTooManyRequests, "the topology is behind, and took nothing of this request; send it again shortly")
)

func (s *spout) serveRequest(ctx context.Context, body []byte) ([]byte, error) {
	if refusal := s.reserve(len(body)); refusal != nil {
		return refusal.Bytes(), nil
	}
	defer s.serving.Done()
	r := &request{name: rand.Text(), size: len(body), answered: make(chan Answer, 1)}
	if at := s.enqueue(r, s.parse(r, body)); at != nil {
		return at.Bytes(), nil
	}
	s.task.Wake()
	return s.await(ctx, r).Bytes(), nil
}

// reserve comes before parsing, so that a refusal costs no memory.
func (s *spout) reserve(size int) *Answer {
	s.mu.Lock()
	defer s.mu.Unlock()
	refusal := s.refusal()
	if refusal == nil && s.queued >= s.maxQueued {
		refusal = &busy
	}
	if refusal == nil {
		s.queued += size
		s.serving.Add(1)
	}
	return refusal
}

// refusal lets one request pass the limit, or else a large one would never get in.
func (s *spout) refusal() *Answer {
	switch {
	case !s.active:
		return &inactive
	case s.unsettled >= s.maxUnsettled:
		return &busy
	}
	return nil
}

// parse returns an answer if there is nothing to emit.
func (s *spout) parse(r *request, body []byte) *Answer {
	var err error
	if r.objects, err = parseBody(body); err != nil {
		return new(Refusal(http.StatusBadRequest, "%.300s; send a JSON object, an array of them, or one on each line. Nothing was taken", err))
	}
	limit := s.task.MaxTupleSize
	if s.MaxReply > 0 {
		limit -= len(requestField) + maxTicketSize
	}
	for i, object := range r.objects {
		if len(object) > limit {
			return new(Refusal(http.StatusRequestEntityTooLarge, "message %d makes a tuple of %d bytes, and the limit is %d; split it. Nothing was taken", i+1, len(object), limit))
		}
	}
	if r.total = len(r.objects); r.total == 0 {
		return new(s.success(r))
	}
	return nil
}

// enqueue keeps the request's reservation only if it returns nil.
func (s *spout) enqueue(r *request, early *Answer) *Answer {
	s.mu.Lock()
	defer s.mu.Unlock()
	if early == nil {
		early = s.refusal()
	}
	if early != nil {
		s.queued -= r.size
		return early
	}
	s.queue, s.waiting[r.name] = append(s.queue, r), r
	s.unsettled += r.total
	return nil
}

func (s *spout) await(ctx context.Context, r *request) Answer {
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	stalled := time.NewTimer(min(s.Timeout/2, maxQueueTime))
	defer stalled.Stop()
	for {
		select {
		case a := <-r.answered:
			return a
		case <-stalled.C:
			s.giveUp(r, false)
		case <-ctx.Done():
			s.giveUp(r, true)
		}
	}
}

// giveUp withdraws a request that has not begun. One that has begun goes on, even without its caller.
func (s *spout) giveUp(r *request, evenIfBegun bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.waiting[r.name] == nil:
	case r.emitted == 0:
		s.dequeue(r)
		s.answer(r, busy)
	case evenIfBegun:
		s.answer(r, Refusal(http.StatusGatewayTimeout, "%d of %d messages were not done within %s (timeout); the topology goes on with them", r.total-r.acked-r.deadLettered, r.total, s.Timeout))
	}
}

func (s *spout) success(r *request) Answer {
	text := fmt.Appendf(nil, `{"acked":%d,"dead_lettered":%d`, r.acked, r.deadLettered)
	if s.MaxReply > 0 {
		text = r.replies.appendJSON(append(text, `,"replies":`...))
	}
	return Answer{http.StatusOK, append(text, "}\n"...)}
}
