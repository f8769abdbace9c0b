package component

import (
	"math"
	"time"
)

// Event times and watermarks are in milliseconds since 1970.
const (
	// NoTime is before every time.
	NoTime int64 = math.MinInt64
	// EndOfTime is the watermark at the end of finite input.
	EndOfTime int64 = math.MaxInt64
)

// Stamp is a tuple's place in event time.
type Stamp struct {
	Time int64
	// Watermark is that of the message's own partition just before it was read, or
	// NoTime. It depends on the input alone, so a tuple that it makes late is late
	// in every run and replay. No bolt's watermark is past it while the message is
	// pending, unless the source had been idle.
	Watermark int64
}

// Windowed is a stateful Bolt that emits results as event time passes. Its
// Input has Stamps. Tick, Drain and Finish are called as for any bolt.
type Windowed interface {
	Bolt
	// Advance emits the results that are due. It is called when the watermark has
	// moved or results have settled, after each batch, and again while it says More.
	// At the end of input it is called with EndOfTime until nothing is left or pending.
	Advance(now *Moment, out Results) (Outlook, error)
}

// Moment is what Advance is told.
type Moment struct {
	// Watermark says that no tuple with an earlier time is still to come. It
	// starts at NoTime in each process, and then only rises.
	Watermark int64
	// Settled are this instance's results that have been acked, or stored as dead letters.
	Settled []Verdict
	// Room is how many results may be emitted without blocking. It may be 0.
	Room int
}

// Results takes the results of Advance. Each is the root of a new tree, which the
// engine replays while this instance lives. To outlive it, a result must stay
// due in State until it has settled.
type Results interface {
	Emit(id uint64, stream int, time int64, tuple []byte) error
}

// Outlook is how a Windowed bolt stands after Advance.
type Outlook struct {
	// More says that results are due for which there was no room.
	More bool
	// Hold is the earliest time of a result that is unsettled or still to come, or else
	// EndOfTime. The watermark downstream does not pass it, even if the sources are idle.
	Hold int64
}

// Partitioned is a Spout whose server keeps its position. When Task.Timed is
// set, it keeps the event time of that position too: see Message.Latest.
type Partitioned interface {
	// Frontiers appends one for each partition, and reports false if they are not
	// known yet. Any goroutine may call it, also after Close, and it must not block.
	Frontiers(dst []Frontier) ([]Frontier, bool)
}

// Frontier is how far one partition has come for good.
type Frontier struct {
	// Latest is the greatest event time of the messages that will never be read again, or NoTime.
	Latest int64
	// QuietSince is since when all of it is known to have been settled. It is zero
	// while there is a backlog, and while the server cannot be reached.
	QuietSince time.Time
}
