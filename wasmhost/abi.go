package wasmhost

import (
	"context"
	"encoding/binary"
	"errors"
	"time"

	"github.com/tetratelabs/wazero/api"

	"github.com/shamal-stream/shamal/internal/component"
)

// call is the first argument of the ABI's entry point.
type call uint32

const (
	starting call = iota // not a call: the start section and _initialize
	callDescribe
	callOpen
	callExecute
	callTick
	callDrain
	callFinish
	callNext
	callVerdicts
	callActivate
	callDeactivate
	callClose
)

func (c call) String() string {
	return [...]string{"start-up", "describe", "open", "execute", "tick", "drain", "finish", "next", "verdicts", "activate", "deactivate", "close"}[c]
}

// The layout of execute's payload.
const (
	batchPositionAt = 16
	batchHeaderSize = 28
)

var le = binary.LittleEndian

// abiGuest is an instance of a module that has the ABI.
type abiGuest struct {
	*instance
	entry api.Function
	stack [2]uint64

	// These belong to the call in progress. Its payload is the batch, if there is one.
	call        call
	payload     []byte
	batch       *component.Input
	boltOutput  component.Output
	spoutOutput component.SpoutOutput
	description []byte

	handover handover
	// These are reused from record to record.
	anchors []component.ID
	message component.Message
	metrics instanceMetrics
	cells   cells
}

func (d *definition) newABIGuest(ctx context.Context, task component.Task) (_ *abiGuest, err error) {
	g := new(abiGuest)
	if g.instance, err = d.newInstance(ctx, task, g); err != nil {
		return nil, err
	}
	g.abi = g
	return g, nil
}

func (g *abiGuest) start() error {
	err := g.instantiate()
	if err == nil && exports(g.definition.module.code.Info, exportInitialize) {
		err = g.run(exportInitialize)
	}
	if err != nil {
		return g.fail(err)
	}
	g.entry = g.module.ExportedFunction(exportCall)
	return nil
}

func (d *definition) open(ctx context.Context, task component.Task) (*abiGuest, error) {
	g, err := d.newABIGuest(ctx, task)
	if err != nil {
		return nil, err
	}
	if err = g.start(); err == nil {
		err = g.invoke(callOpen, appendContext(nil, task, d.options.Config))
	}
	if err != nil {
		return nil, errors.Join(err, g.release())
	}
	return g, nil
}

// invoke makes a call that returns 0.
func (g *abiGuest) invoke(c call, payload []byte) error {
	result, err := g.enter(c, payload)
	if err == nil && result != 0 {
		g.failure = violation("%v returned %d, and must return 0", c, result)
		return g.failure
	}
	return err
}

func (g *abiGuest) enter(c call, payload []byte) (int32, error) {
	if g.failure != nil {
		return 0, g.failure
	}
	g.call, g.payload, g.waited = c, payload, component.Wait{}
	g.cells.reset()
	if g.cells.furthest = nil; g.batch != nil {
		g.watch.expectBatch(g.batch.Len())
	} else {
		g.watch.expectBatch(0)
	}
	g.stack = [2]uint64{uint64(c), uint64(g.payloadSize())}
	err := g.entry.CallWithStack(g.calls, g.stack[:])
	g.payload, g.batch, g.boltOutput, g.spoutOutput = nil, nil, nil, nil
	if err != nil {
		return 0, g.fail(err)
	}
	g.wentWell()
	return int32(g.stack[0]), nil
}

func (g *abiGuest) payloadSize() int {
	if g.batch != nil {
		return batchHeaderSize + 4*len(g.batch.Ends) + len(g.batch.Data)
	}
	return len(g.payload)
}

// input is the import of that name.
func (g *abiGuest) input(to []byte) {
	g.Check()
	if len(to) != g.payloadSize() {
		stop(violation("it asked input for %d bytes, and the payload of %v has %d", len(to), g.call, g.payloadSize()))
	}
	batch := g.batch
	if batch == nil {
		copy(to, g.payload)
		return
	}
	dataAt := batchHeaderSize + 4*len(batch.Ends)
	le.PutUint64(to, uint64(batch.First))
	le.PutUint32(to[8:], uint32(len(batch.Ends)))
	le.PutUint32(to[12:], uint32(batch.Source))
	le.PutUint32(to[batchPositionAt:], 0)
	le.PutUint32(to[20:], batchHeaderSize)
	le.PutUint32(to[24:], uint32(dataAt))
	for i, end := range batch.Ends {
		le.PutUint32(to[batchHeaderSize+4*i:], end)
	}
	copy(to[dataAt:], batch.Data)
	g.watch.position = to[batchPositionAt:][:4]
}

// flushBefore sends on what the guest has handed over, ahead of a wait.
func (g *abiGuest) flushBefore(d time.Duration) {
	if g.boltOutput != nil {
		g.flushBeforeSleep(g.boltOutput, d)
	} else if g.spoutOutput != nil {
		g.flushBeforeSleep(g.spoutOutput, d)
	}
}

func (g *abiGuest) Sleep(d time.Duration) {
	g.flushBefore(d)
	g.instance.Sleep(d)
}

func (g *abiGuest) overdue() string {
	if g.call == callExecute {
		return "the guest made no progress on one tuple"
	}
	return "the guest made no progress in " + g.call.String()
}

// Close makes the close call, unless the guest has failed or is cancelled.
func (g *abiGuest) Close() (err error) {
	if g.failure == nil && g.lifetime.Err() == nil {
		err = g.invoke(callClose, nil)
	}
	return errors.Join(err, g.release())
}
