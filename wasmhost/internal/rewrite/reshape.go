package rewrite

import (
	"context"
	"go/version"
	"regexp"
	"slices"
)

// Go compiles a function so that a goroutine can resume in the middle of it:
//
//	block $unwind  loop $jump  block block ...  local.get $pc  br_table ...  end A end B ...  end end
//
// Every call and every turn of a loop goes through that table, and wazero forgets at each
// label what it knew of registers and bounds. Reshaping gives such a function real loops and
// branches, a way in only where Go resumes, and one bounds check for its whole frame.
//
// It relies on Go's conventions for the result to compute the same, and on nothing for safety:
// the result is parsed, validated and guarded like any other module.

// reshapedGo has the releases whose runtimes are known to keep those conventions. The code alone does not
// tell: Go 1.24 writes much the same, but shrinks a stack under calls that it has not unwound.
// Before adding a release, read isShrinkStackSafe, recovery and cmd/internal/obj/wasm in it.
var reshapedGo = []string{"go1.26", "go1.27"}

// The variables that Go gives a fixed place.
const (
	globalSP = 0
	localPC  = 0
	localSP  = 1 // a copy of globalSP
)

// A function past one of these is left as it is.
const (
	maxReshapedBytes  = 256 << 10
	maxReshapedLocals = 64
	maxLoopDepth      = 16
	// maxStatementLength is in instructions. It bounds the recursion over an expression.
	maxStatementLength = 4096
	// maxGoFrame is below the address of any stack, so the bottom of a frame never wraps.
	maxGoFrame = 4096
)

// goFatal matches the functions of Go's runtime that never return.
var goFatal = regexp.MustCompile(`^runtime\.(gopanic|throw|fatal|goPanic(Index|Slice)\w*|panic(divide|shift|wrap|rangestate|(dottype|unsafe|makeslice)\w+))$`)

// goVersion reads the producers section. Damage there may invalidate nothing, so r is a copy.
func goVersion(r reader) (found string) {
	const maxEntries = 100
	r.each("producer fields", maxEntries, func() {
		field := r.name()
		r.each("producers", maxEntries, func() {
			if name, v := r.name(), r.name(); field == "language" && name == "Go" {
				found = v
			}
		})
	})
	return found
}

// reshaped returns a faster form of a module that Go built, or else the module itself.
func (m *module) reshaped() *module {
	if !slices.Contains(reshapedGo, version.Lang(m.goVersion)) {
		return m
	}
	binary := m.encodeReshaped()
	faster, err := parse(binary)
	if err != nil || Validate(context.Background(), binary) != nil {
		return m
	}
	faster.names = m.names
	return faster
}

func (m *module) encodeReshaped() []byte {
	fatal := m.functionsNamed(goFatal)
	// Real code hardly grows, but a module of nothing but short copies would grow twentyfold.
	room := 2*len(m.sections[sectionCode].payload()) + maxReshapedBytes
	var bodies code
	bodies.u32(uint32(len(m.functions)))
	for i := range m.functions {
		f := &m.functions[i]
		body, ok := m.reshape(f, m.typeOf(uint32(m.importedFuncs+i)), fatal)
		if !ok || len(bodies)+len(body) > room {
			body = f.body.data[f.declarations.pos:]
		}
		bodies.sized(body)
	}
	out := code(header)
	for _, id := range sectionOrder {
		if id == sectionCode {
			out.section(id, bodies)
		} else if r := m.sections[id]; r.more() {
			out.section(id, r.payload())
		}
	}
	return out
}

func (m *module) reshape(f *function, t *funcType, fatal map[uint32]bool) (code, bool) {
	if !t.isGo() || f.locals <= localSP || f.locals >= maxReshapedLocals || len(f.body.payload()) > maxReshapedBytes {
		return nil, false
	}
	g, ok := lift(m, f, fatal)
	if !ok || !g.link() {
		return nil, false
	}
	layout, ok := g.arrange()
	if !ok {
		return nil, false
	}
	return g.write(f, layout), true
}

// isGo reports whether a function may take where to resume, and return whether to unwind.
func (t *funcType) isGo() bool { return t.signature == "(i32) -> (i32)" }
