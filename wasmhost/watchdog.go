package wasmhost

import (
	"encoding/binary"
	"time"
)

// What handing something to the engine is taken to cost when it does not
// block. Telling work from waiting exactly would take a clock read per record.
const (
	costPerHandover = 2 * time.Microsecond
	costPerRecord   = 500 * time.Nanosecond
	costPerByte     = time.Nanosecond
)

// freeLooks is how many calls to the host follow progress before the clock
// starts: a batch's input and its output.
const freeLooks = 2

// watchdog measures time without progress. It starts its clock late, so a
// short call costs no clock read, and a stuck guest gets about a millisecond
// more than its timeout.
type watchdog struct {
	timeout time.Duration
	// free counts down the looks that need no clock.
	free int
	// since is when the clock was started, moved on by the time excused. Zero is stopped.
	since time.Time
	// seen is when the clock was last read.
	seen time.Time
	// waited is the time in http_wait since the last progress.
	waited time.Duration

	// position is that field of the batch, in the guest's memory, or nil.
	position []byte
	// reached is the highest position seen, and count the size of the batch.
	reached, count uint32
}

func (w *watchdog) progress() { w.free, w.since, w.waited = freeLooks, time.Time{}, 0 }

// expectBatch starts a call that has count tuples, or none.
func (w *watchdog) expectBatch(count int) {
	w.position, w.reached, w.count = nil, 0, uint32(count)
	w.progress()
}

func (w *watchdog) readPosition() {
	if w.position == nil {
		return
	}
	// Only a rise within the batch counts, so a guest cannot earn time for ever.
	if p := binary.LittleEndian.Uint32(w.position); p > w.reached && p < w.count {
		w.reached = p
		w.progress()
	}
}

func (w *watchdog) expired() bool {
	w.readPosition()
	if w.free > 0 {
		w.free--
		return false
	}
	return w.remaining() <= 0
}

// start starts the clock if it is stopped.
func (w *watchdog) start() {
	if w.since.IsZero() {
		w.free, w.since = 0, time.Now()
		w.seen = w.since
	}
}

// maxGap bounds the charge between two looks. A running guest is looked at every
// millisecond or so; a longer gap is the process's, stopped by Ctrl-Z or starved.
const maxGap = 250 * time.Millisecond

func (w *watchdog) look() time.Time {
	now := time.Now()
	w.since, w.seen = w.since.Add(max(0, now.Sub(w.seen)-maxGap)), now
	return now
}

func (w *watchdog) remaining() time.Duration {
	w.start()
	now := w.look()
	return w.timeout - now.Sub(w.since)
}

// mark comes before something that may block, and excuse after it.
func (w *watchdog) mark() time.Time {
	if w.since.IsZero() {
		return time.Time{}
	}
	return w.look()
}

// excuse charges the guest no more than cost for the time since a mark.
func (w *watchdog) excuse(mark time.Time, cost time.Duration) {
	if !mark.IsZero() && !w.since.IsZero() {
		w.seen = time.Now()
		w.since = w.since.Add(max(0, w.seen.Sub(mark)-cost))
	}
}
