package rewrite

import (
	"regexp"
	"unicode/utf8"
)

const (
	subsectionModuleName    = 0
	subsectionFunctionNames = 1
)

// encodeNames returns the name section with the names that a trap shows, or nil if there
// is none. A damaged one is left out, since the standard lets it invalidate nothing.
func (g *guard) encodeNames() code {
	r := g.names
	if !r.more() {
		return nil
	}
	var out code
	out.sized([]byte("name"))
	for next := byte(subsectionModuleName); r.more(); {
		id, sub := r.byte(), r.sized()
		if id < next || id > subsectionFunctionNames {
			continue
		}
		var payload code
		if next = id + 1; id == subsectionModuleName {
			payload.sized(sub.debugName())
		} else {
			payload = g.encodeFunctionNames(&sub)
		}
		r.fail(sub.err)
		out.section(id, payload)
	}
	if r.err != nil {
		return nil
	}
	return out
}

func (g *guard) encodeFunctionNames(r *reader) (out code) {
	var entries code
	count := uint32(1)
	r.each("function names", uint64(len(g.functionTypes)), func() {
		entries.u32(g.renumber(r.index("function", len(g.functionTypes))))
		entries.sized(r.debugName())
		count++
	})
	entries.u32(g.refuel)
	entries.sized([]byte(ImportModule))
	out.u32(count)
	out.raw(entries...)
	return out
}

// functionsNamed returns the functions whose names match.
func (m *module) functionsNamed(pattern *regexp.Regexp) map[uint32]bool {
	found := map[uint32]bool{}
	for r := m.names; r.more(); {
		if id, sub := r.byte(), r.sized(); id == subsectionFunctionNames {
			sub.each("function names", uint64(len(m.functionTypes)), func() {
				if function := sub.u32(); pattern.Match(sub.debugName()) {
					found[function] = true
				}
			})
		}
	}
	return found
}

// debugName reads a name, and cuts a long one short: C++ and Rust write very long ones.
func (r *reader) debugName() []byte {
	name := r.bytes(r.u32())
	if !utf8.Valid(name) {
		r.malformed("a name is not UTF-8")
		return nil
	}
	n := min(len(name), MaxNameBytes)
	for n < len(name) && !utf8.RuneStart(name[n]) {
		n--
	}
	return name[:n]
}
