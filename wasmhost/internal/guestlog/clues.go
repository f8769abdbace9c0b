package guestlog

import "bytes"

// clueSize bounds the text that explains a crash.
const clueSize = 1 << 10

// crashPrefixes start the line in which a language's runtime says why it stops.
var crashPrefixes = [][]byte{
	[]byte("panic: "),               // Go, TinyGo, Zig
	[]byte("fatal error: "),         // Go
	[]byte("memory allocation of "), // Rust
	[]byte("Assertion failed: "),    // C
	[]byte("abort: "),               // AssemblyScript
}

// clues keeps the lines of stderr that may explain a crash. A tail of stderr
// would not do: the reason comes first, and a long traceback follows.
type clues struct {
	crash, last []byte
	// continued says that the reason is on the next line, as Rust puts it.
	continued bool
}

func (c *clues) note(line []byte) {
	c.last = append(c.last[:0], line...)
	switch {
	case c.continued:
		c.crash, c.continued = append(append(c.crash, ' '), line...), false
	case bytes.HasPrefix(line, []byte("thread ")) && bytes.Contains(line, []byte(" panic")):
		c.crash, c.continued = append(c.crash[:0], line...), bytes.HasSuffix(line, []byte(":"))
	default:
		for _, prefix := range crashPrefixes {
			if bytes.HasPrefix(line, prefix) {
				c.crash = append(c.crash[:0], line...)
			}
		}
	}
}

// CrashLine is the line of stderr in which the guest's runtime announced a crash, or "".
func (l *Log) CrashLine() string { return Printable(l.clues.crash, clueSize) }

// LastLine is the last line of stderr, or "".
func (l *Log) LastLine() string { return Printable(l.clues.last, clueSize) }

// Forget says that the guest is well, so nothing written so far explains a later crash.
func (l *Log) Forget() {
	l.clues = clues{crash: l.clues.crash[:0], last: l.clues.last[:0]}
}
