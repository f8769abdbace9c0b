package conformance

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/shamal-stream/shamal/internal/component"
)

// series groups the events whose order matters. Between series an SDK is free,
// as when it holds back acks to merge them.
type series int

const (
	misuses series = iota
	fails
	emits
	acks
	extends
	progresses
	logs
	metrics
)

// The streams that every guest declares.
const (
	defaultStream = 0
	sideStream    = 1
)

// event is one thing that a guest did, or should do.
type event struct {
	series series
	text   string
	// tuple is what an emit carries. It is compared by value, unless verbatim.
	tuple    []byte
	verbatim bool
	// reason is a fail's. If partial, the guest's need only contain it.
	reason  string
	partial bool
}

func route(stream, task int) string {
	text := fmt.Sprint("on stream ", stream)
	if task != component.AnyTask {
		text += fmt.Sprint(" to task ", task)
	}
	return text
}

func emittedTo(stream, task int, tuple any, anchors ...component.ID) event {
	_, verbatim := tuple.(encoded)
	text := fmt.Sprintf("emit %s, anchored to %v:", route(stream, task), anchors)
	return event{series: emits, text: text, tuple: encode(tuple), verbatim: verbatim}
}

// emitted is the usual emit. If the tuple is encoded, those very bytes are wanted.
func emitted(tuple any, anchors ...component.ID) event {
	return emittedTo(defaultStream, component.AnyTask, tuple, anchors...)
}

func acked(id component.ID) event    { return event{series: acks, text: fmt.Sprint("ack ", id)} }
func extended(id component.ID) event { return event{series: extends, text: fmt.Sprint("extend ", id)} }

func failed(id component.ID, cause component.Cause, reason string) event {
	return event{series: fails, text: fmt.Sprintf("fail %d (%v)", id, cause), reason: reason}
}

func rejectedFor(id component.ID, field string) event {
	e := failed(id, component.Reject, `"`+field+`"`)
	e.partial = true
	return e
}

func messaged(m *component.Message) event {
	tracking := [...]string{"untracked", "tracked", fmt.Sprint("with the id ", m.ID)}[m.Tracking]
	text := fmt.Sprintf("message %s, %s, cursor %q:", route(m.Stream, m.Task), tracking, m.Cursor)
	return event{series: emits, text: text, tuple: bytes.Clone(m.Tuple)}
}

func reportedBad(b *component.BadInput) event {
	return event{series: emits, text: fmt.Sprintf("bad input %q, origin %q, reason %q, cursor %q", b.Raw, b.Origin, b.Reason, b.Cursor)}
}

func progressed(done, total int64) event {
	return event{series: progresses, text: fmt.Sprintf("progress %d of %d", done, total)}
}

func logged(level, line string) event {
	return event{series: logs, text: fmt.Sprintf("log %q at %s", line, level)}
}

func measured(name string, value float64) event {
	return event{series: metrics, text: fmt.Sprint(name, " = ", value)}
}

// each makes the same kind of event for several ids.
func each(of func(component.ID) event, ids ...component.ID) (events []event) {
	for _, id := range ids {
		events = append(events, of(id))
	}
	return events
}

func (e event) String() string {
	text := clip(e.text)
	switch {
	case e.tuple != nil:
		return text + " " + show(e.tuple)
	case e.partial:
		return text + " for a reason that has " + e.reason
	case e.series == fails:
		return text + " for the reason '" + clip(e.reason) + "'"
	}
	return text
}

// compare describes the first difference, or returns "".
func compare(want, got []event) string {
	want = slices.Clone(want)
	for _, events := range [][]event{want, got} {
		slices.SortStableFunc(events, func(a, b event) int { return cmp.Compare(a.series, b.series) })
	}
	for i := range max(len(want), len(got)) {
		switch {
		case i == len(want) || i < len(got) && got[i].series < want[i].series:
			return fmt.Sprintf("want no such thing, got %v", got[i])
		case i == len(got) || got[i].series > want[i].series:
			return fmt.Sprintf("want %v, got nothing", want[i])
		}
		if difference := want[i].difference(got[i]); difference != "" {
			return difference
		}
	}
	return ""
}

func (e event) difference(got event) string {
	sameReason := e.reason == got.reason || e.partial && strings.Contains(got.reason, e.reason)
	switch {
	case e.text != got.text || !sameReason:
		return fmt.Sprintf("want %v, got %v", e, got)
	case bytes.Equal(e.tuple, got.tuple):
		return ""
	case e.verbatim:
		at := 0
		for at < min(len(e.tuple), len(got.tuple)) && e.tuple[at] == got.tuple[at] {
			at++
		}
		return fmt.Sprintf("want the bytes %.16x from offset %d of %s, got %.16x", e.tuple[at:], at, show(e.tuple), got.tuple[at:])
	case !sameValue(e.tuple, got.tuple):
		return fmt.Sprintf("want %v, got %s", e, show(got.tuple))
	}
	return ""
}
