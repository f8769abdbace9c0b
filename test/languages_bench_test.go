//go:build toolchains

package test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sys/unix"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/internal/tuple"
	"github.com/shamal-stream/shamal/wasmhost"
)

const (
	wordsPerLine  = 10
	linesPerBatch = 256
	splitBatches  = 16
	// splitTurn is the CPU time that a language gets in a round. It spans several of a guest's garbage collections.
	splitTurn = 300 * time.Millisecond
)

// BenchmarkLanguages compares the splitters that `shamal init` writes, and
// prints the table of docs/languages.md. An iteration is a round in which each
// language has a turn, so that a noisy machine slows them alike.
func BenchmarkLanguages(b *testing.B) {
	work := newSplitWork(b)
	var splitters []*splitter
	for _, lang := range topology.Languages() {
		splitters = append(splitters, buildSplitter(b, lang))
	}
	for round := 0; b.Loop(); round++ {
		for i := range splitters {
			splitters[(round+i)%len(splitters)].takeTurn(b, work)
		}
	}
	b.ReportMetric(0, "ns/op")
	fmt.Println("\n| Language | Module, KiB | Cold start, ms | Cached start, ms | Lines a second | Middle half of the rounds |\n|---|--:|--:|--:|--:|--:|")
	for _, s := range splitters {
		rates := slices.Sorted(slices.Values(s.rates))
		fmt.Printf("| %s | %.0f | %.0f | %.1f | %.0f | %.0f to %.0f |\n", s.lang, float64(len(s.wasm))/1024,
			median(s.cold), median(s.cached), median(rates), rates[len(rates)/4], rates[len(rates)*3/4])
		b.ReportMetric(median(rates), s.lang+"-lines/s")
	}
}

// splitter is one language's module, and its figures from each round.
type splitter struct {
	lang                string
	wasm                []byte
	cold, cached, rates []float64
}

func buildSplitter(b *testing.B, lang string) *splitter {
	dir := filepath.Join(b.TempDir(), "demo")
	inRepo(b, shamalBinary, "init", dir, "--lang", lang)
	inRepo(b, shamalBinary, "build", filepath.Join(dir, "topology.yaml"))
	wasm, err := os.ReadFile(filepath.Join(dir, "split.wasm"))
	if err != nil {
		b.Fatal(err)
	}
	return &splitter{lang: lang, wasm: wasm}
}

func (s *splitter) must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatalf("%s: %v", s.lang, err)
	}
}

func (s *splitter) takeTurn(b *testing.B, work *splitWork) {
	cache := b.TempDir()
	bolt, took := s.start(b, cache)
	s.cold = append(s.cold, took)
	s.must(b, bolt.Close())
	if entries, err := os.ReadDir(cache); len(entries) == 0 {
		b.Fatalf("%s: nothing was cached: %v", s.lang, err)
	}
	bolt, took = s.start(b, cache)
	s.cached = append(s.cached, took)
	s.rates = append(s.rates, s.linesPerSecond(b, bolt, work))
	s.must(b, bolt.Close())
}

// start goes from a module's bytes to an open task in a new host. It counts the
// CPU time of the whole process, so that collecting the compiler's garbage is included.
func (s *splitter) start(b *testing.B, cache string) (bolt component.Bolt, milliseconds float64) {
	runtime.GC() // The last turn's garbage is not this one's cost.
	began := cpuTime(b, unix.CLOCK_PROCESS_CPUTIME_ID)
	host, err := wasmhost.NewHost(wasmhost.Config{CacheDir: cache})
	s.must(b, err)
	module, err := host.Load(b.Context(), s.wasm)
	s.must(b, err)
	definition, err := module.Define(b.Context(), wasmhost.Options{Kind: component.KindBolt})
	s.must(b, err)
	bolt, err = definition.OpenBolt(b.Context(), component.Task{
		Component: "split", Count: 1, MaxTupleSize: tuple.MaxSize, Log: zap.NewNop(),
		Inputs: []component.Source{{Component: "lines", Stream: component.DefaultStream}},
	})
	s.must(b, err)
	took := cpuTime(b, unix.CLOCK_PROCESS_CPUTIME_ID) - began
	s.must(b, host.Close()) // The open task goes on.
	return bolt, took.Seconds() * 1000
}

// linesPerSecond counts the CPU time of one thread, since a guest runs on its caller's.
func (s *splitter) linesPerSecond(b *testing.B, bolt component.Bolt, work *splitWork) float64 {
	runtime.GC()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	out, next := &splitOutput{keep: true}, component.ID(1)
	pass := func() {
		for _, in := range work.batches {
			in.First = next
			next += linesPerBatch
			if err := bolt.Execute(in, out); err != nil {
				s.must(b, err)
			}
		}
	}
	pass()
	if !bytes.Equal(out.kept, work.words) || out.acks != splitBatches*linesPerBatch || out.failure != "" {
		b.Fatalf("%s did not emit each word in order and ack each line: %d emits, %d acks. %s", s.lang, out.emits, out.acks, out.failure)
	}

	*out = splitOutput{}
	var took time.Duration
	first := next
	for began := cpuTime(b, unix.CLOCK_THREAD_CPUTIME_ID); took < splitTurn; took = cpuTime(b, unix.CLOCK_THREAD_CPUTIME_ID) - began {
		pass()
	}
	lines := int(next - first)
	if out.acks != lines || out.emits != lines*wordsPerLine || out.failure != "" {
		b.Fatalf("%s gave %d emits and %d acks for %d lines. %s", s.lang, out.emits, out.acks, lines, out.failure)
	}
	return float64(lines) / took.Seconds()
}

func cpuTime(b *testing.B, clock int32) time.Duration {
	var now unix.Timespec
	if err := unix.ClockGettime(clock, &now); err != nil {
		b.Fatal(err)
	}
	return time.Duration(now.Nano())
}

// splitWork is real prose in lines of ten words, and the tuples that it should become.
type splitWork struct {
	batches []*component.Input
	words   []byte
}

func newSplitWork(b *testing.B) *splitWork {
	text, err := os.ReadFile(opticks(b))
	if err != nil {
		b.Fatal(err)
	}
	appendTuple := func(dst []byte, name, value string) []byte {
		return tuple.AppendString(tuple.AppendString(tuple.AppendMapHeader(dst, 1), name), value)
	}
	work := new(splitWork)
	words := strings.Fields(string(text))[:splitBatches*linesPerBatch*wordsPerLine]
	for batch := range slices.Chunk(words, linesPerBatch*wordsPerLine) {
		in := new(component.Input)
		for line := range slices.Chunk(batch, wordsPerLine) {
			in.Data = appendTuple(in.Data, "line", strings.Join(line, " "))
			in.Ends = append(in.Ends, uint32(len(in.Data)))
		}
		work.batches = append(work.batches, in)
	}
	for _, word := range words {
		work.words = appendTuple(work.words, "word", word)
	}
	return work
}

// splitOutput stands where the engine would, and counts.
type splitOutput struct {
	emits, acks int
	failure     string
	keep        bool
	kept        []byte
}

func (o *splitOutput) Emit(_, _ int, _ []component.ID, word []byte) error {
	o.emits++
	if o.keep {
		o.kept = append(o.kept, word...)
	}
	return nil
}

func (o *splitOutput) Ack(component.ID) bool { o.acks++; return true }

func (o *splitOutput) Fail(_ component.ID, _ component.Cause, reason string) bool {
	o.failure = "A line failed: " + reason
	return true
}

func (*splitOutput) Extend(component.ID) bool { return true }

func (*splitOutput) Flush() error { return nil }
