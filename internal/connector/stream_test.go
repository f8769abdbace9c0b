package connector

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/shamal-stream/shamal/internal/component"
)

// listener calls Next again only when the spout wakes it.
type listener struct {
	emitted
	spout     component.Spout
	woken     chan struct{}
	exhausted bool
}

func listen(t *testing.T, d component.Definition, cursor []byte) *listener {
	l := &listener{woken: make(chan struct{}, 1)}
	first := task(0, 2, cursor)
	first.Wake = func() {
		select {
		case l.woken <- struct{}{}:
		default:
		}
	}
	l.spout = openSpout(t, d, first)
	if pause := must(l.spout.Next(8, l)); pause.Wait == 0 {
		t.Fatalf("with no input the pause is %+v", pause)
	}
	return l
}

// until returns when there are that many records, or the input has ended.
func (l *listener) until(records int) {
	for len(l.records) < records && !l.exhausted {
		pause := must(l.spout.Next(8, l))
		if l.exhausted = pause.Exhausted; pause.Wait > 0 && len(l.records) < records {
			<-l.woken
		}
	}
}

func pipeToStdin(t *testing.T) *os.File {
	r, w, err := os.Pipe()
	check(err)
	stdin := os.Stdin
	os.Stdin = r
	t.Cleanup(func() { os.Stdin = stdin; r.Close(); w.Close() })
	return w
}

func TestStdinIsDeliveredAsItArrivesAndOnlyToTaskZero(t *testing.T) {
	w := pipeToStdin(t)
	d := newProject(t, nil).fileSpout("{path: '-'}")
	equal(t, must(drain(t, d, task(1, 2, nil))).records, nil)
	l := listen(t, d, nil)
	must(w.WriteString("1\n"))
	l.until(1)
	must(w.WriteString("2\nthr"))
	l.until(2)
	must(w.WriteString("ee\n"))
	l.until(3)
	equal(t, l.records, []string{`{"line":"1"}`, `{"line":"2"}`, `{"line":"three"}`})
	equal(t, d.Origin(l.cursors[1]), "stdin:2")

	// Closing ends the wait for input, and the next instance skips nothing.
	check(l.spout.Close())
	l = listen(t, d, l.cursors[1])
	must(w.WriteString("four"))
	check(w.Close())
	l.until(2)
	equal(t, l.records, []string{`{"line":"four"}`})
}

func TestFIFOWaitsForItsWriterAndLosesNothing(t *testing.T) {
	const rows = 30_000
	p := newProject(t, nil)
	check(unix.Mkfifo(p.path("in"), 0o600))
	l := listen(t, p.fileSpout("{path: in, format: csv}"), nil)
	go func() {
		w := must(os.OpenFile(p.path("in"), os.O_WRONLY, 0))
		defer w.Close()
		must(w.WriteString("a,b\n" + strings.Repeat("1,\"2\n\"\n", rows) + "ragged\n"))
	}()
	l.until(rows + 2)
	equal(t, strings.Join(l.records[:rows], ""), strings.Repeat(`{"a":"1","b":"2\n"}`, rows))
	wantPrefixes(t, l.records[rows:], []string{"in:60002: the row's count of values is 1"})
}

func TestAStreamThatADeadWorkerLeftInMidLineGivesNoFragment(t *testing.T) {
	w := pipeToStdin(t)
	must(w.WriteString("ment,2\nwhole,3\n"))
	check(w.Close())
	reopened := task(0, 1, nil)
	reopened.Reopened = true

	_, err := drain(t, newProject(t, nil).fileSpout("{path: '-', format: csv}"), reopened)
	if !component.IsFatal(err) || !strings.Contains(err.Error(), "the header cannot be read again") {
		t.Errorf("csv gave %v", err)
	}
	l := &listener{woken: make(chan struct{}, 8)}
	reopened.Wake = func() { l.woken <- struct{}{} }
	l.spout = openSpout(t, newProject(t, nil).fileSpout("{path: '-'}"), reopened)
	l.until(2)
	equal(t, l.records, []string{`{"line":"whole,3"}`})
}
