package rewrite

import "slices"

// Opcodes. A prefixed one is its prefix times 256 plus its number.
const (
	opUnreachable  = 0x00
	opNop          = 0x01
	opBlock        = 0x02
	opLoop         = 0x03
	opIf           = 0x04
	opElse         = 0x05
	opEnd          = 0x0b
	opBr           = 0x0c
	opBrIf         = 0x0d
	opBrTable      = 0x0e
	opReturn       = 0x0f
	opCall         = 0x10
	opCallIndirect = 0x11
	opDrop         = 0x1a
	opSelect       = 0x1b
	opSelectTyped  = 0x1c
	opLocalGet     = 0x20
	opLocalSet     = 0x21
	opLocalTee     = 0x22
	opGlobalGet    = 0x23
	opGlobalSet    = 0x24
	opTableGet     = 0x25
	opTableSet     = 0x26
	opFirstLoad    = 0x28
	opI64Load      = 0x29
	opI32Load8U    = 0x2d
	opFirstStore   = 0x36
	opI64Store     = 0x37
	opLastStore    = 0x3e
	opMemorySize   = 0x3f
	opMemoryGrow   = 0x40
	opI32Const     = 0x41
	opI64Const     = 0x42
	opF32Const     = 0x43
	opF64Const     = 0x44
	opFirstNumeric = 0x45
	opI32Eqz       = 0x45
	opI32LtS       = 0x48
	opI32GtU       = 0x4b
	opI32LeU       = 0x4d
	opI32GeS       = 0x4e
	opI64Eqz       = 0x50
	opI64Ne        = 0x52
	opI64LeU       = 0x58
	opI32Add       = 0x6a
	opI32Sub       = 0x6b
	opI32Or        = 0x72
	opI32ShrU      = 0x76
	opI64Add       = 0x7c
	opI32Wrap      = 0xa7
	opI64ExtendU   = 0xad
	opLastNumeric  = 0xc4
	opRefNull      = 0xd0
	opRefIsNull    = 0xd1
	opRefFunc      = 0xd2
	prefixMisc     = 0xfc
	prefixVector   = 0xfd

	opMemoryInit = 0xfc08
	opDataDrop   = 0xfc09
	opMemoryCopy = 0xfc0a
	opMemoryFill = 0xfc0b
	opTableInit  = 0xfc0c
	opElemDrop   = 0xfc0d
	opTableCopy  = 0xfc0e
	opTableGrow  = 0xfc0f
	opTableSize  = 0xfc10
	opTableFill  = 0xfc11
	opV128Const  = 0xfd0c
)

// instruction is one decoded instruction.
type instruction struct {
	op    uint16
	start int // its offset in the module
	// index is the label, function, type, local, global or table named, or an i32 constant.
	index           uint32
	labels          []uint32 // of br_table, the default last; reused by the next decode
	params, results int      // of a block or a call
	value           int64    // an integer constant, or the offset of a load or store
}

// decode reads one instruction, and checks every index into a space that Guard extends,
// except for locals and labels, which belong to the function.
func (m *module) decode(r *reader, in *instruction) {
	in.start = r.pos
	op := r.byte()
	in.op = uint16(op)
	switch op {
	case opUnreachable, opNop, opElse, opEnd, opReturn, opDrop, opSelect, opRefIsNull:
	case opBlock, opLoop, opIf:
		m.decodeBlockType(r, in)
	case opBr, opBrIf, opLocalGet, opLocalSet, opLocalTee:
		in.index = r.u32()
	case opBrTable:
		in.labels = in.labels[:0]
		for range r.count("targets in one br_table", MaxBranchTable) + 1 {
			in.labels = append(in.labels, r.u32())
		}
	case opCall, opRefFunc:
		if in.index = r.index("function", len(m.functionTypes)); r.err == nil {
			in.setArity(m.typeOf(in.index))
		}
	case opCallIndirect:
		if in.index = r.index("type", len(m.types)); r.err == nil {
			in.setArity(&m.types[in.index])
		}
		r.u32()
	case opSelectTyped:
		if r.byte() != 1 {
			r.malformed("select must have one type")
		}
		r.valueType()
	case opGlobalGet, opGlobalSet:
		in.index = r.index("global", m.globals)
	case opTableGet, opTableSet:
		r.u32()
	case opMemorySize, opMemoryGrow:
		r.memoryIndex()
	case opI32Const:
		in.value = r.signed(32)
		in.index = uint32(in.value)
	case opI64Const:
		in.value = r.signed(64)
	case opF32Const:
		r.bytes(4)
	case opF64Const:
		r.bytes(8)
	case opRefNull:
		r.referenceType()
	case prefixMisc:
		m.decodeMisc(r, in)
	case prefixVector:
		decodeVector(r, in)
	default:
		if opFirstLoad <= op && op <= opLastStore {
			in.value = int64(r.memoryArgument())
		} else if op < opFirstNumeric || op > opLastNumeric {
			r.unknownOpcode(op)
		}
	}
}

func (in *instruction) setArity(t *funcType) { in.params, in.results = len(t.params), len(t.results) }

func (r *reader) unknownOpcode(op byte) {
	switch op {
	case 0x06, 0x07, 0x08, 0x09, 0x0a, 0x18, 0x19, 0x1f:
		r.refuse(exceptions)
	case 0x12, 0x13:
		r.refuse(tailCalls)
	case 0x14, 0x15, 0xd3, 0xd4, 0xd5, 0xd6, 0xfb:
		r.refuse(gc)
	case 0xfe:
		r.refuse(threads)
	default:
		r.malformed("unknown instruction 0x%02x", op)
	}
}

func (m *module) decodeBlockType(r *reader, in *instruction) {
	in.params, in.results = 0, 0
	switch b := r.peek(); {
	case b == typeEmpty:
		r.byte()
	case typeEmpty < b && b < 0x80:
		r.valueType()
		in.results = 1
	default:
		if t := r.signed(33); 0 <= t && t < int64(len(m.types)) {
			in.setArity(&m.types[t])
		} else {
			r.malformed("there is no type %d", t)
		}
	}
}

func (r *reader) memoryIndex() {
	if r.byte() != 0 {
		r.refuse(multiMemory)
	}
}

func (r *reader) memoryArgument() (offset uint32) {
	const hasMemoryIndex = 1 << 6
	if align := r.u32(); align&hasMemoryIndex != 0 {
		r.refuse(multiMemory)
	} else if align > 4 {
		r.malformed("an alignment of 2^%d is too large", align)
	}
	return r.u32()
}

func (m *module) decodeMisc(r *reader, in *instruction) {
	n := r.u32()
	if n > opTableFill&0xff {
		r.malformed("unknown instruction 0xfc %d", n)
		return
	}
	switch in.op = prefixMisc<<8 | uint16(n); in.op {
	case opMemoryInit:
		r.u32()
		r.memoryIndex()
	case opMemoryCopy:
		r.memoryIndex()
		r.memoryIndex()
	case opMemoryFill:
		r.memoryIndex()
	case opDataDrop, opElemDrop:
		r.u32()
	case opTableInit, opTableCopy:
		r.u32()
		r.u32()
	case opTableGrow, opTableSize, opTableFill:
		in.index = r.index("table", len(m.tableMaximums))
	}
}

var unassignedVectorOpcodes = []byte{
	0x9a, 0xa2, 0xa5, 0xa6, 0xaf, 0xb0, 0xb2, 0xb3, 0xb4, 0xbb,
	0xc2, 0xc5, 0xc6, 0xcf, 0xd0, 0xd2, 0xd3, 0xd4, 0xe2, 0xee,
}

func decodeVector(r *reader, in *instruction) {
	n := r.u32()
	in.op = prefixVector<<8 | uint16(n&0xff)
	switch {
	case 0x100 <= n && n <= 0x113:
		r.refuse(relaxedSIMD)
	case n > 0xff || slices.Contains(unassignedVectorOpcodes, byte(n)):
		r.malformed("unknown instruction 0xfd %d", n)
	case r.pos-in.start != 2+int(n>>7):
		// wazero takes one byte as the opcode, so it would see other code than we do.
		r.malformed("the opcode of instruction 0xfd %d is padded", n)
	case n <= 0x0b, n == 0x5c, n == 0x5d: // loads and stores
		r.memoryArgument()
	case n <= 0x0d: // const, shuffle
		r.bytes(16)
	case 0x15 <= n && n <= 0x22: // extract and replace a lane
		r.byte()
	case 0x54 <= n && n <= 0x5b: // load and store a lane
		r.memoryArgument()
		r.byte()
	}
}
