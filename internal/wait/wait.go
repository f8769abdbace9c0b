// Package wait has the channel idioms that the daemons share.
package wait

import (
	"context"
	"time"
)

// For sleeps, and reports false if ctx ended first.
func For(ctx context.Context, length time.Duration) bool {
	select {
	case <-time.After(length):
		return true
	case <-ctx.Done():
		return false
	}
}

// Raise wakes whoever waits on a channel with room for one. Signals that were not taken yet merge.
func Raise(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

// Closed is for a channel that is only ever closed.
func Closed(stage <-chan struct{}) bool {
	select {
	case <-stage:
		return true
	default:
		return false
	}
}
