package console

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"go.uber.org/zap"
	"pgregory.net/rapid"
)

func TestTextCannotDriveTheTerminal(t *testing.T) {
	if got, want := string(appendEscaped(nil, []byte("é\t\x1b[2J\r\u009b\u202e\xff\x7f\n"))), `é	\x1b[2J\r\u009b\u202e\xff\x7f`+"\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	rapid.Check(t, func(t *rapid.T) {
		once := appendEscaped(nil, rapid.SliceOf(rapid.Byte()).Draw(t, "text"))
		raw := bytes.ContainsFunc(once, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' })
		if raw || !utf8.Valid(once) || !bytes.Equal(appendEscaped(nil, once), once) {
			t.Fatalf("got %q", once)
		}
	})
}

func TestLogLineNamesItsTaskAndIndentsWhatFollows(t *testing.T) {
	var out bytes.Buffer
	log := NewLogger(&out, zap.InfoLevel).With(zap.String("component", "split"), zap.Int("task", 2))
	log.Debug("hidden")
	log.Warn("failed", zap.Error(errors.New("trap\nat f\x1b")), zap.String("origin", "a b"), zap.Duration("after", time.Second))
	_, got, _ := strings.Cut(out.String(), " ")
	if want := "WARN  split[2]: failed origin=\"a b\" after=1s: trap\n    at f\\x1b\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestStatusLineStaysBelowLogsAndResults(t *testing.T) {
	var screen bytes.Buffer
	c := New(&screen)
	fmt.Fprintln(c, "before")
	c.SetStatus("status")
	fmt.Fprintln(c, "log")
	fmt.Fprintln(c.Above(&screen), "result")
	c.SetStatus("")
	got := strings.ReplaceAll(screen.String(), eraseLine, "|")
	if want := "before\n|status|log\n|status|result\n|status|"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestProgressFitsTheTerminal(t *testing.T) {
	p := Progress{Done: 12345, Pending: 7, Failed: 1, Read: 50, Total: 100}
	const figures = "12,345 done, 1,000/s, 7 pending, 1 failed"
	for width, want := range map[int]string{77: "50% [=======>........] " + figures, 50: "50% " + figures, 10: "50% 12,345", 0: ""} {
		if got := p.line(1000, width); got != want {
			t.Errorf("at width %d got %q, want %q", width, got, want)
		}
	}
	for read, want := range map[int64]string{0: "0% [................] ", 150: "100% [================] "} {
		if p.Read = read; p.line(1000, 77) != want+figures {
			t.Errorf("got %q, want %q", p.line(1000, 77), want+figures)
		}
	}
}

func TestRateForgetsThePast(t *testing.T) {
	start := time.Now()
	meter := rateMeter{{at: start}}
	var rate int64
	for second := range int64(rateSamples + 1) {
		rate = meter.add(start.Add(time.Duration(second+1)*time.Second), 1_000_000+10*second)
	}
	if rate != 10 {
		t.Errorf("the rate is %d, want 10", rate)
	}
}
