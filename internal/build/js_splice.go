package build

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
)

const (
	wasmHeader = "\x00asm\x01\x00\x00\x00"
	wasmPage   = 64 << 10

	wasmCustomSection    = 0
	wasmMemorySection    = 5
	wasmDataSection      = 11
	wasmDataCountSection = 12
)

var errNotSpliceable = errors.New("it is not a whole WebAssembly module with one memory, and data")

// spliceData returns module with more initial memory, which starts with data.
// It leaves out DWARF, which is large and describes only C, and keeps function names.
func spliceData(module, data []byte) ([]byte, error) {
	rest, ok := bytes.CutPrefix(module, []byte(wasmHeader))
	spliced, pages, placed := []byte(wasmHeader), uint64(0), false
	for ok && len(rest) > 0 {
		id := rest[0]
		size, after, whole := cutUvarint(rest[1:])
		if !whole || size > uint64(len(after)) {
			return nil, errNotSpliceable
		}
		body := after[:size]
		switch rest = after[size:]; id {
		case wasmCustomSection:
			if _, name, _ := cutUvarint(body); bytes.HasPrefix(name, []byte(".debug_")) {
				continue
			}
		case wasmMemorySection:
			body, pages, ok = growMemory(body, uint64(len(data)+wasmPage-1)/wasmPage)
		case wasmDataCountSection:
			body, ok = countOneMore(body)
		case wasmDataSection:
			body, ok = countOneMore(body)
			body, placed = append(body, activeSegment(pages*wasmPage, data)...), pages > 0
		}
		spliced = append(binary.AppendUvarint(append(spliced, id), uint64(len(body))), body...)
	}
	if !ok || !placed {
		return nil, errNotSpliceable
	}
	return spliced, nil
}

// growMemory adds to a memory section that has one memory with no maximum, and returns the pages that it had.
func growMemory(section []byte, more uint64) (grown []byte, pages uint64, ok bool) {
	const oneUnbounded = "\x01\x00"
	limits, simple := bytes.CutPrefix(section, []byte(oneUnbounded))
	pages, _, ok = cutUvarint(limits)
	return binary.AppendUvarint([]byte(oneUnbounded), pages+more), pages, simple && ok
}

func countOneMore(section []byte) ([]byte, bool) {
	count, items, ok := cutUvarint(section)
	return append(binary.AppendUvarint(nil, count+1), items...), ok
}

func activeSegment(address uint64, data []byte) []byte {
	const active, i32Const, end = 0, 0x41, 0x0b
	// The address is a signed LEB128, where bit 6 of the last byte is the sign.
	offset := binary.AppendUvarint(nil, address)
	if last := len(offset) - 1; offset[last]&0x40 != 0 {
		offset = append(offset[:last], offset[last]|0x80, 0)
	}
	return slices.Concat([]byte{active, i32Const}, offset, []byte{end}, binary.AppendUvarint(nil, uint64(len(data))), data)
}

func cutUvarint(data []byte) (value uint64, rest []byte, ok bool) {
	value, size := binary.Uvarint(data)
	return value, data[max(size, 0):], size > 0
}
