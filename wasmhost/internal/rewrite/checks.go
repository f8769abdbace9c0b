package rewrite

// The instruction sequences that Guard injects. Each leaves the operand stack as it found
// it, unless its comment says otherwise.

// adjust adds a constant to a global.
func (w *bodyWriter) adjust(global uint32, delta int) {
	w.op(opGlobalGet, global)
	w.i32(delta)
	w.raw(opI32Add)
	w.op(opGlobalSet, global)
}

func (w *bodyWriter) cacheFuel() {
	w.op(opGlobalGet, w.fuel)
	w.op(opLocalSet, w.localFuel)
}

func (w *bodyWriter) recacheFuel() {
	if w.top().cached {
		w.cacheFuel()
	}
}

// spend charges cost and pushes the fuel left.
func (w *bodyWriter) spend(cost int) {
	if w.top().cached {
		w.op(opLocalGet, w.localFuel)
		w.i32(-cost)
		w.raw(opI32Add)
		w.op(opLocalTee, w.localFuel)
		if !w.top().sealed {
			w.op(opGlobalSet, w.fuel)
			w.op(opLocalGet, w.localFuel)
		}
		return
	}
	w.adjust(w.fuel, -cost)
	w.op(opGlobalGet, w.fuel)
}

// renew sets a local to itself, in a way that wazero takes for a new value. A loop variable
// that lives across any call, however rare, is stored to the stack on every turn; its copy
// is stored only on the way to the call.
func (w *bodyWriter) renew(local uint32) {
	w.op(opLocalGet, local)
	w.op(opLocalGet, local)
	w.i32(0)
	w.raw(opSelect)
	w.op(opLocalSet, local)
}

// refuelIfNegative pops a counter.
func (w *bodyWriter) refuelIfNegative() {
	w.i32(0)
	w.raw(opI32LtS, opIf, typeEmpty)
	w.op(opCall, w.refuel)
	w.recacheFuel()
	w.raw(opEnd)
}

func (w *bodyWriter) check(cost int) {
	w.spend(cost)
	w.refuelIfNegative()
}

// checkLength also charges for the length on top of the stack. A length large enough to
// wrap the countdown is beyond any table, so the instruction traps.
func (w *bodyWriter) checkLength(cost int) {
	shift, _ := lengthShift(w.in.op)
	w.op(opLocalTee, w.scratch)
	w.op(opGlobalGet, w.fuel)
	w.op(opLocalGet, w.scratch)
	w.i32(shift)
	w.raw(opI32ShrU, opI32Sub)
	w.op(opGlobalSet, w.fuel)
	w.check(cost)
}

// enter charges a function's fuel and its frame, with one branch for both.
func (w *bodyWriter) enter(cost int) {
	w.spend(cost)
	w.adjust(w.stackRoom, -w.frameBytes)
	w.op(opGlobalGet, w.stackRoom)
	w.raw(opI32Or)
	w.refuelIfNegative()
}

func (w *bodyWriter) leave() {
	if w.frameBytes > 0 {
		w.adjust(w.stackRoom, w.frameBytes)
	}
}

// checkTableGrowth takes the delta on top of the stack from the tables' room. Growth past
// the table's own maximum is left to fail with -1, as the standard requires.
func (w *bodyWriter) checkTableGrowth(table uint32) {
	w.op(opLocalTee, w.scratch)
	w.op(opLocalGet, w.scratch)
	w.raw(opI64ExtendU, prefixMisc)
	w.op(opTableSize&0xff, table)
	w.raw(opI64ExtendU, opI64Add)
	w.signedOp(opI64Const, int64(w.tableMaximums[table]))
	w.raw(opI64LeU, opIf, typeEmpty)

	w.op(opLocalGet, w.scratch)
	w.op(opGlobalGet, w.tableRoom)
	w.raw(opI32GtU, opIf, typeEmpty)
	w.exceed(LimitTable)
	w.raw(opEnd)

	w.op(opGlobalGet, w.tableRoom)
	w.op(opLocalGet, w.scratch)
	w.raw(opI32Sub)
	w.op(opGlobalSet, w.tableRoom)
	w.raw(opEnd)
}

// exceed does not return.
func (w *bodyWriter) exceed(limit int) {
	w.i32(limit)
	w.op(opCall, w.exceeded)
	w.raw(opUnreachable)
}

// writeRefuel writes the one added function, which every check calls when it fails.
func (w *bodyWriter) writeRefuel() {
	w.code = append(w.code[:0], 0) // no locals
	w.op(opGlobalGet, w.stackRoom)
	w.i32(0)
	w.raw(opI32LtS, opIf, typeEmpty)
	w.i32(MaxCallStackBytes) // the whole stack is about to unwind
	w.op(opGlobalSet, w.stackRoom)
	w.exceed(LimitCallStack)
	w.raw(opEnd)

	w.op(opCall, w.yield)
	w.op(opGlobalSet, w.fuel)
	w.raw(opEnd)
}
