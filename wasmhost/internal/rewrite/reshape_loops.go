package rewrite

import "slices"

// part is a run, or a loop that starts with it.
type part struct {
	*run
	body []part // of a loop
}

// visit is a run's state in the search for loops.
type visit struct {
	number, lowest int
	waiting        bool // to be given a part
	group          int
}

// arranger finds loops as Tarjan's strongly connected components, and then the loops in each.
type arranger struct {
	count, groups int
	stack         []*run
}

// arrange orders the runs so that every branch goes forwards, or to the start of a loop that it is in.
// It fails if a loop has two ways in.
func (g *goFunction) arrange() ([]part, bool) {
	roots := slices.Clone(g.runs)
	roots = append(slices.DeleteFunc(roots, func(r *run) bool { return len(r.from) > 0 || r == g.runs[0] }), g.runs[0])
	parts, ok := new(arranger).arrange(g.runs, roots, nil, 0)
	return parts, ok && !slices.ContainsFunc(g.runs, func(r *run) bool { return r.number == 0 })
}

// arrange orders runs, leaving out the branches to head. Those reached from the last root come first.
func (a *arranger) arrange(runs, roots []*run, head *run, depth int) ([]part, bool) {
	for _, r := range runs {
		r.visit = visit{waiting: true}
	}
	var components [][]*run
	for _, r := range roots {
		components = a.search(r, head, components)
	}
	parts := make([]part, 0, len(components))
	for _, c := range slices.Backward(components) {
		p := part{run: c[0]}
		if len(c) > 1 || p.run != head && (p.next == p.run || p.taken == p.run) {
			ok := depth < maxLoopDepth && a.hasOneWayIn(c)
			if ok {
				p.body, ok = a.arrange(c, c[:1], p.run, depth+1)
			}
			if !ok {
				return nil, false
			}
		}
		parts = append(parts, p)
	}
	return parts, true
}

// search appends the components that r leads to, each after all that it leads to.
func (a *arranger) search(r, head *run, components [][]*run) [][]*run {
	a.count++
	r.number, r.lowest = a.count, a.count
	at := len(a.stack)
	a.stack = append(a.stack, r)
	for _, s := range r.successors() {
		if s == head || !s.waiting {
			continue
		}
		if s.number == 0 {
			components = a.search(s, head, components)
		}
		if s.waiting {
			r.lowest = min(r.lowest, s.lowest)
		}
	}
	if r.lowest < r.number {
		return components
	}
	component := slices.Clone(a.stack[at:])
	a.stack = a.stack[:at]
	for _, member := range component {
		member.waiting = false
	}
	return append(components, component)
}

func (a *arranger) hasOneWayIn(loop []*run) bool {
	a.groups++
	for _, r := range loop {
		r.group = a.groups
	}
	outside := func(r *run) bool { return r.group != a.groups }
	return !slices.ContainsFunc(loop[1:], func(r *run) bool { return slices.ContainsFunc(r.from, outside) })
}

// resumable returns the runs of a part at which a goroutine may resume.
func (p part) resumable(runs []*run) []*run {
	if p.body == nil && p.resumes {
		return append(runs, p.run)
	}
	for _, inner := range p.body {
		runs = inner.resumable(runs)
	}
	return runs
}
