//go:build linux

package rig

import (
	"debug/dwarf"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
)

// goRuntime is where a 64-bit Go program keeps its goroutines. No process of
// Shamal's serves their number, so it is read as a debugger would read it.
type goRuntime struct {
	// all is the address of the slice runtime.allgs, and status an offset within each goroutine.
	all, status int64
	// dead is the status of one that has ended, and waits to be reused.
	dead int64
}

func findRuntime(path string) (r goRuntime, err error) {
	file, err := elf.Open(path)
	if err != nil {
		return r, err
	}
	defer file.Close()
	if file.Type != elf.ET_EXEC || file.Class != elf.ELFCLASS64 {
		return r, errors.New("it is not a 64-bit program at a fixed address")
	}
	data, err := file.DWARF()
	if err != nil {
		return r, err
	}
	var within string
	for entries := data.Reader(); r.all == 0 || r.status == 0 || r.dead == 0; {
		entry, err := entries.Next()
		if entry == nil {
			return r, errors.Join(err, errors.New("its runtime is not laid out as expected"))
		}
		name, _ := entry.Val(dwarf.AttrName).(string)
		switch {
		case entry.Tag == dwarf.TagSubprogram:
			entries.SkipChildren()
		case entry.Tag == dwarf.TagStructType:
			within = name
		case within == "runtime.g" && name == "atomicstatus":
			r.status, _ = entry.Val(dwarf.AttrDataMemberLoc).(int64)
		case name == "runtime._Gdead":
			r.dead, _ = entry.Val(dwarf.AttrConstValue).(int64)
		case name == "runtime.allgs":
			// The location is one operator, and the address.
			if location, _ := entry.Val(dwarf.AttrLocation).([]byte); len(location) == 9 {
				r.all = int64(binary.NativeEndian.Uint64(location[1:]))
			}
		}
	}
	return r, nil
}

func (r goRuntime) countGoroutines(pid int) (alive int64, err error) {
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", pid))
	if err != nil {
		return 0, err
	}
	defer memory.Close()
	read := func(address int64) []byte {
		word := make([]byte, 8)
		if err == nil {
			_, err = memory.ReadAt(word, address)
		}
		return word
	}
	pointer := func(address int64) int64 { return int64(binary.NativeEndian.Uint64(read(address))) }
	// The slice only grows, but may do so during the walk, or be read half written.
	for range 3 {
		alive, err = 0, nil
		length, first := pointer(r.all+8), pointer(r.all)
		for i := int64(0); i < length && err == nil; i++ {
			if int64(binary.NativeEndian.Uint32(read(pointer(first+8*i)+r.status))) != r.dead {
				alive++
			}
		}
		if err == nil {
			break
		}
	}
	return alive, err
}
