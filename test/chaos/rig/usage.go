//go:build linux

package rig

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"

	"github.com/prometheus/procfs"
)

// Usage is what one process holds.
type Usage struct {
	// Memory is the resident bytes that no file backs.
	Memory, Descriptors, Threads int64
	// Goroutines is the most that it has had at once: Go reuses those that end, so only a leak keeps this rising.
	Goroutines int64
}

// Gauge measures processes of one Go binary.
type Gauge struct {
	// goroutines is the address of the runtime's count, which no process of Shamal's serves.
	goroutines int64
}

// NewGauge needs a binary that has its symbols and a fixed address, as `go build` makes.
func NewGauge(path string) (Gauge, error) {
	file, err := elf.Open(path)
	if err != nil {
		return Gauge{}, err
	}
	defer file.Close()
	symbols, _ := file.Symbols() // A stripped binary has none.
	for _, symbol := range symbols {
		if symbol.Name == "runtime.allglen" && file.Type == elf.ET_EXEC {
			return Gauge{int64(symbol.Value)}, nil
		}
	}
	return Gauge{}, fmt.Errorf("cannot count the goroutines of %s; build it with symbols, and not as a position-independent executable", path)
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
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", pid))
	if err != nil {
		return Usage{}, err
	}
	defer memory.Close()
	var count [8]byte
	_, err = memory.ReadAt(count[:], g.goroutines)
	return Usage{int64(status.RssAnon), int64(descriptors), int64(stat.NumThreads), int64(binary.NativeEndian.Uint64(count[:]))}, err
}
