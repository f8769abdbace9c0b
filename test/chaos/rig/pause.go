//go:build linux

package rig

import (
	"sync"
	"syscall"
)

// Pauses stops processes. Its zero value is ready.
type Pauses struct {
	mu    sync.Mutex
	depth map[int]int
}

// Pause is SIGSTOP. The process goes on once each of its pauses has had its resume, which is nil if there is no such process.
func (p *Pauses) Pause(pid int) (resume func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !Signal(pid, syscall.SIGSTOP) {
		return nil
	}
	if p.depth == nil {
		p.depth = map[int]int{}
	}
	p.depth[pid]++
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.depth[pid]--; p.depth[pid] == 0 {
			Signal(pid, syscall.SIGCONT)
		}
	}
}
