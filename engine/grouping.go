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
	bolt   *node
	fields []string
	// choose appends the tuple's destinations. Its error is a refusal.
	choose func(to []*outbox, task int, t []byte) ([]*outbox, error)
	// boxes has one for each of the bolt's tasks.
	boxes []*outbox
}

func newRoute(w *Worker, s subscription) *route {
	input := s.bolt.Inputs[s.input]
	r := &route{bolt: s.bolt, fields: input.Fields}
	var local []*outbox
	for i := range s.bolt.Tasks {
		task := s.bolt.firstTask + i
		box := &outbox{task: task, input: s.input, peer: w.plan.tasks[task].worker, inbox: w.inboxes[task]}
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
		r.choose = r.byKeyGroup
	case topology.PartialKey:
		r.choose = r.byPartialKey
	case topology.Direct:
		r.choose = r.byTask
	case topology.All:
		r.choose = always(r.boxes)
	case topology.Global:
		r.choose = always(r.boxes[:1])
	case topology.LocalOrShuffle, topology.None:
		r.choose = newShuffle(w, local).choose
	default:
		r.choose = newShuffle(w, r.boxes).choose
	}
	return r
}

func always(boxes []*outbox) func([]*outbox, int, []byte) ([]*outbox, error) {
	return func(to []*outbox, _ int, _ []byte) ([]*outbox, error) { return append(to, boxes...), nil }
}

func (r *route) byKeyGroup(to []*outbox, _ int, t []byte) ([]*outbox, error) {
	hash, missing := tuple.KeyHash(t, r.fields)
	if missing >= 0 {
		return to, r.missingField(missing)
	}
	return append(to, r.boxes[tuple.KeyGroup(hash)*len(r.boxes)/tuple.KeyGroups]), nil
}

// byPartialKey gives each key two tasks, and picks the one that has had less.
func (r *route) byPartialKey(to []*outbox, _ int, t []byte) ([]*outbox, error) {
	hash, missing := tuple.KeyHash(t, r.fields)
	if missing >= 0 {
		return to, r.missingField(missing)
	}
	n := uint64(len(r.boxes))
	first := hash >> 32 % n
	box := r.boxes[first]
	if n > 1 {
		if second := r.boxes[(first+1+uint64(uint32(hash))%(n-1))%n]; second.chosen < box.chosen {
			box = second
		}
	}
	box.chosen++
	return append(to, box), nil
}

func (r *route) missingField(index int) error {
	return refusal(fmt.Sprintf("%s groups by %q, which this tuple lacks", r.bolt, r.fields[index]))
}

func (r *route) byTask(to []*outbox, task int, _ []byte) ([]*outbox, error) {
	if task == component.AnyTask {
		return to, refusal(fmt.Sprintf("%s has a direct grouping, so the emit must name one of its tasks", r.bolt))
	}
	if task < 0 || task >= len(r.boxes) {
		return to, refusal(fmt.Sprintf("a direct emit names task %d, but %s has tasks 0 to %d", task, r.bolt, len(r.boxes)-1))
	}
	return append(to, r.boxes[task]), nil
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
	dealsPerSurvey = 32
	maxSurveyed    = 32
	// loadSlack keeps tasks with next to no backlog in the same class.
	loadSlack = 1 << 10
)

func newShuffle(w *Worker, boxes []*outbox) *shuffle {
	// Senders start apart, so that their first tuples do not all go to task 0.
	return &shuffle{worker: w, boxes: boxes, start: rand.IntN(len(boxes)), dealt: dealsPerSurvey}
}

func (s *shuffle) choose(to []*outbox, _ int, _ []byte) ([]*outbox, error) {
	if len(s.boxes) == 1 {
		return append(to, s.boxes[0]), nil
	}
	if s.dealt == dealsPerSurvey {
		s.survey()
	}
	s.dealt++
	if s.turn++; s.turn >= len(s.eligible) {
		s.turn = 0
	}
	return append(to, s.eligible[s.turn]), nil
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
