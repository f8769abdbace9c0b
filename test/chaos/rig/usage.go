//go:build linux

package rig

import (
	"fmt"

	"github.com/prometheus/procfs"
)

// Usage is what one process holds.
type Usage struct {
	// Memory is the resident bytes that no file backs.
	Memory                           int64
	Descriptors, Threads, Goroutines int64
}

// Gauge measures processes of one Go binary.
type Gauge struct{ runtime goRuntime }

// NewGauge needs a binary that has its debugging information and a fixed address, as `go build` makes.
func NewGauge(path string) (Gauge, error) {
	runtime, err := findRuntime(path)
	if err != nil {
		return Gauge{}, fmt.Errorf("cannot count the goroutines of %s: %w; build it with plain `go build`", path, err)
	}
	return Gauge{runtime}, nil
}

// Read fails for a process that has ended.
func (g Gauge) Read(pid int) (Usage, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return Usage{}, err
	}
	status, err := process.NewStatus()
	if err != nil {
		return Usage{}, err
	}
	stat, err := process.Stat()
	if err != nil {
		return Usage{}, err
	}
	descriptors, err := process.FileDescriptorsLen()
	if err != nil {
		return Usage{}, err
	}
	goroutines, err := g.runtime.countGoroutines(pid)
	return Usage{int64(status.RssAnon), int64(descriptors), int64(stat.NumThreads), goroutines}, err
}
