package rewrite

// baseFrameBytes covers the return address, the frame pointer and saved registers.
const baseFrameBytes = 128

// frame estimates the native stack frame of a function. wazero gives a slot of its own to
// every value that it ever spills, so the frame grows with the code and not just with the
// locals: this counts the values that live long enough to be spilled.
type frame struct {
	values   int
	vectors  bool
	pending  int   // operands pushed since the last computed value, or noPending
	stretch  int   // numbers the stretches of code that have one way in
	setIn    []int // by local: the stretch that last set it, or crosses
	crossing int   // locals that are read in another stretch than set them
	height   int   // of the operand stack, or more
	flow
}

const (
	noPending = -1
	crosses   = -1
)

// reused returns an empty frame that keeps this one's storage.
func (f *frame) reused() frame {
	return frame{pending: noPending, stretch: 1, setIn: f.setIn[:0], flow: flow{events: f.events[:0]}}
}

func (f *frame) estimate(locals int, vectors bool) int {
	numbers, n := make([]int, locals), 0
	for local, stretch := range f.setIn {
		if numbers[local] = -1; stretch == crosses {
			numbers[local] = n
			n++
		}
	}
	slots := locals + f.values + f.mergedValues(numbers, n)
	slotBytes := 8
	if vectors || f.vectors {
		slotBytes = 16
	}
	return min(baseFrameBytes+slots*slotBytes, MaxCallStackBytes+1)
}

func (f *frame) observe(in *instruction) {
	f.height = max(f.height+in.stackEffect(), 0)
	switch op := in.op; op {
	case opLocalGet:
		if at := &f.setIn[in.index]; *at != f.stretch && *at != crosses {
			*at = crosses
			f.crossing++
		}
		f.note(flowGet, in.index)
		f.push()
	case opI32Const, opI64Const, opF32Const, opF64Const:
		f.push()
	case opLocalSet, opLocalTee:
		if at := &f.setIn[in.index]; *at != crosses {
			*at = f.stretch
		}
		f.note(flowSet, in.index)
		f.pending = noPending
	case opLoop, opElse, opEnd:
		f.stretch++
		f.pending = noPending
	case opBlock, opIf, opBr, opBrIf, opBrTable, opReturn, opUnreachable, opNop, opDrop, opGlobalSet:
		f.pending = noPending
	case opCall, opCallIndirect:
		f.values += in.params + in.results + 1
		f.pending = noPending
	case opGlobalGet:
		f.values++
		f.pending = noPending
	default:
		f.compute(op)
	}
	if in.op == opBlock || in.op == opLoop || in.op == opIf {
		f.values += in.params + in.results
	}
}

func (f *frame) push() {
	if f.pending != noPending {
		f.pending++
	}
}

// compute counts an instruction's result, and takes back the last one if this consumes it.
func (f *frame) compute(op uint16) {
	f.vectors = f.vectors || op>>8 == prefixVector
	if f.pending != noPending && f.pending < scalarOperands(op) {
		f.values--
	}
	f.pending = noPending
	if op < opFirstStore || op > opLastStore {
		f.values++
		f.pending = 0
	}
}
