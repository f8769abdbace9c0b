package rewrite

import (
	"fmt"
	"slices"
)

// Costs, in units of Fuel. Any other instruction that does something costs 1.
const (
	loadCost = 4
	slowCost = 8 // see isSlow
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
	offset  int
	kind    editKind
	cost    int
	label   uint32   // for editShortcut
	calls   bool     // for editLoop: other code may spend fuel while the loop runs
	sealed  bool     // for editLoop: no branch leaves it
	carried []uint32 // for editLoop: see carriedLocals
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

	blocks        []block
	span          int
	owed          int
	calls         int  // of any function, or charges by length
	weight        int  // see compileWeight
	hasReferences bool // among the locals
	nonLeaf       bool
	edges         int
	carried       int // values passed along branches and to and from calls
	reloads       int // places after which wazero reloads every mutable global
	held          int // operands that wait on the stack, summed over the edges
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
	a.hasReferences = slices.ContainsFunc(t.params, isReference)
	a.readLocals(&r, len(t.params))
	a.readBody(&r, len(t.results))

	a.boundCompilation(&r)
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

func (a *analysis) readLocals(r *reader, params int) {
	a.declarations = *r
	locals := uint64(params)
	r.each("locals in one function", MaxLocals, func() {
		locals += uint64(r.u32())
		t := r.valueType()
		a.vectors = a.vectors || t == typeV128
		a.hasReferences = a.hasReferences || isReference(t)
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
	a.blocks = append(a.blocks, block{op: opBlock, arity: results, branched: unreached, label: a.newLabel()})
	for len(a.blocks) > 0 {
		a.beforePrevious, a.previous = a.previous, a.in
		if a.decode(r, &a.in); r.err != nil {
			return
		}
		if a.step(r); r.err == nil {
			a.observe(&a.in)
			a.weight += compileWeight(a.in.op)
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
		a.stop()
	case opBrIf:
		a.spend(1)
		a.branch(r, in.index)
	case opBrTable:
		for _, label := range in.labels {
			a.branch(r, label)
		}
		a.findDispatch(r)
		a.stop()
	case opReturn:
		a.branch(r, uint32(len(a.blocks)-1))
		a.stop()
	case opUnreachable:
		a.stop()
	case opCall, opCallIndirect:
		a.call()
	case opLocalGet, opLocalSet, opLocalTee:
		if in.index >= uint32(a.locals) {
			r.malformed("there is no local %d", in.index)
		}
		a.spend(1)
	case opRefFunc:
		a.referenced[in.index] = true
		r.bound("functions named by ref.func", uint64(len(a.referenced)), MaxGlobals)
		a.spend(1)
	case opMemoryGrow, opTableGrow:
		a.reloads++
		a.spend(hostCost)
	default:
		if shift, ok := lengthShift(in.op); ok {
			a.bulk(shift)
		} else {
			a.spend(plainCost(in.op))
		}
	}
}

func plainCost(op uint16) int {
	switch {
	case isSlow(op):
		return slowCost
	case opFirstLoad <= op && op < opFirstStore:
		return loadCost
	}
	return 1
}

func (a *analysis) spend(cost int) {
	if a.span != unreached {
		a.span += cost
	}
}

func (a *analysis) stop() {
	if a.span != unreached {
		a.span = unreached
		a.note(flowStop, 0)
	}
}

func (a *analysis) addEdges(n int) {
	a.edges += n
	a.held += n * a.height
}

func (a *analysis) check(kind editKind) {
	a.edits = append(a.edits, edit{offset: a.in.start, kind: kind, cost: a.span})
	a.span = 0
	a.reloads++
	a.addEdges(2)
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
