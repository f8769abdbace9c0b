package filespout

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// position is where a record lies in its source.
type position struct {
	// line is where it starts and lastLine where it ends, from 1.
	line, lastLine int64
	// end is the offset after it, in the decoded text.
	end int64
}

// cursor is stored as the version byte, the source's digest as four
// little-endian bytes, then as uvarints the source's index, the line, how many
// more lines the record has, and its end.
type cursor struct {
	source int
	digest uint32
	position
}

const cursorVersion = 1

const startAgain = "start again, with another data directory or by killing the topology"

var errBadCursor = errors.New("the saved position is damaged or from another version; " + startAgain)

func (c cursor) append(dst []byte) []byte {
	dst = binary.LittleEndian.AppendUint32(append(dst, cursorVersion), c.digest)
	dst = binary.AppendUvarint(dst, uint64(c.source))
	dst = binary.AppendUvarint(dst, uint64(c.line))
	dst = binary.AppendUvarint(dst, uint64(c.lastLine-c.line))
	return binary.AppendUvarint(dst, uint64(c.end))
}

func parseCursor(data []byte) (cursor, bool) {
	const headSize = 5
	if len(data) < headSize || data[0] != cursorVersion {
		return cursor{}, false
	}
	var numbers [4]int64
	rest := data[headSize:]
	for i := range numbers {
		n, size := binary.Uvarint(rest)
		if size <= 0 || n >= 1<<62 {
			return cursor{}, false
		}
		numbers[i], rest = int64(n), rest[size:]
	}
	at := position{line: numbers[1], lastLine: numbers[1] + numbers[2], end: numbers[3]}
	return cursor{int(numbers[0]), binary.LittleEndian.Uint32(data[1:]), at}, len(rest) == 0
}

// owns reports whether the cursor was made from the same files, up to its own.
func (p *plan) owns(c cursor) bool {
	return c.source < len(p.sources) && p.sources[c.source].digest == c.digest
}

func (p *plan) origin(data []byte) string {
	if origin, _, ok := parseFollowCursor(data); ok {
		return origin
	}
	c, ok := parseCursor(data)
	if !ok || !p.owns(c) {
		return ""
	}
	return fmt.Sprintf("%s:%d", p.sources[c.source].name, c.line)
}
