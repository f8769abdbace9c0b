package main

import (
	"encoding/binary"
	"errors"
)

// position is the place after a line.
type position struct {
	name         string
	offset, line int64
}

// A cursor is its version, the offset, the line number, then the file's name.
const (
	cursorVersion = 1
	cursorHeader  = 1 + 8 + 8
)

func (p *position) appendCursor(b []byte) []byte {
	b = binary.LittleEndian.AppendUint64(append(b, cursorVersion), uint64(p.offset))
	b = binary.LittleEndian.AppendUint64(b, uint64(p.line))
	return append(b, p.name...)
}

// parseCursor returns the zero position for no cursor.
func parseCursor(b []byte) (position, error) {
	if len(b) == 0 {
		return position{}, nil
	}
	if len(b) < cursorHeader || b[0] != cursorVersion {
		return position{}, errors.New("the stored cursor was written by another spout: use a new --data-dir")
	}
	offset, line := binary.LittleEndian.Uint64(b[1:]), binary.LittleEndian.Uint64(b[9:])
	return position{name: string(b[cursorHeader:]), offset: int64(offset), line: int64(line)}, nil
}
