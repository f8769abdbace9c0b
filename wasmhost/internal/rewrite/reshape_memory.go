package rewrite

import "slices"

// wazero checks the bounds of an access unless it has checked as far from the very same value.
// Go makes a new value for each, by cutting a 64-bit local down. So the cut is kept, and the
// furthest byte is touched first.

// pointer returns the local that an address is cut from.
func (e *expression) pointer() (local uint32, ok bool) {
	if e.op != opI32Wrap {
		return 0, false
	}
	from := e.operands[0]
	return from.index, from.op == opLocalGet || from.op == opLocalTee
}

// findReach sets reach in the first of the run's addresses from each value of a local.
func (r *run) findReach() {
	var first [maxReshapedLocals]*expression
	var find func(e *expression)
	find = func(e *expression) {
		for i, operand := range e.operands {
			find(operand)
			if local, ok := operand.pointer(); ok && i == 0 && e.isAccess() {
				if first[local] == nil {
					first[local] = operand
				}
				first[local].reach = max(first[local].reach, e.accessEnd())
			}
		}
		switch {
		case e.op == opLocalSet || e.op == opLocalTee:
			first[e.index] = nil
		case e.isCall() || e.op == opMemoryGrow:
			clear(first[:])
		}
	}
	for _, e := range r.statements {
		find(e)
	}
	if r.condition != nil {
		find(r.condition)
	}
}

func (w *goWriter) inheritChecks(r *run) {
	if w.checked = 0; len(r.from) == 1 && !r.resumes {
		w.checked = w.checkedAfter[r.from[0]]
	}
}

// touch takes an address, and has the bounds checked for that many bytes from it.
func (w *goWriter) touch(bytes int64) {
	w.access(opI32Load8U, bytes-1)
	w.raw(opDrop)
}

func (w *goWriter) access(op uint16, offset int64) {
	w.raw(byte(op), 0) // no promise of alignment
	w.u32(uint32(offset))
}

func (w *goWriter) checkFrame() {
	if w.checked&(1<<localFrame) == 0 && w.top > w.bottom {
		w.checked |= 1 << localFrame
		w.op(opLocalGet, localFrame)
		w.op(opLocalTee, localFrame) // or else the next read after a label is a new value to wazero
		w.touch(w.top - w.bottom)
	}
}

func (w *goWriter) writeAccess(e *expression) {
	address, offset := e.operands[0], e.value
	if local, ok := address.pointer(); ok {
		w.writePointer(address, local, e.accessEnd())
	} else if address.op == opStack32 {
		w.checkFrame()
		w.op(opLocalGet, localFrame)
		offset += address.value - w.bottom
	} else {
		w.writeExpression(address)
	}
	for _, operand := range e.operands[1:] {
		w.writeExpression(operand)
	}
	w.access(e.op, offset)
}

// cutOf returns the local that keeps the address in another.
func (w *goWriter) cutOf(local uint32) uint32 {
	if !slices.Contains(w.cuts, local) {
		w.cuts = append(w.cuts, local)
	}
	return w.firstCut + uint32(slices.Index(w.cuts, local))
}

func (w *goWriter) writePointer(address *expression, local uint32, end int64) {
	cut := w.cutOf(local)
	if address.operands[0].op == opLocalTee || w.checked&(1<<local) == 0 {
		w.writeExpression(address)
		w.op(opLocalSet, cut)
		w.checked |= 1 << local
	}
	if address.reach > end {
		w.op(opLocalGet, cut)
		w.touch(address.reach)
	}
	w.op(opLocalGet, cut)
}

const wordBytes = 8

// isShortBulk picks out the copying or zeroing of a small struct, for which wazero would call Go's memmove.
func (e *expression) isShortBulk() bool {
	const maxBytes = 16 * wordBytes
	if e.op != opMemoryCopy && e.op != opMemoryFill {
		return false
	}
	from, size := e.operands[1], e.operands[2]
	return size.op == opI32Const && wordBytes <= size.value && size.value <= maxBytes &&
		(e.op == opMemoryCopy || from.op == opI32Const && from.value == 0)
}

// writeShortBulk loads every word before it stores one, since the two places may overlap.
func (w *goWriter) writeShortBulk(e *expression) {
	to, from := w.cutOf(localPC), w.cutOf(localSP) // neither is ever cut down
	w.writeExpression(e.operands[0])
	w.writeExpression(e.operands[1])
	w.op(opLocalSet, from)
	w.op(opLocalSet, to)

	last := e.operands[2].value - wordBytes
	if e.op == opMemoryCopy {
		w.op(opLocalGet, from)
		w.touch(last + wordBytes)
	}
	var offsets []int64
	for offset := int64(0); offset < last+wordBytes; offset += wordBytes {
		offsets = append(offsets, min(offset, last))
		w.op(opLocalGet, to)
		if e.op == opMemoryFill {
			w.signedOp(opI64Const, 0)
			continue
		}
		w.op(opLocalGet, from)
		w.access(opI64Load, min(offset, last))
	}
	for _, offset := range slices.Backward(offsets) {
		w.access(opI64Store, offset)
	}
}
