//go:build !race

package transport

import "testing"

// The race detector makes sync.Pool drop items, so this runs only without it.
func TestFramesAllocateNothingEvenWhileWaitingForCredit(t *testing.T) {
	stream := streamer(t, configs(t, 2), testWindow)
	for _, size := range []int{100, 2 * readBufferSize} {
		payload := make([]byte, size)
		if n := testing.AllocsPerRun(20, func() { stream(30, payload) }); n != 0 {
			t.Errorf("30 frames of %d bytes took %v allocations", size, n)
		}
	}
}
