package rewrite

import "slices"

// localFrame takes the place of localSP. It holds the bottom of the frame from start to end,
// since a Go stack moves only while its goroutine's calls are unwound. That would not hold if
// an import called back into the guest, and none does.
const localFrame = localSP

// goWriter writes a reshaped function.
type goWriter struct {
	*goFunction
	code
	// The added locals are a spare i64, and from firstCut an i32 for each of cuts.
	firstCut uint32
	cuts     []uint32 // the locals that are cut down to addresses

	depth  int          // blocks that are open
	labels map[*run]int // the depth inside the block or loop whose label leads to the run
	// dispatches has the loops that test $pc at each turn, since a goroutine may resume inside.
	dispatches map[*run]bool

	// checked has a bit for each local whose address wazero has seen, with no label since.
	checked      uint64
	checkedAfter map[*run]uint64
}

// unwindDepth is the depth inside the block after which the function returns 1.
const unwindDepth = 1

func (g *goFunction) write(f *function, parts []part) code {
	w := goWriter{
		goFunction: g, firstCut: uint32(f.locals) + 1,
		labels: map[*run]int{}, dispatches: map[*run]bool{}, checkedAfter: map[*run]uint64{},
	}
	resumes := w.findDispatches(parts)
	w.op(opGlobalGet, globalSP)
	w.i32(int(g.bottom))
	if resumes {
		w.i32(int(g.bottom - g.resumedAt))
		w.isStarting(g.runs[0].pcs)
		w.raw(opSelect)
	}
	w.raw(opI32Add)
	w.op(opLocalSet, localFrame)
	w.checkFrame()

	w.open(opBlock)
	w.writeParts(parts, resumes, g.runs[0].pcs)
	w.close()
	w.i32(1)
	w.raw(opEnd)

	var out code
	declarations := f.declarations
	out.u32(declarations.u32() + 2)
	out.raw(declarations.payload()...)
	out.raw(1, typeI64)
	out.u32(uint32(len(w.cuts)))
	out.raw(typeI32)
	return append(out, w.code...)
}

func (w *goWriter) findDispatches(parts []part) (resumes bool) {
	for _, p := range parts {
		if p.body != nil {
			w.dispatches[p.run] = w.findDispatches(p.body)
		}
		resumes = resumes || p.resumes || p.body != nil && w.dispatches[p.run]
	}
	return resumes
}

func (w *goWriter) open(op byte) {
	w.raw(op, typeEmpty)
	w.depth++
}

func (w *goWriter) close() {
	w.raw(opEnd)
	w.depth--
}

func (w *goWriter) isStarting(pcs int) {
	w.op(opLocalGet, localPC)
	w.i32(pcs - 1)
	w.raw(opI32LeU)
}

// writeParts writes a function's or a loop's body, whose first part is a run:
//
//	block block ...  if (starting)  FIRST  else  (go where $pc says)  end  end SECOND end THIRD ...
func (w *goWriter) writeParts(parts []part, resumes bool, startPCs int) {
	labelled := func(i int) bool {
		p, before := parts[i], parts[i-1]
		return p.body != nil || p.resumes || len(p.from) != 1 || before.body != nil || before.next != p.run || i == 1 && resumes
	}
	for i := len(parts) - 1; i > 0; i-- {
		if labelled(i) {
			w.open(opBlock)
			w.labels[parts[i].run] = w.depth
		}
	}
	for i, p := range parts {
		var following *run
		if i+1 < len(parts) {
			following = parts[i+1].run
		}
		if i > 0 && labelled(i) {
			w.close()
		}
		switch {
		case p.body != nil:
			w.open(opLoop)
			w.labels[p.run] = w.depth
			w.checked = 0
			if w.dispatches[p.run] {
				w.checkFrame()
			}
			w.writeParts(p.body, w.dispatches[p.run], 1)
			w.close()
		case i == 0 && resumes:
			w.writeDispatch(parts, startPCs)
		default:
			if i > 0 {
				w.inheritChecks(p.run)
			}
			w.writeRun(p.run, following)
		}
	}
}

func (w *goWriter) writeDispatch(parts []part, startPCs int) {
	first := parts[0].run
	if first.resumes { // The head of a loop may follow a call.
		w.open(opBlock)
		w.isStarting(startPCs)
		w.op(opBrIf, 0)
		w.resumeAt(first, w.depth)
		w.resumeAmong(parts[1:])
		w.close()
		w.writeRun(first, nil)
		return
	}
	w.isStarting(startPCs)
	w.open(opIf)
	w.writeRun(first, nil)
	w.raw(opElse)
	w.resumeAmong(parts[1:])
	w.close()
	w.raw(opUnreachable)
}

func (w *goWriter) resumeAmong(parts []part) {
	for _, p := range slices.Backward(parts) {
		for _, r := range p.resumable(nil) {
			w.resumeAt(r, w.labels[p.run])
		}
	}
	w.raw(opUnreachable)
}

// resumeAt branches to a label if $pc is one of r's.
func (w *goWriter) resumeAt(r *run, label int) {
	w.op(opLocalGet, localPC)
	w.i32(r.firstPC)
	w.raw(opI32Sub)
	if r == w.byPC[len(w.byPC)-1] {
		w.i32(0)
		w.raw(opI32GeS)
	} else {
		w.i32(r.pcs - 1)
		w.raw(opI32LeU)
	}
	w.op(opBrIf, uint32(w.depth-label))
}

func (w *goWriter) writeRun(r, following *run) {
	r.findReach()
	for _, e := range r.statements {
		w.writeExpression(e)
	}
	if w.dispatches[r.taken] || w.dispatches[r.next] {
		w.i32(0)
		w.op(opLocalSet, localPC)
	}
	if r.taken != nil {
		w.writeExpression(r.condition)
		w.op(opBrIf, uint32(w.depth-w.labels[r.taken]))
	}
	if r.next != nil && r.next != following {
		w.op(opBr, uint32(w.depth-w.labels[r.next]))
	}
	w.checkedAfter[r] = w.checked
}

func (w *goWriter) writeExpression(e *expression) {
	if e.isAccess() {
		w.writeAccess(e)
		return
	}
	if e.isShortBulk() {
		w.writeShortBulk(e)
		return
	}
	for _, operand := range e.operands {
		w.writeExpression(operand)
	}
	switch e.op {
	case opStack32:
		w.op(opLocalGet, localFrame)
		w.addConstant(opI32Const, opI32Add, e.value-w.bottom)
	case opStack64:
		w.op(opLocalGet, localFrame)
		w.raw(opI64ExtendU)
		w.addConstant(opI64Const, opI64Add, e.value-w.bottom)
	case opUnwind:
		w.op(opBrIf, uint32(w.depth-unwindDepth))
	case opI32Const, opI64Const:
		w.signedOp(byte(e.op), e.value)
	case opLocalSet, opLocalTee:
		w.checked &^= 1 << e.index
		w.op(byte(e.op), e.index)
	case opGlobalSet:
		w.op(opGlobalSet, e.index)
	default:
		if e.original == nil {
			w.raw(byte(e.op))
		}
		w.raw(e.original...)
	}
}

func (w *goWriter) addConstant(constant, add byte, value int64) {
	if value != 0 {
		w.signedOp(constant, value)
		w.raw(add)
	}
}
