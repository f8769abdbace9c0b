// Leaky answers each line of its input, once it has leaked goroutines, descriptors and memory.
package main

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
)

var kept []any

func main() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); fmt.Println("leaked") {
		for range 100 {
			go func() { select {} }()
			file, _ := os.Open(os.DevNull)
			kept = append(kept, file, bytes.Repeat([]byte{1}, 100<<10))
		}
	}
}
