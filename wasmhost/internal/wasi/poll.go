package wasi

import "time"

// The layout of poll_oneoff's subscriptions and events.
const (
	subscriptionSize = 48
	eventSize        = 32

	onClock = 0
	onRead  = 1
	onWrite = 2

	clockRealtime = 0
	flagAbsolute  = 1
)

type subscription []byte

func (s subscription) kind() byte { return s[8] }

// subject is the clock or the descriptor.
func (s subscription) subject() uint32 { return le.Uint32(s[16:]) }

func (s subscription) isStdin() bool { return s.kind() == onRead && s.subject() == stdin }

// moment is a reading of both clocks, in nanoseconds.
type moment struct{ realtime, monotonic int64 }

// due is how long after now the subscription is met, leaving stdin aside.
// Files and output never block.
func (s subscription) due(now moment) time.Duration {
	if s.isStdin() {
		return Forever
	}
	if s.kind() != onClock {
		return 0
	}
	timeout := int64(min(le.Uint64(s[24:]), uint64(Forever)))
	switch {
	case le.Uint16(s[40:])&flagAbsolute == 0:
		return time.Duration(timeout)
	case s.subject() == clockRealtime:
		return time.Duration(max(0, timeout-now.realtime))
	}
	return time.Duration(max(0, timeout-now.monotonic))
}

func (c call) poll() errno {
	n := uint64(c.arg(2))
	if n == 0 || n > MaxSubscriptions {
		return errInvalid
	}
	table, tableOK := c.memory.Range(c.arg(0), n*subscriptionSize)
	events, eventsOK := c.memory.Range(c.arg(1), n*eventSize)
	count, countOK := c.memory.Range(c.arg(3), 4)
	if !tableOK || !eventsOK || !countOK {
		return errFault
	}

	now := moment{c.now().UnixNano(), c.monotonic()}
	wait, wantsStdin := Forever, false
	for s := subscription(table); len(s) > 0; s = s[subscriptionSize:] {
		if s.kind() > onWrite {
			return errInvalid
		}
		wait, wantsStdin = min(wait, s.due(now)), wantsStdin || s.isStdin()
	}
	stdinReady := wantsStdin && c.guest.AwaitStdin()
	if stdinReady {
		wait = 0
	} else if wait > 0 {
		c.sleep(wait)
	}

	met := uint32(0)
	for s := subscription(table); len(s) > 0; s = s[subscriptionSize:] {
		if s.due(now) <= wait || stdinReady && s.isStdin() {
			s.report(events[met*eventSize:][:eventSize])
			met++
		}
	}
	le.PutUint32(count, met)
	return success
}

func (s subscription) report(event []byte) {
	userData, kind := le.Uint64(s), s.kind()
	clear(event)
	le.PutUint64(event, userData)
	event[10] = kind
	if kind != onClock {
		le.PutUint64(event[16:], 1) // at least a byte can move
	}
}
