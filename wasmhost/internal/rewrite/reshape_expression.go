package rewrite

// Operations that exist only while a function is reshaped.
const (
	opStack32 = 0xff00 + iota // the stack pointer on entering the run, plus value
	opStack64                 // the same, extended
	opUnwind                  // return 1 if the operand, a call, does
)

// expression is an instruction with those that compute its operands.
type expression struct {
	op       uint16
	index    uint32 // as in instruction
	value    int64  // as in instruction
	original []byte // nil if op is all that there is to write
	operands []*expression
	// reach is, for an address, how many bytes from it the rest of its run is sure to touch.
	reach int64
}

func operation(op uint16, operands ...*expression) *expression {
	return &expression{op: op, operands: operands}
}

func constant(op uint16, value int64) *expression { return &expression{op: op, value: value} }

func (e *expression) isCall() bool   { return e.op == opCall || e.op == opCallIndirect }
func (e *expression) isAccess() bool { return opFirstLoad <= e.op && e.op <= opLastStore }

func (e *expression) sets(local uint32) bool { return e.op == opLocalSet && e.index == local }

// accessEnd is the offset just past what a load or store touches.
func (e *expression) accessEnd() int64 {
	widths := [...]int64{4, 8, 4, 8, 1, 1, 2, 2, 1, 1, 2, 2, 4, 4, 4, 8, 4, 8, 1, 2, 1, 2, 4}
	return e.value + widths[e.op-opFirstLoad]
}

// walk visits the expressions in the order that they run.
func (e *expression) walk(visit func(*expression)) {
	for _, operand := range e.operands {
		operand.walk(visit)
	}
	visit(e)
}

// opposite returns the integer comparison that is true when op is false, or 0.
func opposite(op uint16) uint16 {
	const i32Eq, i64Eq = opI32Eqz + 1, opI64Eqz + 1
	opposites := [...]uint16{1, 0, 8, 9, 6, 7, 4, 5, 2, 3} // of eq, ne, lt, gt, le and ge, signed and not
	for _, first := range [...]uint16{i32Eq, i64Eq} {
		if first <= op && op < first+uint16(len(opposites)) {
			return first + opposites[op-first]
		}
	}
	return 0
}

// simplified undoes Go's detours through 64 bits and through negation, which wazero compiles as written.
func (e *expression) simplified() *expression {
	if len(e.operands) == 0 {
		return e
	}
	x, y := e.operands[0], e.operands[len(e.operands)-1]
	switch {
	case e.op == opI32Wrap && x.op == opI64ExtendU:
		return x.operands[0]
	case e.op == opI32Wrap && x.op == opI64Const:
		return constant(opI32Const, int64(int32(x.value)))
	case e.op == opI32Wrap && x.op == opStack64:
		return constant(opStack32, x.value)
	case e.op == opI64ExtendU && x.op == opStack32:
		return constant(opStack64, x.value)
	case e.op == opI64Add && x.op == opStack64 && y.op == opI64Const && 0 <= y.value && y.value <= maxGoFrame:
		return constant(opStack64, x.value+y.value)
	case e.op == opI32Add && x.op == opStack32 && y.op == opI32Const:
		return constant(opStack32, x.value+y.value)
	case e.op == opI32Sub && x.op == opStack32 && y.op == opI32Const:
		return constant(opStack32, x.value-y.value)
	case e.op == opI64Eqz && x.op == opI64ExtendU:
		return operation(opI32Eqz, x.operands[0]).simplified()
	case e.op == opI32Eqz && x.op == opI64Eqz:
		return operation(opI64Ne, x.operands[0], constant(opI64Const, 0))
	case e.op == opI32Eqz && opposite(x.op) != 0:
		return operation(opposite(x.op), x.operands...)
	}
	return e
}
