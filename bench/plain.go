//go:build linux

package main

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// plainQueue is as deep as Shamal's default max_pending.
const plainQueue = 1024

// servePlain stands in for a peer that cannot be had: goroutines and channels, with no acks and no network.
func servePlain(jobs io.Reader, answers io.Writer) error {
	for in := json.NewDecoder(jobs); in.More(); {
		var j job
		if err := in.Decode(&j); err != nil {
			return err
		}
		o, err := runPlain(j)
		if err == nil {
			err = json.NewEncoder(answers).Encode(o)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func runPlain(j job) (outcome, error) {
	file, err := os.Open(j.Input)
	if err != nil {
		return outcome{}, err
	}
	defer file.Close()
	o := outcome{First: time.Now().UnixNano(), CPUSeconds: -ownCPUSeconds(), Counts: counts{}}
	lines, scanner := make(chan string, plainQueue), bufio.NewScanner(file)
	go func() {
		defer close(lines)
		for scanner.Scan() {
			lines <- scanner.Text()
		}
	}()
	if j.Shape == shapeHops {
		for line := range plainStage(plainStage(lines, plainRelay), plainRelay) {
			number, _ := strconv.ParseInt(line[:numberDigits], 10, 64) // A wrong sum is refused.
			o.Counts["tuples"]++
			o.Counts["bytes"] += int64(len(line))
			o.Counts["sum"] += number
		}
	} else {
		for key := range plainStage(lines, map[string]plainStep{shapeWords: plainSplit, shapeEvents: plainViews}[j.Shape]) {
			o.Counts[key]++
		}
	}
	o.Last, o.CPUSeconds = time.Now().UnixNano(), o.CPUSeconds+ownCPUSeconds()
	return o, scanner.Err()
}

type plainStep func(line string, out chan<- string)

// plainStage runs a step until its input is closed.
func plainStage(in <-chan string, step plainStep) <-chan string {
	out := make(chan string, plainQueue)
	go func() {
		defer close(out)
		for line := range in {
			step(line, out)
		}
	}()
	return out
}

func plainRelay(line string, out chan<- string) { out <- line }

func plainSplit(line string, out chan<- string) {
	for word := range strings.FieldsSeq(line) {
		out <- word
	}
}

func plainViews(line string, out chan<- string) {
	var event struct {
		At         int64
		Page, Kind string
	}
	if json.Unmarshal([]byte(line), &event) == nil && event.Kind == "view" {
		out <- windowKey(event.At-event.At%windowSize.Milliseconds(), event.Page)
	}
}

func ownCPUSeconds() float64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // These arguments cannot fail.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}
