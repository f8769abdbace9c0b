//go:build wasip1

package main

import "runtime"

// These exports leave their WebAssembly frames in each way that Go has, and resume.

// grow moves its stack from inside two loops.
//
//go:wasmexport grow
func grow(n int32) (sum int32) {
	for i := range n {
		for j := range int32(3) {
			var marks [4]int32
			sum = 31*sum + descend(200*i+j, &marks) + marks[j]
		}
		runtime.GC()
	}
	return sum
}

func descend(depth int32, marks *[4]int32) int32 {
	if depth == 0 {
		return 1
	}
	marks[depth%4] += depth
	return descend(depth-1, marks) + depth%7
}

//go:wasmexport converse
func converse(n int32) (sum int32) {
	numbers, squares := make(chan int32), make(chan int32)
	go func() {
		defer close(numbers)
		for i := range n {
			numbers <- i
		}
	}()
	go func() {
		defer close(squares)
		for i := range numbers {
			squares <- i * i
		}
	}()
	for square := range squares {
		sum = 31*sum + square
	}
	return sum
}

var (
	nowhere *int32
	zero    int32
	faults  = []func(){
		func() {},
		func() { *nowhere = 1 },
		func() { zero /= zero },
		func() { _ = trip[len(trip)+int(zero)] },
		func() { _ = any(zero).(string) },
		func() { panic("on purpose") },
	}
)

//go:wasmexport survive
func survive(n int32) (sum int32) {
	for i := range int(n) {
		fault := faults[i%len(faults)]
		sum = 31*sum + deferOnce(fault) + deferInLoop(fault)
	}
	return sum
}

func deferOnce(fault func()) (result int32) {
	defer func() {
		if recover() != nil {
			result += 10
		}
	}()
	fault()
	return 1
}

func deferInLoop(fault func()) (result int32) {
	for i := range int32(3) {
		defer func() {
			if result = 3*result + i; i == 1 && recover() != nil {
				result += 100
			}
		}()
	}
	fault()
	return 2
}

// tangle has a loop with two ways in.
//
//go:wasmexport tangle
func tangle(n int32) (sum int32) { return tangled(n) + tangled(n+1) }

//go:noinline
func tangled(n int32) (sum int32) {
	if n%2 == 1 {
		goto odd
	}
even:
	sum = 3*sum + n
	runtime.Gosched()
odd:
	if sum, n = sum+7, n-1; n > 0 {
		goto even
	}
	return sum
}

var row [128]byte

// shift copies and clears arrays that overlap, and whose sizes are not whole words.
//
//go:wasmexport shift
func shift(n int32) (sum int32) {
	for i := range n % 16 {
		for j := range row {
			row[j] += byte(j)
		}
		*(*[43]byte)(row[i:]) = *(*[43]byte)(row[8:])
		*(*[101]byte)(row[20+i/2:]) = [101]byte{}
		for _, b := range row {
			sum = 31*sum + int32(b)
		}
	}
	return sum
}

//go:wasmexport spin
func spin() {
	for {
		zero *= 2
	}
}
