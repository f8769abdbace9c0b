package rewrite

import "slices"

// block is a block, loop or if that is open, or the function itself.
type block struct {
	op                        uint16
	arity                     int // values that a branch to it carries
	plain                     bool
	entry                     int // the span on entering
	branched                  int // the longest span of a branch to it
	edges                     int // branches to it
	edit                      int // a loop's place in edits
	calls                     int // analysis.calls on entering
	outermost                 int // the place among the open blocks of the furthest target of a branch inside
	firstEvent                int
	label, elseLabel          uint32 // in the flow
	heightInside, heightAfter int    // of the operand stack
	start                     int
	dispatch                  *dispatch
}

func (a *analysis) open(r *reader) {
	in := &a.in
	b := block{
		op: in.op, arity: in.results, plain: in.params+in.results == 0,
		branched: unreached, calls: a.calls, start: in.start,
		outermost: len(a.blocks), firstEvent: len(a.events), label: a.newLabel(),
	}
	switch in.op {
	case opIf:
		a.spend(1)
		a.addEdges(1)
		b.elseLabel = a.newLabel()
		a.note(flowBranch, b.elseLabel)
	case opLoop:
		a.note(flowLabel, b.label)
		if a.span > maxLeadIn {
			a.check(editCheck)
		}
		b.arity, b.edit = in.params, len(a.edits)
		a.edits = append(a.edits, edit{offset: in.start, kind: editLoop})
		a.reloads++
		a.addEdges(3)
	}
	b.entry = a.span
	b.heightInside = a.height + in.stackEffect()
	b.heightAfter = b.heightInside - in.params + in.results
	if in.op == opLoop {
		a.span = min(a.span, 0)
	}
	a.addEdges(1)
	a.carried += in.params + in.results
	a.blocks = append(a.blocks, b)
	r.bound("nested blocks", uint64(len(a.blocks)-1), MaxNesting)
}

func (a *analysis) otherwise(r *reader) {
	b := &a.blocks[len(a.blocks)-1]
	if b.op != opIf {
		r.malformed("an else has no if")
	}
	a.branch(r, 0)
	a.stop()
	a.note(flowLabel, b.elseLabel)
	b.op, a.span, a.height = opElse, b.entry, b.heightInside
}

func (a *analysis) close() {
	b := &a.blocks[len(a.blocks)-1]
	a.blocks = a.blocks[:len(a.blocks)-1]
	a.height = b.heightAfter
	a.reach(b.outermost)
	if b.op == opLoop {
		e := &a.edits[b.edit]
		e.cost, e.calls = max(b.entry, b.branched)+1, a.calls > b.calls
		if !e.calls {
			e.sealed, e.carried = b.outermost >= len(a.blocks), a.carriedLocals(b)
		}
		a.merge(b.label, b.firstEvent)
		return
	}
	a.note(flowLabel, b.label)
	if b.op == opIf {
		a.note(flowLabel, b.elseLabel)
		b.branched = max(b.branched, b.entry)
		b.edges++
	}
	if a.span != unreached {
		b.edges++
	}
	if b.edges > 1 {
		a.merge(b.label, b.firstEvent)
	}
	a.span = max(a.span, b.branched)
}

// carriedLocals returns the locals that a tight loop may pass from one turn to the next.
func (a *analysis) carriedLocals(loop *block) (locals []uint32) {
	const tightLoopEvents, registers = 100, 10
	events := a.events[loop.firstEvent:]
	if len(events) > tightLoopEvents || a.hasReferences { // an untyped select takes no reference
		return nil
	}
	for _, e := range events {
		if e.kind == flowSet && a.setIn[e.index] == crosses && len(locals) < registers && !slices.Contains(locals, e.index) {
			locals = append(locals, e.index)
		}
	}
	a.values += len(locals)
	a.weight += 2 * len(locals)
	return locals
}

func (a *analysis) reach(target int) {
	if n := len(a.blocks); n > 0 {
		a.blocks[n-1].outermost = min(a.blocks[n-1].outermost, target)
	}
}

func (a *analysis) branch(r *reader, label uint32) {
	if uint64(label) >= uint64(len(a.blocks)) {
		r.malformed("there is no label %d", label)
		return
	}
	b := &a.blocks[len(a.blocks)-1-int(label)]
	a.addEdges(1)
	a.carried += b.arity
	a.note(flowBranch, b.label)
	a.reach(len(a.blocks) - 1 - int(label))
	if a.span != unreached {
		b.branched = max(b.branched, a.span+1)
		b.edges++
	}
}
