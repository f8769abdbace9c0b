package engine

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/internal/tuple"
)

// route applies one subscription's grouping for one sender.
type route struct {
	bolt     *node
	fields   []string
	grouping chooser
	shuffle  *shuffle
	// boxes has one for each of the bolt's tasks.
	boxes []*outbox
}

// chooser is a grouping, in a form that is quick to switch on.
type chooser uint8

const (
	// toAll also serves global, and a shuffle of one task, once boxes has just that task.
	toAll chooser = iota
	byShuffle
	byKeyGroup
	byPartialKey
	byTask
)

func newRoute(w *Worker, s subscription) *route {
	input := s.bolt.Inputs[s.input]
	r := &route{bolt: s.bolt, fields: input.Fields}
	var local []*outbox
	for i := range s.bolt.Tasks {
		task := s.bolt.firstTask + i
		box := &outbox{task: task, input: s.input, peer: w.plan.tasks[task].worker, inbox: w.inboxes[task], stamped: s.bolt.stamped()}
		r.boxes = append(r.boxes, box)
		if box.inbox != nil {
			local = append(local, box)
		}
	}
	if len(local) == 0 {
		local = r.boxes
	}
	switch input.Grouping {
	case topology.Fields:
		r.grouping = byKeyGroup
	case topology.PartialKey:
		r.grouping = byPartialKey
	case topology.Direct:
		r.grouping = byTask
	case topology.All:
	case topology.Global:
		r.boxes = r.boxes[:1]
	case topology.LocalOrShuffle, topology.None:
		r.boxes = local
		fallthrough
	default:
		if len(r.boxes) > 1 {
			r.grouping, r.shuffle = byShuffle, newShuffle(w, r.boxes)
		}
	}
	return r
}

// choose returns a tuple's destinations, in a slice that is the route's. Its error is a refusal.
func (r *route) choose(task int, t []byte) ([]*outbox, error) {
	switch r.grouping {
	case toAll:
		return r.boxes, nil
	case byShuffle:
		return r.shuffle.choose(), nil
	case byTask:
		return r.byTask(task)
	}
	var hash uint64
	var missing int
	if len(r.boxes) == 1 { // Any hash would pick it.
		missing = tuple.Lacks(t, r.fields)
	} else {
		hash, missing = tuple.KeyHash(t, r.fields)
	}
	switch {
	case missing >= 0:
		return nil, refusal(fmt.Sprintf("%s groups by %q, which this tuple lacks", r.bolt, r.fields[missing]))
	case r.grouping == byPartialKey:
		return r.byPartialKey(hash), nil
	}
	return r.boxes[tuple.KeyGroup(hash)*len(r.boxes)/tuple.KeyGroups:][:1], nil
}

// byPartialKey gives each key two tasks, and picks the one that has had less.
func (r *route) byPartialKey(hash uint64) []*outbox {
	n := uint64(len(r.boxes))
	task := hash >> 32 % n
	if n > 1 {
		if other := (task + 1 + uint64(uint32(hash))%(n-1)) % n; r.boxes[other].chosen < r.boxes[task].chosen {
			task = other
		}
	}
	r.boxes[task].chosen++
	return r.boxes[task:][:1]
}

func (r *route) byTask(task int) ([]*outbox, error) {
	if task == component.AnyTask {
		return nil, refusal(fmt.Sprintf("%s has a direct grouping, so the emit must name one of its tasks", r.bolt))
	}
	if task < 0 || task >= len(r.boxes) {
		return nil, refusal(fmt.Sprintf("a direct emit names task %d, but %s has tasks 0 to %d", task, r.bolt, len(r.boxes)-1))
	}
	return r.boxes[task:][:1], nil
}

// shuffle deals tuples in turn to the tasks that are not far behind the others.
type shuffle struct {
	worker *Worker
	boxes  []*outbox
	// start is where the next survey of the boxes begins.
	start    int
	eligible []*outbox
	turn     int
	dealt    int
}

const (
	// A survey reads shared counters, so it is done once in so many tuples, and
	// of so many tasks at most.
	dealsPerSurvey = 64
	maxSurveyed    = 32
	// loadSlack keeps tasks with next to no backlog in the same class.
	loadSlack = 1 << 10
)

func newShuffle(w *Worker, boxes []*outbox) *shuffle {
	// Senders start apart, so that their first tuples do not all go to task 0.
	return &shuffle{worker: w, boxes: boxes, start: rand.IntN(len(boxes)), dealt: dealsPerSurvey}
}

func (s *shuffle) choose() []*outbox {
	if s.dealt == dealsPerSurvey {
		s.survey()
	}
	s.dealt++
	if s.turn++; s.turn >= len(s.eligible) {
		s.turn = 0
	}
	return s.eligible[s.turn:][:1]
}

func (s *shuffle) survey() {
	var loads [maxSurveyed]int
	count, least := min(len(s.boxes), maxSurveyed), math.MaxInt
	for i := range count {
		loads[i] = s.boxes[(s.start+i)%len(s.boxes)].load(s.worker)
		least = min(least, loads[i])
	}
	s.eligible = s.eligible[:0]
	for i := range count {
		if loads[i]/2 <= least+loadSlack/2 || loads[i] == least {
			s.eligible = append(s.eligible, s.boxes[(s.start+i)%len(s.boxes)])
		}
	}
	s.start, s.dealt = (s.start+count)%len(s.boxes), 0
}
