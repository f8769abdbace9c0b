package rewrite

import (
	"math"
	"slices"
)

// goFunction is a function as a graph. Its first run is where a call starts.
type goFunction struct {
	runs    []*run
	byPC    []*run // as in Go's table, the default last
	started int    // runs that have a position
	// These are from the stack pointer at the call: its value when a goroutine resumes, its
	// lowest value, and the end of the arguments and results that the function touches.
	resumedAt, bottom, top int64
}

// seldom is the position of a panic, and of the inside of an if.
const seldom = math.MaxInt

// run is straight code: its statements, then a branch to taken if condition holds, or else to next.
type run struct {
	statements  []*expression
	condition   *expression
	taken, next *run
	position    int // in Go's order, which puts likely code first
	ended       bool

	firstPC, pcs int // the values of $pc that lead here
	returnedTo   bool
	resumes      bool // a goroutine may resume here

	moved  int64 // how far the statements move the stack pointer
	pushed bool  // the last move made room for a return address
	stack  int64 // the stack pointer on entering, from that at the call

	reached bool
	from    []*run
	visit
}

func (g *goFunction) newRun() *run {
	r := &run{position: seldom}
	g.runs = append(g.runs, r)
	return r
}

func (g *goFunction) at(pc uint32) *run { return g.byPC[min(pc, uint32(len(g.byPC)-1))] }

func (r *run) last() *expression {
	if len(r.statements) == 0 {
		return nil
	}
	return r.statements[len(r.statements)-1]
}

// successors returns the likelier last.
func (r *run) successors() []*run {
	switch {
	case r.next == nil:
		return nil
	case r.taken == nil:
		return []*run{r.next}
	case r.taken.position < r.next.position:
		return []*run{r.next, r.taken}
	}
	return []*run{r.taken, r.next}
}

// destination skips runs that only jump.
func (r *run) destination() *run {
	const maxHops = 4
	for hops := 0; hops < maxHops && r != nil && r.onlyJumps(); hops++ {
		r = r.next
	}
	return r
}

func (r *run) onlyJumps() bool {
	return len(r.statements) == 0 && r.taken == nil && r.next != nil && !r.returnedTo
}

func (r *run) onlyTraps() bool { return len(r.statements) == 1 && r.last().op == opUnreachable }

// onlyCalls picks out the call that runs deferred functions, where Go resumes after a recover.
func (r *run) onlyCalls() bool { return len(r.statements) == 3 && r.last().op == opUnwind }

// link finds the ways into each run, and its stack pointer. It fails if that is not the same by every way.
func (g *goFunction) link() bool {
	for _, r := range g.runs {
		r.taken, r.next = r.taken.destination(), r.next.destination()
	}
	var stacks []int64
	if !g.runs[0].reach(0) {
		return false
	}
	for _, r := range g.runs {
		if r.reached && r.next != nil && r.last() != nil && r.last().op == opUnwind {
			stacks = append(stacks, r.stack+r.moved)
		}
	}
	if stacks = slices.Compact(stacks); len(stacks) > 1 {
		return false
	}
	for _, r := range g.runs[1:] {
		if r.resumes = r.pcs > 0 && (r.returnedTo && !r.onlyTraps() || r.onlyCalls()); r.resumes {
			if len(stacks) == 0 || !r.reach(stacks[0]) {
				return false
			}
			g.resumedAt = stacks[0]
		}
	}
	g.runs = slices.DeleteFunc(g.runs, func(r *run) bool { return !r.reached })
	return len(g.runs[0].from) == 0 && g.measureFrame()
}

func (r *run) reach(stack int64) bool {
	if r.reached {
		return r.stack == stack
	}
	r.reached, r.stack = true, stack
	for _, s := range r.successors() {
		if s.from = append(s.from, r); !s.reach(stack + r.moved) {
			return false
		}
	}
	return true
}

func (r *run) walk(visit func(*expression)) {
	for _, e := range r.statements {
		e.walk(visit)
	}
	if r.condition != nil {
		r.condition.walk(visit)
	}
}

// measureFrame also makes each place in the frame count from the stack pointer at the call.
func (g *goFunction) measureFrame() bool {
	for _, r := range g.runs {
		r.walk(func(e *expression) {
			if e.op == opStack32 || e.op == opStack64 {
				e.value += r.stack
				g.bottom = min(g.bottom, e.value)
			} else if e.isAccess() && e.operands[0].op == opStack32 {
				g.top = max(g.top, e.operands[0].value+e.accessEnd())
			}
		})
	}
	return -g.bottom <= maxGoFrame && g.top <= maxGoFrame
}
