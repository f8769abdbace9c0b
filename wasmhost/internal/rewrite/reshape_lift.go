package rewrite

import (
	"encoding/binary"
	"slices"
)

// returnAddressBytes is what a caller pushes on Go's stack, and the callee pops.
const returnAddressBytes = 8

// lifter reads a function as a graph. It gives up on anything that Go's compiler does not write.
type lifter struct {
	*module
	*goFunction
	r  reader
	in instruction

	hasUnwind, hasJump bool   // the two outermost labels
	unread             []*run // those that the table leads to, and whose code is still to come
	current            *run
	rejoin             *run // inside an if: what follows it
	operands           []*expression
	length             int // of the statement so far
	// target reads the spare local, where the callee of an indirect call waits for the push.
	target *expression
	fatal  map[uint32]bool // functions that never return
	// held has the locals that hold a constant or a place in the frame.
	held [maxReshapedLocals]*expression
}

func lift(m *module, f *function, fatal map[uint32]bool) (*goFunction, bool) {
	l := lifter{module: m, goFunction: new(goFunction), r: f.body, fatal: fatal}
	l.target = &expression{op: opLocalGet, index: uint32(f.locals), original: binary.AppendUvarint([]byte{opLocalGet}, uint64(f.locals))}
	if !l.readHead() {
		return nil, false
	}
	for l.next(); l.in.op != opEnd || l.rejoin != nil || len(l.unread) > 0; l.next() {
		if l.r.err != nil || !l.step() {
			return nil, false
		}
	}
	return l.goFunction, l.readTail()
}

func (l *lifter) next() { l.decode(&l.r, &l.in) }

// accept reads the given bytes if they come next.
func (l *lifter) accept(b ...byte) bool {
	rest := l.r.payload()
	if len(rest) < len(b) || !slices.Equal(rest[:len(b)], b) {
		return false
	}
	l.r.pos += len(b)
	return true
}

func (l *lifter) acceptReload() bool { return l.accept(opGlobalGet, globalSP, opLocalSet, localSP) }

func (l *lifter) readHead() bool {
	if !l.acceptReload() {
		return false
	}
	blocks := 0
	for ; ; blocks++ {
		if blocks <= 1 && !l.hasJump && l.accept(opLoop, typeEmpty) {
			l.hasUnwind, l.hasJump, blocks = blocks == 1, true, 0
		}
		if !l.accept(opBlock, typeEmpty) {
			break
		}
	}
	labels := []uint32{0}
	if blocks > 1 {
		if !l.accept(opLocalGet, localPC) {
			return false
		}
		if l.next(); l.in.op != opBrTable || !l.accept(opEnd) {
			return false
		}
		labels = l.in.labels
		blocks -= int(slices.Max(labels)) + 1
	}
	if blocks < 0 || blocks > 1 || blocks == 1 && l.hasJump || labels[0] != 0 || !slices.IsSorted(labels) {
		return false
	}
	l.hasUnwind = l.hasUnwind || blocks == 1
	for range labels[len(labels)-1] + 1 {
		l.unread = append(l.unread, l.newRun())
	}
	for pc, label := range labels {
		r := l.unread[label]
		if r.pcs == 0 {
			r.firstPC = pc
		}
		r.pcs++
		l.byPC = append(l.byPC, r)
	}
	l.startNext()
	return true
}

// readTail is called at the first end that closes neither an if nor a block of the table.
func (l *lifter) readTail() bool {
	if l.hasJump && (!l.accept(opUnreachable) || !l.accept(opEnd)) {
		return false
	}
	if l.hasUnwind && !l.accept(opI32Const, 1, opEnd) {
		return false
	}
	if l.hasJump && !l.current.ended {
		l.add(operation(opUnreachable))
	}
	return l.current.ended && l.r.err == nil && !l.r.more()
}

func (l *lifter) start(r *run) {
	l.current = r
	r.position = l.started
	l.started++
}

func (l *lifter) startNext() {
	l.start(l.unread[0])
	l.unread = l.unread[1:]
	clear(l.held[:])
}

// add appends a statement, unless nothing leads to it.
func (l *lifter) add(e *expression) {
	if r := l.current; !r.ended {
		r.statements = append(r.statements, e)
		r.ended = e.op == opReturn || e.op == opUnreachable
	}
}

func (l *lifter) goTo(next *run) {
	if r := l.current; !r.ended {
		r.next, r.ended = next, true
	}
}

// signature returns how many operands the instruction takes, and whether it leaves one.
func (l *lifter) signature() (operands int, result, ok bool) {
	switch in := &l.in; in.op {
	case opLocalGet, opGlobalGet, opI32Const, opI64Const, opF32Const, opF64Const, opMemorySize:
		return 0, true, true
	case opLocalTee, opMemoryGrow:
		return 1, true, true
	case opSelect:
		return 3, true, true
	case opNop, opEnd, opBr, opUnreachable:
		return 0, false, true
	case opLocalSet, opGlobalSet, opDrop, opIf, opBrIf, opReturn:
		return 1, false, true
	case opMemoryCopy, opMemoryFill:
		return 3, false, true
	case opCall:
		return in.params, in.results == 1, in.results <= 1
	case opCallIndirect:
		return in.params + 1, in.results == 1, in.results <= 1
	}
	if op := l.in.op; op>>8 == prefixMisc {
		return 1, true, op < opMemoryInit
	}
	operands = scalarOperands(l.in.op)
	return operands, l.in.op < opFirstStore || l.in.op > opLastStore, operands > 0
}

func (l *lifter) step() bool {
	if len(l.operands) == 0 {
		l.length = 0
	}
	if l.length++; l.length > maxStatementLength {
		return false
	}
	n, result, ok := l.signature()
	rest := len(l.operands) - n
	if !ok || rest < 0 || !result && rest > 0 && (rest > 1 || l.operands[0] != l.target || l.in.op != opI64Store) {
		return false
	}
	in := &l.in
	e := &expression{op: in.op, index: in.index, value: in.value, original: l.r.since(in.start), operands: slices.Clone(l.operands[rest:])}
	l.operands = l.operands[:rest]
	// Only the branch to $unwind or a return may take the result of a Go function: anything else hides a pop.
	if e.op != opBrIf && e.op != opReturn && slices.ContainsFunc(e.operands, l.callsGo) {
		return false
	}
	if e.isCall() && !l.acceptReload() {
		return false
	}
	if result {
		return l.push(e.simplified())
	}
	return l.statement(e)
}

func (l *lifter) callsGo(e *expression) bool {
	return e.op == opCallIndirect || e.op == opCall && int(e.index) >= l.importedFuncs && l.typeOf(e.index).isGo()
}

func (l *lifter) push(e *expression) bool {
	switch {
	case e.op == opGlobalGet && e.index == globalSP:
		return false
	case e.op == opLocalGet && e.index == localSP:
		e = constant(opStack32, l.current.moved)
	case e.op == opLocalGet && l.held[e.index] != nil:
		e = constant(l.held[e.index].op, l.held[e.index].value)
	case e.op == opLocalTee && e.index == localSP:
		return l.moveStack(e.operands[0])
	case e.op == opLocalTee && l.hold(e) && len(l.operands) == 0:
		e.op, e.original = opLocalSet, nil
		l.add(e)
		e = constant(e.operands[0].op, e.operands[0].value)
	}
	l.operands = append(l.operands, e)
	return true
}

// hold notes what a local is set to, and reports whether its reads can do without it.
func (l *lifter) hold(set *expression) bool {
	l.held[set.index] = nil
	if value := set.operands[0]; value.op == opStack64 || value.op == opI64Const {
		l.held[set.index] = value
	}
	return l.held[set.index] != nil
}

func (l *lifter) moveStack(to *expression) bool {
	// A move in the dead code after a jump would count towards the jump's target.
	if to.op != opStack32 || l.current.next != nil || len(l.operands) > 1 || !l.accept(opGlobalSet, globalSP) {
		return false
	}
	if len(l.operands) == 1 {
		l.add(&expression{op: opLocalSet, index: l.target.index, operands: []*expression{l.operands[0]}})
		l.operands[0] = l.target
	}
	r := l.current
	if last := r.last(); last != nil && last.op == opGlobalSet && last.index == globalSP && !r.ended {
		r.statements = r.statements[:len(r.statements)-1]
	}
	r.pushed = to.value == r.moved-returnAddressBytes
	r.moved = to.value
	l.add(&expression{op: opGlobalSet, index: globalSP, operands: []*expression{to}})
	return true
}

func (l *lifter) statement(e *expression) bool {
	switch e.op {
	case opNop:
	case opEnd:
		l.end()
	case opIf:
		return l.branch(e)
	case opBr:
		return l.jump(e.index)
	case opBrIf:
		return l.call(e)
	case opLocalSet:
		l.hold(e)
		l.add(e)
		return e.index != localSP
	default:
		l.add(e)
		return e.op != opGlobalSet || e.index != globalSP
	}
	return true
}

// enclosing counts the labels inside $jump, or inside $unwind if there is no $jump.
func (l *lifter) enclosing() uint32 {
	if l.rejoin != nil {
		return uint32(len(l.unread)) + 1
	}
	return uint32(len(l.unread))
}

func (l *lifter) end() {
	if l.rejoin == nil {
		l.goTo(l.unread[0])
		l.startNext()
		return
	}
	l.goTo(l.rejoin)
	l.start(l.rejoin)
	l.rejoin = nil
	clear(l.held[:])
}

func (l *lifter) branch(e *expression) bool {
	r, condition := l.current, e.operands[0]
	if l.rejoin != nil || r.ended || e.original[1] != typeEmpty {
		return false
	}
	l.rejoin = l.newRun()
	r.condition, r.taken = condition, l.newRun()
	l.goTo(l.rejoin)
	l.current = r.taken
	clear(l.held[:])
	return true
}

func (l *lifter) jump(label uint32) bool {
	r, set := l.current, l.current.last()
	if !l.hasJump || label != l.enclosing() || r.ended || set == nil || !set.sets(localPC) || set.operands[0].op != opI32Const {
		return false
	}
	r.statements = r.statements[:len(r.statements)-1]
	l.goTo(l.at(uint32(set.operands[0].value)))
	return true
}

// pop accounts for the return of a Go function.
func (l *lifter) pop() bool {
	r := l.current
	r.moved += returnAddressBytes
	pushed := r.pushed
	r.pushed = false
	return pushed && r.next == nil
}

// call takes the branch to $unwind that follows a call.
func (l *lifter) call(e *expression) bool {
	r, unwind := l.current, l.enclosing()
	if l.hasJump {
		unwind++
	}
	if !l.hasUnwind || e.index != unwind || !l.callsGo(e.operands[0]) || !l.pop() {
		return false
	}
	if r.ended {
		return true
	}
	before := r.statements
	if len(before) > 1 && r.last().sets(localPC) { // the target of an indirect call
		before = before[:len(before)-1]
	}
	store := before[len(before)-1]
	if store.op != opI64Store || store.operands[1].op != opI64Const {
		return false
	}
	l.add(operation(opUnwind, e.operands[0]))
	if l.rejoin != nil {
		// Only two calls are made inside an if, to grow the stack and to panic. Neither returns.
		l.add(operation(opUnreachable))
	} else if callee := e.operands[0]; callee.op == opCall && l.fatal[callee.index] {
		// Go falls from such a call into whatever it laid out next, which would look like a branch.
		trap := l.newRun()
		l.goTo(trap)
		trap.statements, r.position = []*expression{operation(opUnreachable)}, seldom
	} else {
		const pcBits = 16
		l.at(uint32(store.operands[1].value & (1<<pcBits - 1))).returnedTo = true
	}
	return true
}
