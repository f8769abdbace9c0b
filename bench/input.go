//go:build linux

package main

import (
	"bufio"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"strings"
	"time"
)

const (
	windowSize   = 10 * time.Second
	numberDigits = 10
)

// input is a file, and what should come of it.
type input struct {
	path     string
	messages int64
	// units is what throughput counts: words, events or messages.
	units int64
	want  counts
}

// writeLines makes the input's file, with one message for each line.
func (in *input) writeLines(dir string, lines iter.Seq[string]) error {
	file, err := os.CreateTemp(dir, "input")
	if err != nil {
		return err
	}
	in.path = file.Name()
	out := bufio.NewWriterSize(file, 1<<20)
	for line := range lines {
		_, _ = out.WriteString(line + "\n") // Flush repeats any error.
		in.messages++
	}
	// Syncing now keeps the writing out of the rounds.
	return errors.Join(out.Flush(), file.Sync(), file.Close())
}

// cycle yields count lines, starting over as often as it must.
func cycle(lines []string, count int64) iter.Seq[string] {
	return func(yield func(string) bool) {
		for n := range count {
			if !yield(lines[n%int64(len(lines))]) {
				return
			}
		}
	}
}

// countWords gives the words of cycle(lines, count).
func countWords(lines []string, count int64) (want counts, words int64) {
	want = counts{}
	for i, line := range lines[:min(int64(len(lines)), count)] {
		times := (count-1-int64(i))/int64(len(lines)) + 1
		for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return r <= ' ' }) {
			want[word] += times
			words += times
		}
	}
	return want, words
}

func wordsInput(dir string, text []string, count int64) (*input, error) {
	in := new(input)
	in.want, in.units = countWords(text, count)
	return in, in.writeLines(dir, cycle(text, count))
}

// numberedInput has lines of size bytes that start with their number.
func numberedInput(dir string, count int64, size int) (*input, error) {
	in := &input{units: count, want: counts{"tuples": count, "bytes": count * int64(size), "sum": count * (count + 1) / 2}}
	padding := strings.Repeat("x", size-numberDigits)
	return in, in.writeLines(dir, func(yield func(string) bool) {
		for n := range count {
			if !yield(fmt.Sprintf("%0*d%s", numberDigits, n+1, padding)) {
				return
			}
		}
	})
}

func windowKey(startMillis int64, page string) string {
	return fmt.Sprint(startMillis, " ", page)
}

// eventsInput has a thousand events for each second, up to half a second out of order. A third are views.
func eventsInput(dir string, count int64) (*input, error) {
	const (
		startMillis = 1_700_000_000_000
		pages       = 100
		format      = `{"at":%d,"user":"%016x","page":%q,"kind":%q,"referrer":"https://example.com/search?q=%d","agent":"Mozilla/5.0"}`
	)
	in := &input{units: count, want: counts{}}
	random := rand.New(rand.NewPCG(1, 2))
	kinds := []string{"view", "click", "purchase"}
	return in, in.writeLines(dir, func(yield func(string) bool) {
		for n := range count {
			at, page, kind := startMillis+n+random.Int64N(500), fmt.Sprint("/products/", random.IntN(pages)), kinds[random.IntN(len(kinds))]
			if kind == "view" {
				in.want[windowKey(at-at%windowSize.Milliseconds(), page)]++
			}
			if !yield(fmt.Sprintf(format, at, random.Uint64(), page, kind, random.IntN(100_000))) {
				return
			}
		}
	})
}

func readLines(path string) ([]string, error) {
	text, err := os.ReadFile(path)
	return strings.Split(strings.TrimSuffix(string(text), "\n"), "\n"), err
}
