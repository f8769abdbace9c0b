// Package linear holds a guest's linear memory outside the Go heap. It knows
// nothing of what the guest keeps there.
package linear

import (
	"fmt"

	"github.com/tetratelabs/wazero/experimental"
	"golang.org/x/sys/unix"
)

// PageSize is the unit in which a guest's memory grows.
const PageSize = 64 << 10

// maxPages is one short of 4 GiB, a size that wazero's 32-bit lengths read as 0.
const maxPages = 1<<16 - 1

// Memory is address space that is reserved once and made usable as the guest
// grows, so it never moves. One goroutine uses it at a time.
type Memory struct {
	reserved []byte
	size     uint64
	limit    uint64
	// Refused is set when a growth would have passed the limit.
	Refused bool
}

// Reserve returns a memory of which initial bytes are usable, and that can
// grow to limit. Both are rounded down to pages.
func Reserve(initial, limit int64) (*Memory, error) {
	limit = min(limit/PageSize, maxPages) * PageSize
	reserved, err := unix.Mmap(-1, 0, int(max(limit, PageSize)), unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, fmt.Errorf("reserve %d bytes for a guest's memory: %w", limit, err)
	}
	m := &Memory{reserved: reserved, limit: uint64(limit)}
	// wazero has no way to hear that its first allocation failed.
	if m.Reallocate(uint64(initial/PageSize*PageSize)) == nil {
		_ = m.Release()
		return nil, fmt.Errorf("the system has no room for a guest's initial memory of %d bytes", initial)
	}
	return m, nil
}

// Bytes is all that the guest can address now.
func (m *Memory) Bytes() []byte { return m.reserved[:m.size:m.size] }

// Range returns a part of the memory, or false if it is not all inside.
func (m *Memory) Range(ptr uint32, size uint64) ([]byte, bool) {
	end := uint64(ptr) + size
	if size > m.size || end > m.size {
		return nil, false
	}
	return m.reserved[ptr:end:end], true
}

// Allocate implements experimental.MemoryAllocator, for one instance.
func (m *Memory) Allocate(_, _ uint64) experimental.LinearMemory { return m }

// Reallocate grows the memory in place, or returns nil.
func (m *Memory) Reallocate(size uint64) []byte {
	if size > m.limit {
		m.Refused = true
		return nil
	}
	if size > m.size {
		if unix.Mprotect(m.reserved[m.size:size], unix.PROT_READ|unix.PROT_WRITE) != nil {
			return nil
		}
		m.size = size
	}
	return m.Bytes()
}

// Free does nothing: wazero skips it when instantiation fails, so the owner
// calls Release in every case.
func (m *Memory) Free() {}

// Release gives the memory back. No guest code may run afterwards.
func (m *Memory) Release() error {
	reserved := m.reserved
	m.reserved, m.size, m.limit = nil, 0, 0
	return unix.Munmap(reserved)
}
