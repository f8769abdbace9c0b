//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shamal-stream/shamal/test/chaos/check"
	"github.com/shamal-stream/shamal/test/chaos/rig"
)

const (
	keys       = 16
	flowPeriod = 50 * time.Millisecond
	// One message in poisonOdds is poison, of a kind that guests/screen knows.
	poisonOdds = 300
	// firstTime is the start of event time, and disorder how far a message may be behind. It is within the spout's lag.
	firstTime, disorder = 1_577_836_800_000, 900
	windowSize          = 2 * time.Second
)

var poisons = []string{"rejected", "rejected", "failing", "failing", "fatal"}

// flow appends to the input at a steady rate, and follows the sink. That is to
// pace the faults: only package check says whether the output is right.
type flow struct {
	rate     int
	random   *rand.Rand
	input    *os.File
	sinkPath string
	sinkRead int64
	// rewind asks for the sink to be read again from its start.
	rewind atomic.Bool

	mu    sync.Mutex
	ranks [keys]int
	// trips is how many of the next healthy messages are to make the guests trap.
	trips           int
	closing, closed bool
	// awaited says of each message whether the sink is yet to have it.
	awaited  []bool
	below    int
	progress []check.Progress
}

func (f *flow) run(ctx context.Context) error {
	for start := time.Now(); rig.Sleep(ctx, flowPeriod); {
		if err := errors.Join(f.feed(int(time.Since(start).Seconds()*float64(f.rate))), f.follow()); err != nil {
			return err
		}
	}
	return nil
}

func (f *flow) feed(upTo int) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	var lines bytes.Buffer
	for encoder := json.NewEncoder(&lines); len(f.awaited) < upTo && !f.closed; {
		if err := encoder.Encode(f.next()); err != nil {
			return err
		}
	}
	_, err := f.input.Write(lines.Bytes())
	return err
}

func (f *flow) next() check.Message {
	n := len(f.awaited)
	m := check.Message{N: n, Kind: check.Plain, Key: f.random.IntN(keys), At: firstTime + int64(n*1000/f.rate-f.random.IntN(disorder))}
	switch draw := f.random.IntN(poisonOdds * len(poisons)); {
	case f.closing:
		m.Kind, m.At, f.closed = check.Closing, m.At+time.Hour.Milliseconds(), true
	case draw < len(poisons):
		m.Kind = poisons[draw]
	case f.trips > 0:
		m.Kind = check.Trips
		f.trips--
	}
	if m.Healthy() {
		m.Rank = f.ranks[m.Key]
		f.ranks[m.Key]++
	}
	f.awaited = append(f.awaited, m.Healthy())
	return m
}

// follow reads the sink's new lines. It takes no lock on the file, which a stopped worker may hold.
func (f *flow) follow() error {
	sink, err := os.Open(f.sinkPath)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer sink.Close()
	// A write that failed is undone, so what was read last may have been replaced since. After a larger one, it takes a rewind.
	const reread = 64 << 10
	if f.rewind.Swap(false) {
		f.sinkRead = 0
	}
	from := max(0, f.sinkRead-reread)
	if info, err := sink.Stat(); err != nil || info.Size() == f.sinkRead {
		return err
	}
	text, err := io.ReadAll(io.NewSectionReader(sink, from, 1<<62))
	f.sinkRead = from + int64(len(text))
	var arrived []int
	for line := range bytes.Lines(text) {
		if n, ok := numberIn(line); ok {
			arrived = append(arrived, n)
		}
	}
	f.settle(arrived)
	return err
}

// numberIn is far cheaper than decoding the line, which matters since most are read many times.
func numberIn(line []byte) (n int, ok bool) {
	_, rest, _ := bytes.Cut(line, []byte(`"n":`))
	digits, _, whole := bytes.Cut(rest, []byte(","))
	n, err := strconv.Atoi(string(digits))
	return n, whole && err == nil
}

// settle stops waiting for messages.
func (f *flow) settle(numbers []int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, n := range numbers {
		if n >= 0 && n < len(f.awaited) {
			f.awaited[n] = false
		}
	}
	before := f.below
	for f.below < len(f.awaited) && !f.awaited[f.below] {
		f.below++
	}
	if f.below > before {
		f.progress = append(f.progress, check.Progress{At: time.Now(), Below: f.below})
	}
}

// position is how many messages were fed, and the first that the sink is yet to have.
func (f *flow) position() (fed, below int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.awaited), f.below
}

func (f *flow) trip(messages int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.trips += messages
}

// close makes the next message the last, and returns its number.
func (f *flow) close() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closing = true
	return len(f.awaited)
}
