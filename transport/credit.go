package transport

import (
	"fmt"
	"sync/atomic"
)

// Credit is two state machines, one at each end of a connection, with no I/O.
// Both apply one rule: a frame may start while the task's unreleased bytes are
// below the receiver's window. The receiver learns of a release first, so its
// count is never the higher, and an honest sender is never refused.

// sendCredit counts the bytes that each task has been sent and has not granted
// back. The caller serialises all but backlog.
type sendCredit struct {
	window int
	owed   []atomic.Int64
}

func newSendCredit(window, channels int) sendCredit {
	return sendCredit{window: window, owed: make([]atomic.Int64, channels)}
}

func (c *sendCredit) backlog(task int) int { return int(c.owed[task].Load()) }

func (c *sendCredit) available(task int) bool { return c.backlog(task) < c.window }

func (c *sendCredit) spend(task, bytes int) { c.owed[task].Add(int64(bytes)) }

func (c *sendCredit) refund(task, bytes int) error {
	if owed := c.backlog(task); bytes > owed {
		return fmt.Errorf("the peer granted %d bytes for task %d, which was owed only %d", bytes, task, owed)
	}
	c.owed[task].Add(int64(-bytes))
	return nil
}

// receiveCredit counts the bytes that each task holds, and those it has released
// that the sender has yet to hear of. The caller serialises it.
type receiveCredit struct {
	window   int
	held     []int
	released []int
	due      []int // the tasks with released bytes
}

func newReceiveCredit(window, channels int) receiveCredit {
	return receiveCredit{window: window, held: make([]int, channels), released: make([]int, channels)}
}

func (c *receiveCredit) admit(task, bytes int) error {
	if used := c.held[task] + c.released[task]; used >= c.window {
		return fmt.Errorf("the peer overran its credit: task %d has %d bytes of it, and the window is %d", task, used, c.window)
	}
	c.held[task] += bytes
	return nil
}

// release ignores bytes that the task does not hold, which would otherwise
// widen the window.
func (c *receiveCredit) release(task, bytes int) {
	if bytes = min(bytes, c.held[task]); bytes <= 0 {
		return
	}
	if c.released[task] == 0 {
		c.due = append(c.due, task)
	}
	c.held[task] -= bytes
	c.released[task] += bytes
}

// grant reports, once for each task, all that was released since the last call.
func (c *receiveCredit) grant(send func(task, bytes int)) {
	for _, task := range c.due {
		send(task, c.released[task])
		c.released[task] = 0
	}
	c.due = c.due[:0]
}
