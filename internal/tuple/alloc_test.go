//go:build !race

package tuple_test

import (
	"testing"

	"github.com/shamal-stream/shamal/internal/tuple"
)

// The race detector makes sync.Pool drop items, so this runs only without it.
func TestHotPathAllocatesNothing(t *testing.T) {
	text, trip, buffer := []byte(tripJSON), fromJSON(t, tripJSON), make([]byte, 0, 1024)
	for name, run := range map[string]func(){
		"Check":      func() { _ = tuple.Check(trip) },
		"Field":      func() { tuple.Field(trip, "borough") },
		"KeyHash":    func() { tuple.KeyHash(trip, []string{"borough", "total", "stops"}) },
		"AppendJSON": func() { _, _ = tuple.AppendJSON(buffer, trip) },
		"FromJSON":   func() { _, _ = tuple.FromJSON(buffer, text) },
		"Fields and Items": func() {
			for _, value := range tuple.Fields(trip) {
				for element := range tuple.Items(value) {
					tuple.IsMap(element)
				}
			}
		},
	} {
		if n := testing.AllocsPerRun(100, run); n != 0 {
			t.Errorf("%s makes %v allocations", name, n)
		}
	}
}
