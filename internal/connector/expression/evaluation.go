package expression

import (
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"

	"github.com/shamal-stream/shamal/internal/tuple"
)

// The bounds on one tuple, over all of a bolt's expressions. They are counted
// and not timed, so that a tuple has the same fate on any machine and in a replay.
const (
	maxSteps  = 2_000_000
	maxMemory = 32 << 20
)

// What is charged. The sizes are those of Go's own values, rounded up.
const (
	bytesPerStep = 32
	itemSize     = 48
	entrySize    = 96
	mapSize      = 352
	// loopSize is for each start of a loop, whose scope the library keeps until the end of the run.
	loopSize = 384
	// keptSize is the most that a task holds on to between batches.
	keptSize = 64 << 10
)

var (
	errSteps  = fmt.Errorf("it takes more than the limit of %d steps for a tuple; do less, or use a module", maxSteps)
	errMemory = fmt.Errorf("it needs more than the limit of %d MiB for a tuple; make less, or use a module", maxMemory>>20)
	errDepth  = fmt.Errorf("a value is nested past the limit of %d levels", tuple.MaxDepth)
)

// evaluation is one task's work on its current tuple.
type evaluation struct {
	// slots gives the index in fields of each name that an expression reads.
	slots   map[string]int
	fields  []field
	input   []byte
	maxSize int

	steps, memory int
	machine       vm.VM
	result        []byte
	written       []bool
}

// field is decoded when it is first read. raw is nil if the tuple lacks it.
type field struct {
	raw   []byte
	value any
}

func (e *evaluation) begin(input []byte) {
	e.release()
	e.input = input
	if len(e.slots) == 0 {
		return
	}
	for name, value := range tuple.Fields(input) {
		if i, ok := e.slots[string(name)]; ok && e.fields[i].raw == nil {
			e.fields[i].raw = value
		}
	}
}

func (e *evaluation) release() {
	clear(e.fields)
	if e.memory > keptSize {
		e.machine = vm.VM{}
	}
	if cap(e.result) > keptSize {
		e.result = nil
	}
	e.input, e.steps, e.memory = nil, 0, 0
}

func (e *evaluation) field(slot int) (_ any, err error) {
	f := &e.fields[slot]
	if f.value == nil && f.raw != nil {
		f.value, err = e.decode(f.raw)
	}
	return f.value, err
}

func (e *evaluation) run(p *program) (any, error) {
	// The library's own budget knows nothing of time, and is mostly charged after the fact.
	e.machine.MemoryBudget = math.MaxUint
	value, err := e.machine.Run(p.code, e)
	if err != nil {
		return nil, fmt.Errorf("%s: %s", p.label, describe(err))
	}
	return value, nil
}

// spend comes before the work that it pays for.
func (e *evaluation) spend(steps, memory int) error {
	if e.memory += memory; e.memory > maxMemory {
		return errMemory
	}
	if e.steps += steps + memory/bytesPerStep; e.steps > maxSteps {
		return errSteps
	}
	return nil
}

// weigh pays for one pass over a value, and gives a bound on the size of a copy. A list
// may hold another many times over, so this can be far more than it took to make.
func (e *evaluation) weigh(value any, depth int) (size int, err error) {
	if depth > tuple.MaxDepth {
		return 0, errDepth
	}
	switch v := value.(type) {
	case string:
		size = len(v)
	case opaque:
		size = len(v)
	case []any:
		for _, item := range v {
			n, err := e.weigh(item, depth+1)
			if err != nil {
				return 0, err
			}
			size += itemSize + n
		}
		return size, e.spend(1, 0)
	case map[string]any:
		for key, item := range v {
			n, err := e.weigh(item, depth+1)
			if err != nil {
				return 0, err
			}
			size += entrySize + len(key) + n
			e.steps += len(key) / bytesPerStep
		}
		return size + mapSize, e.spend(1, 0)
	}
	return size, e.spend(1+size/bytesPerStep, 0)
}

// describe puts an error on one short line. It leaves out the expression's text, which may hold a secret.
func describe(err error) string {
	message, place := err.Error(), ""
	if located, ok := errors.AsType[*file.Error](err); ok {
		message, place = located.Message, fmt.Sprintf(" (at column %d of the expression)", located.Column+1)
		if located.Line > 1 {
			place = fmt.Sprintf(" (at line %d, column %d of the expression)", located.Line, located.Column+1)
		}
	}
	var shown []byte
	for _, r := range fmt.Sprintf("%.300s", message) {
		if !strconv.IsPrint(r) {
			r = ' '
		}
		shown = append(shown, string(r)...)
	}
	return string(shown) + place
}
