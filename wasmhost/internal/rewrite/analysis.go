package rewrite

import "fmt"

// Costs, in units of Fuel. Any other instruction that does something costs 1.
const (
	callCost = 24
	hostCost = 200 // a return to Go
	// maxSpan is the most that any path may cost between two checks.
	maxSpan = 1000
	// freeLeafCost is the most that a function may cost and leave its caller to pay.
	freeLeafCost = 4 * callCost
	// maxLeadIn is the most by which a loop's every turn is overcharged for the code before it.
	maxLeadIn = 64
)

// function is a function's code, with the plan for guarding it.
type function struct {
	declarations reader // of locals, as a vector
	body         reader
	locals       int // with parameters
	entryCost    int // 0 if the entry needs no check
	frameBytes   int // 0 if it calls nothing, and so cannot deepen the stack
	edits        []edit
}

// edit is a change to the instruction at an offset. A function's edits are in order.
type edit struct {
	offset int
	kind   editKind
	cost   int
	label  uint32 // for editShortcut
	calls  bool   // for editLoop: other code may spend fuel while the loop runs
}

type editKind byte

const (
	editCheck    editKind = iota // check before the instruction
	editLength                   // the same, adding the cost of its length operand
	editLoop                     // check at each turn of the loop
	editShortcut                 // branch to label instead
)

// unreached is the span of code that no path leads to.
const unreached = -1

// block is a block, loop or if that is open, or the function itself.
type block struct {
	op       uint16
	arity    int // values that a branch to it carries
	plain    bool
	entry    int // the span on entering
	branched int // the longest span of a branch to it
	edges    int // branches to it
	edit     int // a loop's place in edits
	calls    int // analysis.calls on entering
	sets     int // analysis.sets on entering
	start    int
	dispatch *dispatch
}

// analysis walks each function once, to bound it and to plan its checks.
//
// Fuel is paid in arrears. The span is the cost of the longest path from any earlier
// check to the current instruction, and a check charges the span that reaches it. What is
// still owed at a call or a return is paid in advance, at the function's entry.
type analysis struct {
	*module
	function
	frame
	in, previous, beforePrevious instruction

	blocks  []block
	span    int
	owed    int
	calls   int // of any function, or charges by length
	nonLeaf bool
	edges   int
	carried int // values passed along branches and to and from calls
	reloads int // places after which wazero reloads every mutable global
	sets    int
}

func (a *analysis) readFunction(section *reader) {
	m := a.module
	index := m.importedFuncs + len(m.functions)
	if index >= len(m.functionTypes) {
		section.malformed("it has code for more functions than it declares")
		return
	}
	*a = analysis{module: m, blocks: a.blocks[:0], frame: a.reused(), in: instruction{labels: a.in.labels}}
	r := section.sized()
	r.bound("bytes in one function", uint64(len(r.payload())), MaxFunctionBytes)
	t := m.typeOf(uint32(index))
	a.readLocals(&r, len(t.params))
	a.readBody(&r, len(t.results))

	m.totalComplexity += a.complexity()
	r.bound("values tracked across the branches and calls of one function", a.complexity(), MaxComplexity)
	r.bound("values tracked across the branches and calls of all functions", m.totalComplexity, MaxTotalComplexity)
	if r.err != nil {
		section.fail(fmt.Errorf("function %d: %w", index, r.err))
		return
	}
	if a.nonLeaf {
		// A deep stack unwinds without a check, so a frame also stands for the code owed.
		a.frameBytes = max(a.estimate(a.locals, m.hasVectorValues), a.owed)
	}
	if a.nonLeaf || a.owed > freeLeafCost {
		a.entryCost = a.owed + 1
	}
	m.functions = append(m.functions, a.function)
}

// complexity estimates the work in wazero's compiler that grows faster than the code: it
// looks a local up in every block between its uses, reloads every mutable global after
// every call, and copies each value that a branch or a call carries.
func (a *analysis) complexity() uint64 {
	return uint64(a.crossing)*uint64(a.edges) + uint64(a.mutableGlobals)*uint64(a.reloads) + uint64(a.carried)
}

func (a *analysis) readLocals(r *reader, params int) {
	a.declarations = *r
	locals := uint64(params)
	r.each("locals in one function", MaxLocals, func() {
		locals += uint64(r.u32())
		a.vectors = r.valueType() == typeV128 || a.vectors
	})
	a.declarations.data = r.data[:r.pos]
	r.bound("locals in one function", locals, MaxLocals)
	a.totalLocals += locals
	r.bound("locals in all functions", a.totalLocals, MaxTotalLocals)
	if r.err == nil {
		a.locals = int(locals)
		a.setIn = append(a.setIn, make([]int, locals)...)
	}
}

func (a *analysis) readBody(r *reader, results int) {
	a.body = *r
	a.blocks = append(a.blocks, block{op: opBlock, arity: results, branched: unreached})
	for len(a.blocks) > 0 {
		a.beforePrevious, a.previous = a.previous, a.in
		if a.decode(r, &a.in); r.err != nil {
			return
		}
		if a.step(r); r.err == nil {
			a.observe(&a.in)
		}
	}
	r.finish()
	a.owed = max(a.owed, a.span)
}

func (a *analysis) step(r *reader) {
	if a.span > maxSpan {
		a.check(editCheck)
	}
	switch in := &a.in; in.op {
	case opBlock, opLoop, opIf:
		a.open(r)
	case opElse:
		a.otherwise(r)
	case opEnd:
		a.close()
	case opBr:
		a.branch(r, a.shortcut())
		a.span = unreached
	case opBrIf:
		a.spend(1)
		a.branch(r, in.index)
	case opBrTable:
		for _, label := range in.labels {
			a.branch(r, label)
		}
		a.findDispatch(r)
		a.span = unreached
	case opReturn:
		a.branch(r, uint32(len(a.blocks)-1))
		a.span = unreached
	case opUnreachable:
		a.span = unreached
	case opCall, opCallIndirect:
		a.call()
	case opLocalGet, opLocalSet, opLocalTee:
		if in.index >= uint32(a.locals) {
			r.malformed("there is no local %d", in.index)
		}
		if in.op != opLocalGet {
			a.sets++
		}
		a.spend(1)
	case opMemoryGrow, opTableGrow:
		a.reloads++
		a.spend(hostCost)
	default:
		if shift, ok := lengthShift(in.op); ok {
			a.bulk(shift)
		} else {
			a.spend(1)
		}
	}
}

func (a *analysis) spend(cost int) {
	if a.span != unreached {
		a.span += cost
	}
}

func (a *analysis) check(kind editKind) {
	a.edits = append(a.edits, edit{offset: a.in.start, kind: kind, cost: a.span})
	a.span = 0
	a.reloads++
	a.edges += 2
}

func (a *analysis) call() {
	a.nonLeaf = true
	a.calls++
	a.reloads++
	a.carried += a.in.params + a.in.results
	a.spend(callCost + a.in.params + a.in.results)
	if a.in.op == opCall && int(a.in.index) < a.importedFuncs {
		a.spend(hostCost)
	}
	a.owed = max(a.owed, a.span)
}

func (a *analysis) bulk(shift int) {
	a.spend(callCost)
	if length := a.previous.index >> shift; a.previous.op == opI32Const && length <= maxSpan {
		a.spend(int(length))
	} else if a.span != unreached {
		a.calls++
		a.check(editLength)
	}
}

func (a *analysis) open(r *reader) {
	in := &a.in
	b := block{
		op: in.op, arity: in.results, plain: in.params+in.results == 0,
		branched: unreached, calls: a.calls, sets: a.sets, start: in.start,
	}
	switch in.op {
	case opIf:
		a.spend(1)
		a.edges++
	case opLoop:
		if a.span > maxLeadIn {
			a.check(editCheck)
		}
		b.arity, b.edit = in.params, len(a.edits)
		a.edits = append(a.edits, edit{offset: in.start, kind: editLoop})
		a.reloads++
		a.edges += 3
	}
	b.entry = a.span
	if in.op == opLoop {
		a.span = min(a.span, 0)
	}
	a.edges++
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
	b.op, a.span = opElse, b.entry
}

func (a *analysis) close() {
	b := &a.blocks[len(a.blocks)-1]
	a.blocks = a.blocks[:len(a.blocks)-1]
	if b.op == opLoop {
		e := &a.edits[b.edit]
		e.cost, e.calls = max(b.entry, b.branched)+1, a.calls > b.calls
		a.merge(a.sets - b.sets)
		return
	}
	if b.op == opIf {
		b.branched = max(b.branched, b.entry)
		b.edges++
	}
	if a.span != unreached {
		b.edges++
	}
	if b.edges > 1 {
		a.merge(a.sets - b.sets)
	}
	a.span = max(a.span, b.branched)
}

func (a *analysis) branch(r *reader, label uint32) {
	if uint64(label) >= uint64(len(a.blocks)) {
		r.malformed("there is no label %d", label)
		return
	}
	b := &a.blocks[len(a.blocks)-1-int(label)]
	a.edges++
	a.carried += b.arity
	if a.span != unreached {
		b.branched = max(b.branched, a.span+1)
		b.edges++
	}
}
