package rewrite

import "fmt"

// module is a parsed module. It points into the bytes that it was parsed from.
type module struct {
	info     Info
	sections [sectionDataCount + 1]reader // each at its start; empty if absent
	names    reader                       // the name section's payload

	types           []funcType
	functionTypes   []uint32 // imports first
	importedFuncs   int
	tableMaximums   []uint32
	globals         int
	mutableGlobals  int
	hasVectorValues bool   // v128 is in some type or global
	goVersion       string // empty unless Go built it
	functions       []function

	referenced map[uint32]bool // functions that code names by ref.func; each becomes a global

	// functionIndices are the places, outside code and names, where a function is named.
	functionIndices [sectionDataCount + 1][]int

	typeValues, tableEntries, elementEntries, totalLocals, totalComplexity, branchPairs uint64
}

func parse(binary []byte) (*module, error) {
	sections, err := splitSections(binary)
	if err != nil {
		return nil, err
	}
	m := &module{referenced: map[uint32]bool{}}
	for _, s := range sections {
		m.sections[s.id] = s.reader
		m.readSection(s.id, &s.reader)
		if s.finish(); s.err != nil {
			return nil, s.err
		}
	}
	end := reader{data: binary, pos: len(binary)}
	if declared := len(m.functionTypes) - m.importedFuncs; declared != len(m.functions) {
		end.malformed("it declares %d functions and has code for %d", declared, len(m.functions))
	}
	return m, end.err
}

func (m *module) readSection(id byte, r *reader) {
	switch id {
	case sectionCustom:
		switch r.name() {
		case "name":
			m.names = *r
		case "producers":
			m.goVersion = goVersion(*r)
		}
		r.pos = len(r.data)
	case sectionType:
		r.each("types", MaxTypes, func() { m.readType(r) })
	case sectionImport:
		r.each("imports", MaxImports, func() { m.readImport(r) })
		m.importedFuncs = len(m.functionTypes)
	case sectionFunction:
		r.each("functions", MaxFunctions, func() { m.declareFunction(r) })
	case sectionTable:
		r.each("tables", MaxTables, func() { m.readTable(r) })
	case sectionMemory:
		r.each("memories", MaxImports, func() { m.readMemory(r) })
	case sectionGlobal:
		r.each("globals", MaxGlobals, func() { m.readGlobalType(r); m.readConstant(id, r) })
	case sectionExport:
		r.each("exports", MaxExports, func() { m.readExport(r) })
	case sectionStart:
		m.info.HasStart = true
		m.readFunctionIndex(id, r)
	case sectionElement:
		r.each("element segments", MaxElementSegments, func() { m.readElements(r) })
	case sectionDataCount:
		r.bound("data segments", uint64(r.u32()), MaxDataSegments)
	case sectionCode:
		a := analysis{module: m}
		r.each("functions", MaxFunctions, func() { a.readFunction(r) })
	case sectionData:
		r.each("data segments", MaxDataSegments, func() { m.readData(r) })
	}
}

func (m *module) readType(r *reader) {
	t := r.funcType()
	m.types = append(m.types, t)
	m.typeValues += uint64(len(t.params) + len(t.results))
	r.bound("parameters and results in all types", m.typeValues, MaxTotalTypeValues)
	m.hasVectorValues = m.hasVectorValues || t.hasVectors()
}

func (m *module) declareFunction(r *reader) (signature string) {
	t := r.index("type", len(m.types))
	if r.err != nil {
		return ""
	}
	m.functionTypes = append(m.functionTypes, t)
	return m.types[t].signature
}

func (m *module) typeOf(function uint32) *funcType { return &m.types[m.functionTypes[function]] }

func (r *reader) kind() Kind {
	k := Kind(r.byte())
	if k == Global+1 { // a tag
		r.refuse(exceptions)
	} else if k > Global {
		r.malformed("unknown import or export %s", k)
	}
	return k
}

func (m *module) readImport(r *reader) {
	imp := Import{Module: r.name(), Name: r.name(), Kind: r.kind()}
	if imp.Module == ImportModule {
		r.fail(fmt.Errorf("the module imports %q from %q, which is kept for the sandbox; remove the import", imp.Name, ImportModule))
	}
	switch imp.Kind {
	case Func:
		imp.Signature = m.declareFunction(r)
	case Table:
		m.readTable(r)
	case Memory:
		m.readMemory(r)
	case Global:
		m.readGlobalType(r)
	}
	m.info.Imports = append(m.info.Imports, imp)
}

func (m *module) readExport(r *reader) {
	exp := Export{Name: r.name(), Kind: r.kind()}
	switch exp.Kind {
	case Func:
		if f := m.readFunctionIndex(sectionExport, r); r.err == nil {
			exp.Signature = m.typeOf(f).signature
		}
	case Global:
		r.index("global", m.globals)
	default:
		r.u32()
	}
	m.info.Exports = append(m.info.Exports, exp)
}

func (m *module) readTable(r *reader) {
	r.referenceType()
	minimum, maximum := r.limits()
	m.tableMaximums = append(m.tableMaximums, min(maximum, noMaximum))
	m.tableEntries += uint64(minimum)
	r.bound("tables", uint64(len(m.tableMaximums)), MaxTables)
	r.bound("entries in all tables", m.tableEntries, MaxTableEntries)
}

func (m *module) readMemory(r *reader) {
	if m.info.HasMemory {
		r.refuse(multiMemory)
	}
	minimum, maximum := r.limits()
	if maximum == noMaximum {
		maximum = 0
	}
	r.bound("memory pages", uint64(max(minimum, maximum)), MaxMemoryPages)
	m.info.HasMemory, m.info.MemoryMinPages, m.info.MemoryMaxPages = true, minimum, maximum
}

func (m *module) readGlobalType(r *reader) {
	if r.valueType() == typeV128 {
		m.hasVectorValues = true
	}
	mutable := r.byte()
	if mutable > 1 {
		r.malformed("unknown mutability 0x%02x", mutable)
	}
	m.globals++
	m.mutableGlobals += int(mutable)
}

func (m *module) readFunctionIndex(section byte, r *reader) uint32 {
	m.functionIndices[section] = append(m.functionIndices[section], r.pos)
	return r.index("function", len(m.functionTypes))
}

// readConstant reads a constant expression, which in WebAssembly 2.0 is one instruction.
func (m *module) readConstant(section byte, r *reader) {
	var in instruction
	m.decode(r, &in)
	switch in.op {
	case opRefFunc:
		m.functionIndices[section] = append(m.functionIndices[section], in.start+1)
	case opI32Const, opI64Const, opF32Const, opF64Const, opV128Const, opGlobalGet, opRefNull:
	default:
		r.malformed("an initial value is not constant")
	}
	switch r.byte() {
	case opEnd:
	case opI32Const, opI64Const, opGlobalGet:
		r.refuse(extendedConst)
	default:
		r.malformed("an initial value is not constant")
	}
}

func (m *module) readElements(r *reader) {
	const notActive, hasTableIndex, expressions = 1, 2, 4
	flags := r.index("kind of element segment", 8)
	if flags&notActive == 0 {
		if flags&hasTableIndex != 0 {
			r.index("table", len(m.tableMaximums))
		}
		m.readConstant(sectionElement, r)
	}
	if flags&(notActive|hasTableIndex) != 0 {
		if flags&expressions != 0 {
			r.referenceType()
		} else if r.byte() != 0 {
			r.malformed("unknown kind of element")
		}
	}
	n := r.count("entries in element segments", MaxElementEntries)
	m.elementEntries += uint64(n)
	r.bound("entries in element segments", m.elementEntries, MaxElementEntries)
	for ; n > 0 && r.err == nil; n-- {
		if flags&expressions != 0 {
			m.readConstant(sectionElement, r)
		} else {
			m.readFunctionIndex(sectionElement, r)
		}
	}
}

func (m *module) readData(r *reader) {
	const passive, hasMemoryIndex = 1, 2
	flags := r.index("kind of data segment", 3)
	if flags == hasMemoryIndex && r.u32() != 0 {
		r.refuse(multiMemory)
	}
	if flags != passive {
		m.readConstant(sectionData, r)
	}
	r.bytes(r.u32())
}
