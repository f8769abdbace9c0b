// Package console shows logs, results and a live status line on one terminal
// without one garbling another, and keeps users' text from driving it. It knows
// nothing of topologies.
package console

import (
	"io"
	"os"
	"sync"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

const eraseLine = "\r\x1b[K"

// Console is stderr, or stdout for text that is not a result. Several
// goroutines may use it.
type Console struct {
	mu     sync.Mutex
	to     io.Writer
	status string
}

// New returns a Console that writes to w.
func New(w io.Writer) *Console { return &Console{to: w} }

// Write shows whole lines above the status line, with control characters escaped.
func (c *Console) Write(p []byte) (int, error) {
	if _, err := c.Above(c.to).Write(appendEscaped(nil, p)); err != nil {
		return 0, err
	}
	return len(p), nil
}

// Above returns a writer that passes whole lines unchanged to w, which shares
// the terminal, and keeps the status line below them.
func (c *Console) Above(w io.Writer) io.Writer { return above{c, w} }

type above struct {
	console *Console
	to      io.Writer
}

func (a above) Write(p []byte) (int, error) {
	c := a.console
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.status != "" {
		c.draw("")
		defer c.draw(c.status)
	}
	return a.to.Write(p)
}

// SetStatus replaces the status line, which must fit Width. "" removes it.
func (c *Console) SetStatus(line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if line != c.status {
		c.status = line
		c.draw(line)
	}
}

func (c *Console) draw(line string) {
	_, _ = io.WriteString(c.to, eraseLine+line) // A status line is not worth an error.
}

// Width is the room for a status line. It is 0 unless the console is a
// terminal that can show one, and this process is not a background job of it.
func (c *Console) Width() int {
	file, ok := c.to.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return 0
	}
	fd := int(file.Fd())
	columns, _, err := term.GetSize(fd)
	if err != nil {
		return 0
	}
	if group, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP); err == nil && group != unix.Getpgrp() {
		return 0
	}
	if columns == 0 { // A terminal that was never given a size.
		columns = 80
	}
	// The terminal's echo of ^C must not wrap the line.
	return max(columns-3, 0)
}

// IsTerminal reports whether f is a terminal.
func IsTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }
