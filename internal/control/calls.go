package control

import (
	"encoding/json"
	"sync"
)

// Calls pairs requests about dead letters with their answers. The zero value is
// ready, and several goroutines may use it.
type Calls struct {
	mu      sync.Mutex
	last    uint64
	waiting map[uint64]chan Results
}

// Begin returns the id for a request, and where its answer will arrive.
func (c *Calls) Begin() (uint64, <-chan Results) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.waiting == nil {
		c.waiting = map[uint64]chan Results{}
	}
	c.last++
	c.waiting[c.last] = make(chan Results, 1)
	return c.last, c.waiting[c.last]
}

// Answer takes a message that holds Results.
func (c *Calls) Answer(payload []byte) error {
	var results Results
	if err := json.Unmarshal(payload, &results); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if caller, waiting := c.waiting[results.ID]; waiting {
		caller <- results
		delete(c.waiting, results.ID)
	}
	return nil
}
