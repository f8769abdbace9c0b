package rewrite

// dispatch describes a loop that stands in for goto, which is how Go compiles every
// function that branches. It is left in those that cannot be reshaped:
//
//	loop  block block ...  local.get $next  br_table ...  end A end B ...  end
//
// Each jump sets $next to a constant and branches to the loop. Checking at every one would
// charge an if statement as much as a turn of a real loop, so a jump to code further on is
// made to branch there directly. It can be no part of a cycle that avoids the check.
type dispatch struct {
	local   uint32
	targets []target // by the local's value, the default last
}

// target is a block, known by its place among the open blocks and by where it starts.
type target struct{ depth, start int }

// findDispatch is called at a br_table, and records it if it is the head of such a loop.
func (a *analysis) findDispatch(r *reader) {
	if r.err != nil || a.previous.op != opLocalGet {
		return
	}
	const blockBytes = 2 // an opcode and an empty type
	depth, next := len(a.blocks)-1, a.previous.start
	for ; depth > 0; depth-- {
		b := &a.blocks[depth]
		if !b.plain || b.op == opIf || b.op == opElse || b.start+blockBytes != next {
			return
		}
		if next = b.start; b.op == opLoop {
			break
		}
	}
	if depth == 0 {
		return
	}
	d := &dispatch{local: a.previous.index, targets: make([]target, len(a.in.labels))}
	for i, label := range a.in.labels {
		at := len(a.blocks) - 1 - int(label)
		d.targets[i] = target{at, a.blocks[at].start}
	}
	a.blocks[depth].dispatch = d
}

// shortcut is called at a br, and returns the label that it is to branch to.
func (a *analysis) shortcut() uint32 {
	top, label := len(a.blocks)-1, a.in.index
	if uint64(label) > uint64(top) || a.previous.op != opLocalSet || a.beforePrevious.op != opI32Const {
		return label
	}
	loop := top - int(label)
	d := a.blocks[loop].dispatch
	if d == nil || d.local != a.previous.index {
		return label
	}
	t := d.targets[min(a.beforePrevious.index, uint32(len(d.targets)-1))]
	if t.depth <= loop || t.depth > top || a.blocks[t.depth].start != t.start {
		return label // backwards, or out of the loop
	}
	label = uint32(top - t.depth)
	a.edits = append(a.edits, edit{offset: a.in.start, kind: editShortcut, label: label})
	return label
}
