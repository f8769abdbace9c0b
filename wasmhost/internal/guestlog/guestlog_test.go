package guestlog

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
)

type watched struct {
	*Log
	seen    *observer.ObservedLogs
	dropped int
}

func watch(lineSize, bytesPerSecond int) *watched {
	core, seen := observer.New(zap.InfoLevel)
	w := &watched{seen: seen}
	w.Log = New(zap.New(core), lineSize, NewAllowance(bytesPerSecond), func(n int) { w.dropped += n })
	return w
}

func (w *watched) lines() (lines []string) {
	for _, entry := range w.seen.FilterLevelExact(zap.InfoLevel).All() {
		lines = append(lines, entry.Message)
	}
	return lines
}

func TestLinesAreTheSameHoweverTheyAreWritten(t *testing.T) {
	const text = "one\r\n\nexactly8\n0123456789abcdef\nlast"
	for size := 1; size <= len(text); size++ {
		w := watch(8, 1<<20)
		for rest := text; rest != ""; rest = rest[min(size, len(rest)):] {
			w.Write(Stderr, []byte(rest[:min(size, len(rest))]))
		}
		w.Flush()
		if diff := cmp.Diff([]string{"one", "exactly8", "01234567...", "last"}, w.lines()); diff != "" || w.dropped != 8 {
			t.Errorf("in writes of %d, dropped %d:\n%s", size, w.dropped, diff)
		}
	}
}

func TestAFloodOfShortLinesIsHeldToTheRateAndCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const perSecond = 100
		w := watch(4096, perSecond*(lineOverhead+1))
		for range 3 {
			w.Write(Stdout, []byte(strings.Repeat("x\n", 1000)))
			time.Sleep(time.Second)
		}
		warnings := w.seen.FilterLevelExact(zap.WarnLevel).Len()
		if n := len(w.lines()); n != 3*perSecond || w.dropped != 3000-n || warnings != 1 {
			t.Errorf("%d lines, %d bytes dropped, %d warnings", n, w.dropped, warnings)
		}
	})
}

func TestALevelThatIsOffCostsNoAllowance(t *testing.T) {
	w := watch(4096, 200)
	w.Line(zap.DebugLevel, []byte("hidden"))
	w.Line(zap.InfoLevel, []byte("shown\n"))
	if diff := cmp.Diff([]string{"shown"}, w.lines()); diff != "" || w.dropped != 0 {
		t.Errorf("dropped %d:\n%s", w.dropped, diff)
	}
}

func TestTextCannotDriveATerminal(t *testing.T) {
	for text, want := range map[string]string{
		"caf\u00e9\t\"a\\b\" \ufffd": "caf\u00e9\t\"a\\b\" \ufffd",
		"\x1b[2J\r\n\x00\x7f":        `\x1b[2J\r\n\x00\x7f`,
		"\u009b\u202e\u2028\xff":     `\u009b\u202e\u2028\xff`,
		strings.Repeat("\x01", 9):    strings.Repeat(`\x01`, 6) + "...",
		strings.Repeat("\u00e9", 13): strings.Repeat("\u00e9", 12) + "...",
	} {
		if got := Printable([]byte(text), 25); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestTheLineThatExplainsACrashOutlastsItsTraceback(t *testing.T) {
	for stderr, want := range map[string]string{
		"starting\npanic: boom\n\ngoroutine 1 [running]:\n" + strings.Repeat("main.f()\n", 5000):  "panic: boom",
		"\nthread 'main' panicked at src/main.rs:2:5:\nno field\nnote: run with RUST_BACKTRACE\n": "thread 'main' panicked at src/main.rs:2:5: no field",
		"nothing is wrong\n": "",
	} {
		w := watch(4096, 1)
		w.Write(Stderr, []byte(stderr))
		if got := w.CrashLine(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		if w.Forget(); w.CrashLine()+w.LastLine() != "" {
			t.Error("a line is remembered after Forget")
		}
	}
}
