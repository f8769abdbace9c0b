//go:build wasip1

// Command work is a guest whose exports do what bolts do, and return a checksum.
package main

import (
	"encoding/json"
	"strings"
)

func main() {}

const line = "the rays of light which differ in colour differ also in degrees of refrangibility"

var counts = map[string]int{}

//go:wasmexport split
func split(n int32) (sum int32) {
	clear(counts)
	for range n {
		for _, word := range strings.Fields(line) {
			counts[word]++
			sum += int32(counts[word])
		}
	}
	return sum
}

var trip = []byte(`{"pickup":"2019-03-23 20:21:09","passengers":2,"distance":1.6,"total":12.95,
"zones":["Lenox Hill West","UN/Turtle Bay South"],"payment":{"kind":"credit card","tip":2.15}}`)

//go:wasmexport decode
func decode(n int32) (sum int32) {
	for range n {
		var t struct {
			Pickup          string
			Passengers      int32
			Distance, Total float64
			Zones           []string
			Payment         map[string]any
		}
		if err := json.Unmarshal(trip, &t); err != nil {
			panic(err)
		}
		sum += t.Passengers + int32(t.Total) + int32(len(t.Zones[1])+len(t.Payment))
	}
	return sum
}

// nest decodes objects nested n deep, and returns how deep they went.
//
//go:wasmexport nest
func nest(n int32) (depth int32) {
	type node struct{ Next *node }
	var root *node
	text := strings.Repeat(`{"Next":`, int(n)) + "null" + strings.Repeat("}", int(n))
	if err := json.Unmarshal([]byte(text), &root); err != nil {
		panic(err)
	}
	for ; root != nil; root = root.Next {
		depth++
	}
	return depth
}
