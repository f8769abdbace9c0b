package filespout

import (
	"encoding/binary"
	"fmt"
)

// followVersion starts the cursor of a spout that follows. Then come the name of the message's
// file and its line, and a bookmark for each file. Numbers are uvarints, and a name follows its length.
const followVersion = 2

// bookmark is how far a followed file has been read, and what it is known by after a rotation.
type bookmark struct {
	// home is the last name that it had among those that path matches.
	home  string
	inode uint64
	// head is the checksum of its text up to the end of the position, or to headSize.
	head uint32
	// since stands in for head until some text has been read: it is when the file had last changed, in nanoseconds since 1970.
	since int64
	position
}

func appendName(dst []byte, name string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(name))), name...)
}

func appendFollowStart(dst []byte, name string, line int64) []byte {
	return binary.AppendUvarint(appendName(append(dst, followVersion), name), uint64(line))
}

func (b *bookmark) append(dst []byte) []byte {
	dst = appendName(dst, b.home)
	for _, n := range [...]uint64{b.inode, uint64(b.head), uint64(b.since), uint64(b.lastLine), uint64(b.end)} {
		dst = binary.AppendUvarint(dst, n)
	}
	return dst
}

// parseFollowCursor also gives the origin of the cursor's message.
func parseFollowCursor(data []byte) (origin string, marks []bookmark, ok bool) {
	if len(data) == 0 || data[0] != followVersion {
		return "", nil, false
	}
	rest, ok := data[1:], true
	number := func(most uint64) uint64 {
		n, size := binary.Uvarint(rest)
		if size <= 0 || n > most {
			rest, ok = nil, false
			return 0
		}
		rest = rest[size:]
		return n
	}
	name := func() (text string) {
		size := number(1 << 16)
		if ok = ok && size <= uint64(len(rest)); ok {
			text, rest = string(rest[:size]), rest[size:]
		}
		return text
	}
	origin = fmt.Sprintf("%s:%d", name(), number(1<<62))
	for ok && len(rest) > 0 {
		marks = append(marks, bookmark{
			home: name(), inode: number(1<<64 - 1), head: uint32(number(1<<32 - 1)), since: int64(number(1<<64 - 1)),
			position: position{lastLine: int64(number(1 << 62)), end: int64(number(1 << 62))},
		})
	}
	return origin, marks, ok
}
