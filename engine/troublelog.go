package engine

import (
	"sync"

	"go.uber.org/zap"
	"golang.org/x/time/rate"
)

// troubleLog thins out lines that could come once a tuple. Each kind of line
// has its own allowance, so that a flood of one does not hide another.
type troubleLog struct {
	log *zap.Logger

	mu    sync.Mutex
	kinds map[string]*allowance
}

type allowance struct {
	limiter *rate.Limiter
	skipped int
}

const (
	troubleLinesPerSecond = 1
	troubleLinesAtOnce    = 10
)

// next returns the logger for a line of that kind, or nil to skip it.
func (t *troubleLog) next(kind string) *zap.Logger {
	t.mu.Lock()
	defer t.mu.Unlock()
	a := t.kinds[kind]
	if a == nil {
		a = &allowance{limiter: rate.NewLimiter(troubleLinesPerSecond, troubleLinesAtOnce)}
		t.kinds[kind] = a
	}
	if !a.limiter.Allow() {
		a.skipped++
		return nil
	}
	skipped := a.skipped
	if a.skipped = 0; skipped > 0 {
		return t.log.With(zap.Int("more_like_this", skipped))
	}
	return t.log
}
