package rewrite

// lengthShift says, for an instruction that takes as long as its last operand is large,
// how far right to shift that operand to get its cost.
func lengthShift(op uint16) (shift int, ok bool) {
	switch op {
	case opMemoryInit, opMemoryCopy, opMemoryFill:
		return 3, true
	case opTableInit, opTableCopy, opTableFill:
		return 0, true
	}
	return 0, false
}

// scalarOperands is how many operands a load, store or numeric instruction takes, or else 0.
func scalarOperands(op uint16) int {
	in := func(first, last uint16) bool { return first <= op && op <= last }
	switch {
	case in(opFirstStore, opLastStore),
		in(0x46, 0x4f), in(0x51, 0x66), // comparisons
		in(0x6a, 0x78), in(0x7c, 0x8a), in(0x92, 0x98), in(0xa0, 0xa6): // arithmetic, by type
		return 2
	case in(opFirstLoad, opLastStore), in(opFirstNumeric, opLastNumeric):
		return 1
	}
	return 0
}

// stackEffect is how much an instruction raises the operand stack. It may overstate that
// for the vector and rarer instructions, and leaves the ends of blocks to its caller.
func (in *instruction) stackEffect() int {
	switch in.op {
	case opLocalGet, opGlobalGet, opI32Const, opI64Const, opF32Const, opF64Const, opV128Const,
		opMemorySize, opTableSize, opRefNull, opRefFunc:
		return 1
	case opLocalSet, opGlobalSet, opDrop, opIf, opBrIf:
		return -1
	case opSelect, opSelectTyped:
		return -2
	case opMemoryCopy, opMemoryFill:
		return -3
	case opCall:
		return in.results - in.params
	case opCallIndirect:
		return in.results - in.params - 1
	}
	if opFirstStore <= in.op && in.op <= opLastStore {
		return -2
	}
	return min(1-scalarOperands(in.op), 0)
}

// isSlow picks out division, remainder, square root and truncation to an integer.
func isSlow(op uint16) bool {
	in := func(first, last uint16) bool { return first <= op && op <= last }
	return in(0x6d, 0x70) || in(0x7f, 0x82) || op == 0x91 || op == 0x95 || op == 0x9f || op == 0xa3 ||
		in(0xa8, 0xab) || in(0xae, 0xb1) || in(0xfc00, 0xfc07)
}
