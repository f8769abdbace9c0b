package wasmhost_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/wasmhost"
)

// The inputs that choose what testdata/puppet.wat does.
const (
	once = iota
	forEver
	rawRange
	wrongSize
	wrongResult
)

const (
	anyTask = uint32(math.MaxUint32)
	word    = "\x81\xa4word\xa5hello"
)

func pack(parts ...any) (packed []byte) {
	for _, part := range parts {
		if text, ok := part.(string); ok {
			part = []byte(text)
		}
		packed, _ = binary.Append(packed, binary.LittleEndian, part)
	}
	return packed
}

func record(op, flag byte, body ...any) []byte {
	packed := pack(body...)
	return pack(op, flag, uint16(0), uint32(len(packed)), packed)
}

func play(mode int, tuples ...[]byte) *component.Input {
	in := batch(10, tuples...)
	in.Source = mode
	return in
}

// discard takes everything and keeps nothing.
type discard struct{ emits, acks int }

func (d *discard) Emit(int, int, []component.ID, []byte) error     { d.emits++; return nil }
func (d *discard) Ack(component.ID) bool                           { d.acks++; return true }
func (d *discard) Fail(component.ID, component.Cause, string) bool { return true }
func (d *discard) Extend(component.ID) bool                        { return true }
func (d *discard) Flush() error                                    { return nil }

// allocated is how many bytes of heap f asks for.
func allocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestRecordsAreAppliedInOrder(t *testing.T) {
	e := newEngine()
	direct := record(1, 0, uint32(2), uint32(2), uint64(10), uint64(3), word)
	direct[2] = 1
	succeeds(t, e.bolt(t, fixture(t, "puppet"), wasmhost.Options{}).Execute(play(once,
		direct, record(2, 0, uint64(11), uint32(3)), record(2, 0, uint64(3), uint32(1)), record(3, 2, uint64(10), "down")), e))
	equal(t, e.events, []string{`emit 1 2 [10 3] {"word":"hello"}`, "ack 11", "ack 12", "ack 13", "ack 3", "unavailable 10 down"})
}

func TestBadOutputFailsTheTaskBeforeAnyLargeAllocation(t *testing.T) {
	for name, c := range map[string]struct {
		in   *component.Input
		want string
	}{
		"bad pointer":        {play(rawRange, pack(uint32(0xFFFFFFF0), uint32(32))), "outside its memory"},
		"2 GiB output":       {play(rawRange, pack(uint32(0), uint32(2<<30))), "2147483648 bytes at address 0"},
		"2 GiB record":       {play(once, pack(uint32(1), uint32(2<<30))), "says that it has 2147483648 bytes"},
		"2 GiB of anchors":   {play(once, record(1, 0, anyTask, uint32(1<<28), word)), "2147483648 bytes to its anchors"},
		"cut-off header":     {play(once, []byte{2, 0, 0}), "3 bytes into a record's header"},
		"cut-off body":       {play(once, record(2, 0, uint64(10))), "has 8 bytes, and needs at least 12"},
		"cut-off msgpack":    {play(once, record(1, 0, anyTask, uint32(0), word[:9])), "cut off"},
		"unknown op":         {play(once, record(77, 0)), "unknown op 77"},
		"op zero":            {play(once, record(0, 0)), "unknown op 0"},
		"forged cause":       {play(once, record(3, byte(component.Lost), uint64(10))), "unknown flag 4"},
		"misplaced record":   {play(once, record(7, 0, uint64(1), uint64(2))), "progress record is not allowed in execute"},
		"ack past the batch": {play(once, record(2, 0, uint64(10), anyTask)), "not all of the current batch"},
		"ack before it":      {play(once, record(2, 0, uint64(9), uint32(2)), nil), "not all of the current batch"},
		"wrong input size":   {play(wrongSize, nil), "asked input for 1 bytes"},
		"wrong result":       {play(wrongResult, nil), "execute returned 7"},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEngine()
			bolt := e.bolt(t, fixture(t, "puppet"), wasmhost.Options{})
			if n := allocated(func() { fails(t, bolt.Execute(c.in, e), c.want) }); n > 1<<20 {
				t.Errorf("allocated %d bytes", n)
			}
			equal(t, e.events, nil)
			fails(t, bolt.Tick(e), c.want)
		})
	}
}

func TestALoopOfOutputHitsTheTimeout(t *testing.T) {
	for name, one := range map[string][]byte{
		"nothing": nil,
		"emits":   record(1, 0, anyTask, uint32(1), uint64(10), word),
		"extends": record(4, 0, uint64(10)),
		"metrics": record(8, 0, 1.0, "Not a name"),
	} {
		t.Run(name, func(t *testing.T) {
			bolt := newEngine().bolt(t, fixture(t, "puppet"), hurried(wasmhost.Options{}))
			in := play(forEver, bytes.Repeat(one, 30_000))
			timesOut(t, func() error { return bolt.Execute(in, new(discard)) })
		})
	}
}

func TestBadMetricsAreDroppedAndAComponentKeeps64(t *testing.T) {
	e := newEngine()
	d := define(t, fixture(t, "puppet"), component.KindBolt, wasmhost.Options{})
	run := func(records ...[]byte) {
		bolt := must(d.OpenBolt(t.Context(), e.task))(t)
		succeeds(t, bolt.Execute(play(once, records...), e))
		succeeds(t, bolt.Close())
	}
	run(record(8, 0, 1.0, "Seen"), record(8, 0, 1.0, "a\n"), record(8, 0, 1.0), record(8, 0, 1.0, strings.Repeat("a", 65)),
		record(8, 0, 2.0, "seen"), record(8, 0, 3.0, "seen"), record(8, 0, -1.0, "seen"), record(8, 0, math.NaN(), "seen"),
		record(8, 1, 9.0, "level_2"), record(8, 1, -4.0, "level_2"))
	equal(t, e.metrics, map[string]float64{"seen": 5, "level_2": -4})
	equal(t, e.logged(), []string{`warn the metric "Seen" is dropped: a name must match [a-z][a-z0-9_]{0,63}`})
	for i := range 100 {
		run(record(8, 0, 1.0, fmt.Sprint("name", i)))
	}
	equal(t, len(e.metrics), 64)
}

// echoes is a batch for which the puppet emits and acks once a tuple.
func echoes(n int) *component.Input {
	return play(once, slices.Repeat([][]byte{
		append(record(1, 0, anyTask, uint32(1), uint64(10), word), record(2, 0, uint64(10), uint32(1))...),
	}, n)...)
}

func TestExecuteAllocatesNothing(t *testing.T) {
	bolt, in, out := newEngine().bolt(t, fixture(t, "puppet"), wasmhost.Options{}), echoes(256), new(discard)
	equal(t, testing.AllocsPerRun(99, func() { succeeds(t, bolt.Execute(in, out)) }), 0)
	equal(t, []int{out.emits, out.acks}, []int{25600, 25600})
}

func BenchmarkExecute(b *testing.B) {
	for _, n := range []int{1, 256} {
		b.Run(fmt.Sprint("batch=", n), func(b *testing.B) {
			measure(b, newEngine().bolt(b, fixture(b, "puppet"), wasmhost.Options{}), echoes(n))
		})
	}
}

func BenchmarkStdioExecute(b *testing.B) {
	measure(b, newEngine().bolt(b, must(command())(b), args("echo")), batch(1, slices.Repeat([][]byte{[]byte(word)}, 256)...))
}

func measure(b *testing.B, bolt component.Bolt, in *component.Input) {
	out := new(discard)
	b.ReportAllocs()
	for b.Loop() {
		if err := bolt.Execute(in, out); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(out.acks), "ns/tuple")
}

func FuzzOutput(f *testing.F) {
	f.Add(echoes(2).Data)
	f.Add(append(record(3, 1, uint64(10), "why"), record(8, 1, 1.0, "level")...))
	d := define(f, fixture(f, "puppet"), component.KindBolt, wasmhost.Options{})
	f.Fuzz(func(t *testing.T, records []byte) {
		bolt := must(d.OpenBolt(t.Context(), component.Task{}))(t)
		err := bolt.Execute(play(once, records[:min(len(records), 1<<20)]), new(discard))
		if err != nil && !strings.HasPrefix(err.Error(), "the guest broke the ABI") {
			t.Error(err)
		}
		succeeds(t, bolt.Close())
	})
}
