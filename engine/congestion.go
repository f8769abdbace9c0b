package engine

import (
	"sync/atomic"
	"time"
)

// congestion tells whether any of a worker's senders waits for credit, or just did.
type congestion struct {
	waiting atomic.Int32
	// eased is when the last wait ended, from epoch.
	eased atomic.Int64
}

func (c *congestion) begin() { c.waiting.Add(1) }

func (c *congestion) end() {
	c.eased.Store(int64(time.Since(epoch)))
	c.waiting.Add(-1)
}

func (c *congestion) within(period time.Duration) bool {
	eased := time.Duration(c.eased.Load())
	return c.waiting.Load() > 0 || eased != 0 && time.Since(epoch)-eased < period
}
