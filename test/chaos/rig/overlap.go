//go:build linux

package rig

import "sync"

// overlap makes one spell of faults that overlap.
type overlap struct {
	mu    sync.Mutex
	depth int
}

// enter calls begin for the first of them, and leave calls end for the last.
func (o *overlap) enter(begin, end func() error) (leave func() error, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.depth == 0 {
		if err := begin(); err != nil {
			return nil, err
		}
	}
	o.depth++
	return func() error {
		o.mu.Lock()
		defer o.mu.Unlock()
		if o.depth--; o.depth > 0 {
			return nil
		}
		return end()
	}, nil
}
