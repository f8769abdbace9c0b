package web

import (
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/topology"
)

// spout is a task of the http spout. The engine's goroutine calls the methods in
// this file, and each request is served on a goroutine of its own.
type spout struct {
	*Entrance
	task component.Task
	self Task
	// A request is refused while this many messages are unsettled, or this many bytes wait to be emitted.
	maxUnsettled, maxQueued int
	stopServing             []func()
	serving                 sync.WaitGroup
	edited                  []byte

	mu     sync.Mutex
	active bool
	// queue has the requests with messages still to emit.
	queue             []*request
	queued, unsettled int
	// waiting has the requests whose callers have not gone, by name.
	waiting map[string]*request
	// owners has the request of each message that awaits its verdict.
	owners map[uint64]owner
	lastID uint64
}

type owner struct {
	*request
	message int
}

// request is guarded by the spout's lock.
type request struct {
	name string
	size int
	// objects are those not yet emitted.
	objects                             [][]byte
	total, emitted, acked, deadLettered int
	replies                             replies
	// answered gets one value.
	answered chan Answer
}

func openSpout(e *Entrance, t *topology.Topology, task component.Task) *spout {
	s := &spout{
		Entrance: e, task: task, self: Task{e.Spout, task.Index}, waiting: map[string]*request{}, owners: map[uint64]owner{},
		maxUnsettled: t.MaxPending, maxQueued: int(min(16<<20, t.WorkerMemory/64/int64(task.Count))),
	}
	s.stopServing = []func(){
		task.Supervisor.Serve(s.self.RequestMethod(), s.serveRequest),
		task.Supervisor.Serve(s.self.ReplyMethod(), s.serveReplies),
	}
	return s
}

func (s *spout) Activate() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.active = true
	return nil
}

func (s *spout) Next(room int, out component.SpoutOutput) (component.Pause, error) {
	for range room {
		object, id, from := s.take()
		if object == nil {
			return component.Pause{Wait: time.Hour}, nil
		}
		if s.MaxReply > 0 {
			s.edited = appendEdited(s.edited[:0], object, requestField, []byte(ticket{s.self, from.name, from.message}.String()))
			object = s.edited
		}
		if err := out.Emit(&component.Message{Task: component.AnyTask, Tuple: object, Tracking: component.WithVerdict, ID: id}); err != nil {
			return component.Pause{}, err
		}
	}
	return component.Pause{}, nil
}

func (s *spout) take() (object []byte, id uint64, from owner) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.queue) == 0 {
		return nil, 0, owner{}
	}
	r := s.queue[0]
	object, from = r.objects[0], owner{r, r.emitted}
	s.lastID++
	s.owners[s.lastID] = from
	r.emitted++
	if r.objects = r.objects[1:]; len(r.objects) == 0 {
		s.dequeue(r)
	}
	return object, s.lastID, from
}

// dequeue gives up what a request has yet to emit.
func (s *spout) dequeue(r *request) {
	if at := slices.Index(s.queue, r); at == 0 {
		s.queue[0], s.queue = nil, s.queue[1:]
	} else {
		s.queue = slices.Delete(s.queue, at, at+1)
	}
	s.queued -= r.size
	s.unsettled -= len(r.objects)
	r.objects = nil
}

func (s *spout) Settled(verdicts []component.Verdict) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, v := range verdicts {
		r, known := s.owners[v.ID]
		if !known {
			continue
		}
		delete(s.owners, v.ID)
		if s.unsettled--; v.DeadLettered {
			r.deadLettered++
			r.replies.drop(r.message)
		} else {
			r.acked++
		}
		s.answerIfDone(r.request)
	}
	return nil
}

func (s *spout) answerIfDone(r *request) {
	switch {
	case s.waiting[r.name] == nil, len(r.objects) > 0, r.acked+r.deadLettered < r.emitted:
	case r.emitted == 0:
		s.answer(r, inactive)
	case r.emitted < r.total:
		s.answer(r, Refusal(http.StatusServiceUnavailable, "the spout was stopped after the first %d of %d messages, which are done; send the rest again", r.emitted, r.total))
	default:
		s.answer(r, s.success(r))
	}
}

func (s *spout) answer(r *request, a Answer) {
	delete(s.waiting, r.name)
	r.replies = replies{}
	r.answered <- a
}

// Deactivate turns away what is not emitted. The rest is answered as it settles.
func (s *spout) Deactivate() error {
	s.task.Wake() // Or Activate would wait for the end of the last pause.
	s.mu.Lock()
	defer s.mu.Unlock()
	s.active = false
	for len(s.queue) > 0 {
		r := s.queue[0]
		s.dequeue(r)
		s.answerIfDone(r)
	}
	return nil
}

func (s *spout) Close() error {
	for _, stop := range s.stopServing {
		stop()
	}
	err := s.Deactivate()
	s.mu.Lock()
	for _, r := range s.waiting {
		s.answer(r, Refusal(http.StatusServiceUnavailable, "the spout was stopped before the messages were done; some may have been processed, so send them again"))
	}
	s.mu.Unlock()
	s.serving.Wait()
	return err
}
