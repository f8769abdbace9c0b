package rewrite

// addedImports is how far the module's own functions move: imports are numbered first.
// Everything else that is added goes at the end of its index space, and moves nothing.
const addedImports = 2

// guard writes the guarded form of a module.
type guard struct {
	*module
	added [sectionDataCount + 1]struct {
		count   uint32
		entries code
	}

	yield, exceeded, refuel    uint32 // functions
	fuel, stackRoom, tableRoom uint32 // globals
	resultTypes                map[string]uint32
	references                 map[uint32]uint32 // the global that holds each function's reference
}

func newGuard(m *module, initialFuel int) *guard {
	g := &guard{
		module:      m,
		yield:       uint32(m.importedFuncs),
		exceeded:    uint32(m.importedFuncs + 1),
		refuel:      uint32(len(m.functionTypes) + addedImports),
		resultTypes: map[string]uint32{},
		references:  map[uint32]uint32{},
	}
	g.addImport(ImportYield, g.addType(nil, []byte{typeI32}))
	g.addImport(ImportExceeded, g.addType([]byte{typeI32}, nil))
	g.add(sectionFunction).u32(g.addType(nil, nil))
	g.fuel = g.addCounter(initialFuel)
	g.stackRoom = g.addCounter(MaxCallStackBytes)
	g.tableRoom = g.addCounter(MaxTableEntries - int(m.tableEntries))
	return g
}

// add counts one more entry at the end of a section, and returns where to write it.
func (g *guard) add(section byte) *code {
	g.added[section].count++
	return &g.added[section].entries
}

func (g *guard) addType(params, results []byte) uint32 {
	c := g.add(sectionType)
	c.raw(typeFunc)
	c.sized(params)
	c.sized(results)
	return uint32(len(g.types)) + g.added[sectionType].count - 1
}

func (g *guard) addImport(name string, typeIndex uint32) {
	c := g.add(sectionImport)
	c.sized([]byte(ImportModule))
	c.sized([]byte(name))
	c.op(byte(Func), typeIndex)
}

func (g *guard) addGlobal(valueType, mutable byte, value code) uint32 {
	c := g.add(sectionGlobal)
	c.raw(valueType, mutable)
	c.raw(value...)
	c.raw(opEnd)
	return uint32(g.globals) + g.added[sectionGlobal].count - 1
}

func (g *guard) addCounter(initial int) uint32 {
	var value code
	value.i32(initial)
	return g.addGlobal(typeI32, 1, value)
}

// reference returns a global that stands in for ref.func, for which wazero allocates
// on every execution and frees nothing until the instance closes.
func (g *guard) reference(function uint32) uint32 {
	global, ok := g.references[function]
	if !ok {
		var value code
		value.op(opRefFunc, g.renumber(function))
		global = g.addGlobal(typeFuncref, 0, value)
		g.references[function] = global
	}
	return global
}

// resultType returns the type of a block that takes nothing and leaves results.
func (g *guard) resultType(results []byte) int64 {
	switch len(results) {
	case 0:
		return typeEmpty - 0x80
	case 1:
		return int64(results[0]) - 0x80
	}
	index, ok := g.resultTypes[string(results)]
	if !ok {
		index = g.addType(nil, results)
		g.resultTypes[string(results)] = index
	}
	return int64(index)
}

func (g *guard) renumber(function uint32) uint32 {
	if int(function) >= g.importedFuncs {
		return function + addedImports
	}
	return function
}

func (g *guard) encode() []byte {
	bodies := g.encodeCode() // first, since it adds types and globals
	out := code(header)
	for _, id := range sectionOrder {
		if id == sectionCode {
			out.section(id, bodies)
		} else if payload := g.encodeSection(id); len(payload) > 0 {
			out.section(id, payload)
		}
	}
	// Other custom sections go: DWARF's offsets no longer match, and nothing reads the rest.
	if names := g.encodeNames(); names != nil {
		out.section(sectionCustom, names)
	}
	return out
}

func (g *guard) encodeSection(id byte) (out code) {
	r, added := g.sections[id], g.added[id]
	if added.count > 0 {
		if r.more() {
			added.count += r.u32()
		}
		out.u32(added.count)
	}
	for _, offset := range g.functionIndices[id] {
		out.raw(r.bytes(uint32(offset - r.pos))...)
		out.u32(g.renumber(r.u32()))
	}
	out.raw(r.payload()...)
	out.raw(added.entries...)
	return out
}

func (g *guard) encodeCode() (out code) {
	out.u32(uint32(len(g.functions) + 1))
	w := bodyWriter{guard: g}
	for i := range g.functions {
		w.write(&g.functions[i], g.typeOf(uint32(g.importedFuncs+i)))
		out.sized(w.code)
	}
	w.writeRefuel()
	out.sized(w.code)
	return out
}
