package machine

import (
	"cmp"
	"context"
	"math"
	"runtime"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/mem"
	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/internal/child"
	"github.com/shamal-stream/shamal/internal/cluster"
	"github.com/shamal-stream/shamal/internal/wait"
)

const (
	measurePeriod = 5 * time.Second
	// Free figures are rounded to these parts of the whole, so that a quiet machine writes nothing.
	memorySteps, cpuSteps = 128, 10
)

func (m *Machine) keepMeasuring(ctx context.Context) {
	for wait.For(ctx, measurePeriod); ctx.Err() == nil; wait.For(ctx, measurePeriod) {
		for _, s := range m.allShares() {
			s.meter()
		}
		var now cluster.Machine
		if err := m.measure(&now); err != nil {
			m.config.Log.Warn("cannot measure this machine", zap.Error(err))
			continue
		}
		m.presence.amend(func(record *cluster.Machine) { record.FreeMemory, record.FreeCPUs = now.FreeMemory, now.FreeCPUs })
	}
}

func (m *Machine) measure(record *cluster.Machine) error {
	memory, err := mem.VirtualMemory()
	if err != nil {
		return err
	}
	busy, err := cpu.Percent(0, false) // since the last call
	if err != nil {
		return err
	}
	record.Memory = cmp.Or(m.config.Memory, int64(memory.Total))
	free := max(0, min(int64(memory.Available), record.Memory-m.workersMemory()))
	record.FreeMemory = free - free%max(record.Memory/memorySteps, 1)
	// GOMAXPROCS knows of a container's limit.
	record.CPUs = cmp.Or(m.config.CPUs, float64(runtime.GOMAXPROCS(0)))
	record.FreeCPUs = record.CPUs * math.Round((1-busy[0]/100)*cpuSteps) / cpuSteps
	return nil
}

func (m *Machine) workersMemory() (total int64) {
	for _, s := range m.allShares() {
		if group := s.group.Load(); group != nil {
			for _, w := range group.Workers() {
				total += child.ResidentBytes(w.PID)
			}
		}
	}
	return total
}
