// Package guestlog turns what a guest writes into bounded, printable log
// lines. It knows nothing of WebAssembly.
package guestlog

import (
	"bytes"
	"time"

	"github.com/dustin/go-humanize"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"golang.org/x/time/rate"
)

// lineOverhead is about what a logger adds to a line. It is charged too, or
// the allowance would let through a million empty lines a second.
const lineOverhead = 128

// warnEvery spaces the warnings that lines were dropped.
const warnEvery = 10 * time.Second

// Allowance is one task's rate of log. It outlives an instance, so that a
// guest cannot refill it by crashing.
type Allowance struct {
	bytes    *rate.Limiter
	warnings rate.Sometimes
}

// NewAllowance allows bytesPerSecond, and as much at once.
func NewAllowance(bytesPerSecond int) *Allowance {
	return &Allowance{
		bytes:    rate.NewLimiter(rate.Limit(bytesPerSecond), bytesPerSecond),
		warnings: rate.Sometimes{Interval: warnEvery},
	}
}

// Stream is stdout or stderr.
type Stream int

// The streams, numbered as their descriptors.
const (
	Stdout Stream = 1
	Stderr Stream = 2
)

// Log is the log of one instance. One goroutine uses it at a time.
type Log struct {
	to        *zap.Logger
	lineSize  int
	allowance *Allowance
	onDrop    func(bytes int)

	unfinished [Stderr + 1]partial
	dropped    int
	clues      clues
}

// partial is a line whose end has not been written yet.
type partial struct {
	text []byte
	// cut says that the start of the line is logged, and the rest is dropped.
	cut bool
}

// New returns a log that cuts lines at lineSize and tells onDrop what it leaves out.
func New(to *zap.Logger, lineSize int, allowance *Allowance, onDrop func(bytes int)) *Log {
	// The host's own position and stack say nothing about a guest's line.
	to = to.WithOptions(zap.WithCaller(false), zap.AddStacktrace(zapcore.InvalidLevel))
	return &Log{to: to, lineSize: lineSize, allowance: allowance, onDrop: onDrop}
}

// Line logs text as one line.
func (l *Log) Line(level zapcore.Level, text []byte) {
	l.line(level, bytes.TrimSuffix(text, []byte("\n")))
	l.reportDrops()
}

// Write takes bytes of a stream, and logs each line that they complete.
func (l *Log) Write(stream Stream, p []byte) {
	line := &l.unfinished[stream]
	for len(p) > 0 {
		piece, rest, ended := bytes.Cut(p, []byte("\n"))
		p = rest
		if !line.cut {
			// One byte past the limit shows that the line is too long.
			kept := min(len(piece), l.lineSize+1-len(line.text))
			line.text, piece = append(line.text, piece[:kept]...), piece[kept:]
			if line.cut = len(line.text) > l.lineSize; line.cut || ended {
				l.finish(stream)
			}
		}
		l.dropped += len(piece)
		line.cut = line.cut && !ended
	}
	l.reportDrops()
}

// Flush logs the lines that have no end yet.
func (l *Log) Flush() {
	l.finish(Stdout)
	l.finish(Stderr)
	l.reportDrops()
}

func (l *Log) finish(stream Stream) {
	line := &l.unfinished[stream]
	text := bytes.TrimSuffix(line.text, []byte("\r"))
	line.text = line.text[:0]
	if len(text) == 0 {
		return
	}
	if stream == Stderr {
		l.clues.note(text)
	}
	l.line(zapcore.InfoLevel, text)
}

func (l *Log) line(level zapcore.Level, text []byte) {
	if !l.to.Core().Enabled(level) {
		return
	}
	now, limiter := time.Now(), l.allowance.bytes
	kept := min(len(text), l.lineSize)
	if limiter.TokensAt(now) >= float64(min(kept+lineOverhead, limiter.Burst())) {
		shown, used := escape(text, l.lineSize)
		if limiter.AllowN(now, min(len(shown)+lineOverhead, limiter.Burst())) {
			l.dropped += len(text) - used
			l.to.Log(level, shown)
			return
		}
	}
	l.dropped += len(text)
}

func (l *Log) reportDrops() {
	if l.dropped == 0 {
		return
	}
	l.onDrop(l.dropped)
	l.dropped = 0
	l.allowance.warnings.Do(func() {
		l.to.Warn("part of this guest's log is dropped: the limit is " + humanize.IBytes(uint64(l.lineSize)) +
			" a line and " + humanize.IBytes(uint64(l.allowance.bytes.Burst())) + " a second")
	})
}
