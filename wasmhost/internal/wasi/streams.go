package wasi

import (
	"encoding/binary"
	"math"
	"slices"
)

const (
	stdin = iota
	stdout
	stderr
)

const (
	flagNonblocking = 1 << 2
	vectorSize      = 8
	statusSize      = 24
)

var le = binary.LittleEndian

// vectors is a table of buffers in the guest's memory.
type vectors []byte

// transfer finds the arguments of fd_read or fd_write: its buffers and the place for its count.
func (c call) transfer() (table vectors, count []byte, ok bool) {
	table, tableOK := c.memory.Range(c.arg(1), uint64(min(c.arg(2), MaxVectors))*vectorSize)
	count, countOK := c.memory.Range(c.arg(3), 4)
	return table, count, tableOK && countOK
}

// first returns the first buffer of a table.
func (c call) first(table vectors) ([]byte, bool) {
	return c.memory.Range(le.Uint32(table), uint64(le.Uint32(table[4:])))
}

func (c call) write() errno {
	fd := c.arg(0)
	if fd != stdout && fd != stderr {
		return errBadFile
	}
	table, count, ok := c.transfer()
	if !ok {
		return errFault
	}
	total, checked := 0, 0
	for ; len(table) > 0; table = table[vectorSize:] {
		buffer, ok := c.first(table)
		if !ok {
			return errFault
		}
		for chunk := range slices.Chunk(buffer[:min(len(buffer), math.MaxInt32-total)], chunkSize) {
			if total-checked >= chunkSize {
				checked = total
				c.guest.Check()
			}
			if fd == stdout {
				c.guest.Stdout(chunk)
			} else {
				c.guest.Stderr(chunk)
			}
			total += len(chunk)
		}
	}
	le.PutUint32(count, uint32(total))
	return success
}

func (c call) read() errno {
	if c.arg(0) != stdin {
		return c.readFile()
	}
	table, count, ok := c.transfer()
	if !ok {
		return errFault
	}
	for !c.guest.AwaitStdin() {
		if c.flags[stdin]&flagNonblocking != 0 {
			return errAgain
		}
		c.guest.Sleep(Forever)
	}
	total := 0
	for ; len(table) > 0; table = table[vectorSize:] {
		buffer, ok := c.first(table)
		if !ok {
			return errFault
		}
		n := c.guest.Stdin(buffer)
		if total += n; n < len(buffer) {
			break
		}
	}
	le.PutUint32(count, uint32(total))
	return success
}

func (c call) readFile() errno {
	c.stack[2] = uint64(min(c.arg(2), MaxVectors))
	return c.delegate()
}

// close leaves the standard streams open, so that no file takes their numbers.
func (c call) close() errno {
	if c.arg(0) <= stderr {
		return success
	}
	return c.delegate()
}

func (c call) status() errno {
	fd := c.arg(0)
	status, ok := c.memory.Range(c.arg(1), statusSize)
	if !ok {
		return errFault
	}
	result := c.delegate()
	if result == success && fd <= stderr {
		le.PutUint16(status[2:], c.flags[fd])
	}
	return result
}

// setFlags lets stdin be non-blocking, without which one goroutine of a Go
// guest that reads would hold up all the others.
func (c call) setFlags() errno {
	fd := c.arg(0)
	if fd > stderr {
		return c.delegate()
	}
	c.flags[fd] = uint16(c.arg(1)) & flagNonblocking
	return success
}
