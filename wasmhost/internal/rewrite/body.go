package rewrite

// bodyWriter writes function bodies with the checks that analysis planned.
type bodyWriter struct {
	*guard
	code
	in instruction

	frameBytes         int
	localFuel, scratch uint32 // added locals
	labels             []label
}

// label is an open block of the original code.
type label struct {
	depth    int // how many blocks of the guarded code enclose it
	loopCost int // not 0 for a checked loop, which opens two blocks
	carried  []uint32
	// cached is set inside a loop that calls nothing. There the countdown is read from a
	// local, which keeps a store and a load out of each turn's chain of dependencies.
	cached bool
	// sealed is set inside such a loop if its only way out is its end, where the local is
	// then written back. Any other loop writes it back on each turn.
	sealed bool
}

func (w *bodyWriter) write(f *function, t *funcType) {
	w.code = w.code[:0]
	w.frameBytes, w.localFuel, w.scratch = f.frameBytes, uint32(f.locals), uint32(f.locals+1)
	declarations := f.declarations
	w.u32(declarations.u32() + 1)
	w.raw(declarations.payload()...)
	w.raw(2, typeI32)

	w.labels = append(w.labels[:0], label{})
	if f.frameBytes == 0 {
		if f.entryCost > 0 {
			w.check(f.entryCost)
		}
		w.writeInstructions(f)
		return
	}
	w.enter(f.entryCost)
	w.signedOp(opBlock, w.resultType(t.results)) // takes the branches to the function's label
	w.writeInstructions(f)
	w.leave()
	w.raw(opEnd)
}

func (w *bodyWriter) writeInstructions(f *function) {
	r, edits, in := f.body, f.edits, &w.in
	for r.more() {
		w.decode(&r, in)
		var own edit
		for ; len(edits) > 0 && edits[0].offset == in.start; edits = edits[1:] {
			switch e := edits[0]; e.kind {
			case editCheck:
				w.check(e.cost)
			case editLength:
				w.checkLength(e.cost)
			case editShortcut:
				in.index = e.label
			case editLoop:
				own = e
			}
		}
		w.writeInstruction(r.since(in.start), own)
	}
}

func (w *bodyWriter) writeInstruction(original []byte, loop edit) {
	switch in := &w.in; in.op {
	case opBlock, opLoop, opIf:
		w.open(original, loop)
	case opEnd:
		w.close()
	case opBr, opBrIf:
		w.op(byte(in.op), w.relabel(in.index))
	case opBrTable:
		w.op(opBrTable, uint32(len(in.labels)-1))
		for _, l := range in.labels {
			w.u32(w.relabel(l))
		}
	case opReturn:
		w.leave()
		w.raw(opReturn)
	case opCall:
		w.op(opCall, w.renumber(in.index))
	case opRefFunc:
		w.op(opGlobalGet, w.reference(in.index))
	case opTableGrow:
		w.checkTableGrowth(in.index)
		w.raw(original...)
	default:
		w.raw(original...)
	}
}

func (w *bodyWriter) top() label { return w.labels[len(w.labels)-1] }

// depth is that of the innermost block of the guarded code.
func (w *bodyWriter) depth() int { return w.top().depth + min(w.top().loopCost, 1) }

func (w *bodyWriter) relabel(original uint32) uint32 {
	return uint32(w.depth() - w.labels[len(w.labels)-1-int(original)].depth)
}

// open starts a block. A checked loop becomes
//
//	loop  (spend)  if (fuel left)  BODY  else  (refuel)  br 1  end  end
//
// because wazero lays an else out after all that follows its then: the call stays out of
// line, and a turn takes no more jumps than it did.
func (w *bodyWriter) open(original []byte, loop edit) {
	l := label{depth: w.depth() + 1, loopCost: loop.cost, carried: loop.carried, cached: w.top().cached}
	l.sealed = loop.sealed || w.top().sealed
	if loop.cost > 0 && !loop.calls && !l.cached {
		l.cached = true
		w.cacheFuel()
	}
	w.labels = append(w.labels, l)
	w.raw(original...)
	if loop.cost > 0 {
		w.spend(loop.cost)
		w.i32(0)
		w.raw(opI32GeS, opIf)
		w.raw(original[1:]...)
	}
}

func (w *bodyWriter) close() {
	if cost := w.top().loopCost; cost > 0 {
		w.raw(opElse)
		for _, local := range w.top().carried {
			w.renew(local)
		}
		w.op(opCall, w.refuel)
		w.adjust(w.fuel, cost) // the turn starts again, and must not run out again
		w.recacheFuel()
		w.op(opBr, 1)
		w.raw(opEnd)
	}
	w.raw(opEnd)
	sealed := w.top().sealed
	w.labels = w.labels[:len(w.labels)-1]
	if sealed && !w.top().sealed {
		w.op(opLocalGet, w.localFuel)
		w.op(opGlobalSet, w.fuel)
	}
}
