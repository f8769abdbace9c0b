package shamal

import "github.com/shamal-stream/shamal/guest-sdk/go/internal/abi"

// batch is the memory behind tuples.
type batch struct {
	data []byte
	// first is the id of tuple 0. A basic bolt reuses its batch, and ids only
	// rise, so a tuple with a lower id has been overwritten.
	first uint64
	input *Input
	// holdable says that a rich bolt settles these tuples.
	holdable bool
	// ofCells says that the values are state's, which the current tuple answers for.
	ofCells bool
	// label starts the message of a bad field access.
	label string
}

// standalone wraps a map that is not an input.
func standalone(data []byte, label string) Tuple {
	return Tuple{batch: &batch{data: data, label: label}, end: uint32(len(data))}
}

// executor walks a bolt through the tuples of an execute call.
type executor struct {
	task *Task
	// Exactly one of basic and rich is set.
	basic   func(Tuple, *Output) error
	rich    func(Tuple, *RichOutput)
	output  Output
	settler RichOutput
	batch   *batch
}

func (e *executor) execute(size int32) {
	// A rich bolt may keep its tuples, so each of its batches is left to the collector.
	if e.batch == nil || e.rich != nil {
		e.batch = &batch{holdable: e.rich != nil}
	}
	b := e.batch
	if cap(b.data) < int(size) {
		b.data = make([]byte, size, max(int(size), 2*cap(b.data)))
	}
	b.data = b.data[:size]
	e.task.out.host.Input(b.data)
	b.first = abi.Uint64(b.data[abi.BatchFirst:])
	b.input = &e.task.inputs[abi.Uint32(b.data[abi.BatchInput:])]

	e.settler.batchFirst = b.first
	for next, count := uint32(0), abi.Uint32(b.data[abi.BatchCount:]); next < count; {
		e.run(next, count)
		next = abi.Uint32(b.data[abi.BatchPosition:]) + 1
	}
	e.task.current, e.task.state.visit, e.settler.batchFirst = 0, 0, noBatch
}

// run executes tuples until the last, or one with a bad field. It defers once
// for them all.
func (e *executor) run(from, count uint32) {
	defer e.rejectBadField()
	task, b := e.task, e.batch
	position := b.data[abi.BatchPosition:][:4]
	ends := b.data[abi.Uint32(b.data[abi.BatchEndsAt:]):]
	dataAt := abi.Uint32(b.data[abi.BatchDataAt:])
	start := dataAt
	if from > 0 {
		start += abi.Uint32(ends[4*(from-1):])
	}
	for i := from; i < count; i++ {
		abi.PutUint32(position, i)
		in := Tuple{b, b.first + uint64(i), start, dataAt + abi.Uint32(ends[4*i:])}
		start = in.end
		task.current, task.state.visit = in.id, in.id
		if e.basic == nil {
			e.rich(in, &e.settler)
			continue
		}
		task.out.kept = len(task.out.buf)
		if err := e.basic(in, &e.output); err != nil {
			e.fail(in.id, err)
			continue
		}
		task.out.ack(in.id)
	}
}

func (e *executor) fail(id uint64, err error) {
	out := &e.task.out
	if e.basic != nil {
		out.buf = out.buf[:out.kept]
	}
	out.fail(id, err)
}

func (e *executor) rejectBadField() {
	cause := recover()
	if cause == nil {
		return
	}
	id := e.batch.first + uint64(abi.Uint32(e.batch.data[abi.BatchPosition:]))
	bad, ok := cause.(*fieldError)
	switch {
	case !ok || bad.tuple.id != id && !bad.tuple.batch.ofCells:
		panic(cause)
	case e.task.current == id:
		e.fail(id, Reject(bad))
	default:
		e.task.Error("a tuple that is already settled: " + bad.message)
	}
}

// rejectHeld blames a bad field on the tuple that a rich bolt kept from earlier.
// The instance stops next, because the bolt was cut short with that tuple still
// in its hands, and would trip on it again.
func (t *Task) rejectHeld(bad *fieldError) {
	if bad.tuple.batch.holdable {
		t.out.fail(bad.tuple.id, Reject(bad))
		t.out.flush()
	}
}
