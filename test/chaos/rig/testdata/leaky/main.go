// Leaky answers each line of its input, once it has leaked goroutines, descriptors and memory.
package main

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"sync"
)

var kept []any

func main() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); fmt.Println("leaked") {
		// These are all there at once, and end, so they are no leak.
		var burst sync.WaitGroup
		release := make(chan struct{})
		for range 2000 {
			burst.Go(func() { <-release })
		}
		close(release)
		burst.Wait()
		for range 100 {
			go func() { select {} }()
			file, _ := os.Open(os.DevNull)
			kept = append(kept, file, bytes.Repeat([]byte{1}, 100<<10))
		}
	}
}
