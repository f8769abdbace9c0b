package localapi

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"sync"
	"time"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/measure"
)

const (
	maxLogSize, maxLineSize = 4 << 20, 64 << 10
	// lineOverhead is an api.LogLine, and the slice's spare room for another.
	lineOverhead = 160
)

// logRing has the latest lines of the log. They stay in memory, so that a run leaves no file behind.
type logRing struct {
	mu    sync.Mutex
	lines []api.LogLine
	// first is the number of lines that have been dropped.
	first, size int
	// grown is closed by the next line, and is nil while nobody waits.
	grown chan struct{}
}

func (l *logRing) Write(text []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now().UTC()
	for line := range bytes.Lines(text) {
		shown := measure.Clip(string(bytes.TrimSuffix(line, []byte("\n"))), maxLineSize)
		l.lines = append(l.lines, api.LogLine{Time: now, Stream: "log", Text: shown})
		for l.size += lineOverhead + len(shown); l.size > maxLogSize; l.first++ {
			l.size -= lineOverhead + len(l.lines[0].Text)
			l.lines[0], l.lines = api.LogLine{}, l.lines[1:]
		}
	}
	if l.grown != nil {
		close(l.grown)
		l.grown = nil
	}
	return len(text), nil
}

// read returns the lines that follow the first few, or the last tail of them if after is negative.
func (l *logRing) read(after, tail int) (logs api.Logs, grown <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	end := l.first + len(l.lines)
	logs = api.Logs{Lines: []api.LogLine{}, Next: strconv.Itoa(end)}
	if after < 0 {
		after = max(end-tail, l.first)
	} else if after < l.first {
		logs.Lines = append(logs.Lines, api.LogLine{
			Time: l.lines[0].Time, Stream: "log", Text: fmt.Sprintf("%d lines are no longer kept; going on from the oldest", l.first-after),
		})
	}
	logs.Lines = append(logs.Lines, l.lines[min(max(after, l.first), end)-l.first:]...)
	if l.grown == nil {
		l.grown = make(chan struct{})
	}
	return logs, l.grown
}

func (s *Server) getLogs(r *request) (any, error) {
	after, tail, wait := r.integer("after", -1, 0, math.MaxInt), r.integer("tail", 200, 0, 100000), r.integer("wait", 0, 0, api.MaxWait)
	if r.fault != nil {
		return nil, r.fault
	}
	logs, grown := s.log.read(after, tail)
	if after >= 0 && len(logs.Lines) == 0 {
		select {
		case <-grown:
			logs, _ = s.log.read(after, tail)
		case <-time.After(time.Duration(wait) * time.Second):
		case <-r.Context().Done():
		}
	}
	return logs, nil
}
