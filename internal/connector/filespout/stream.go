package filespout

import (
	"bytes"
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// errNotReady says that a stream has nothing now, and will wake the task when it has.
var errNotReady = errors.New("no input is ready")

// stream parses input that may block on a goroutine of its own, which hands
// over what it has before each read.
type stream struct {
	fd int
	// midLine drops input up to the next newline.
	midLine bool
	// Closing stop makes stopped readable, which ends a wait for input. quit ends a wait to hand over.
	stop, stopped *os.File
	quit, done    chan struct{}
	wake          func()
	ready, spent  chan *batch

	filling *batch // the goroutine's
	reading *batch // the task's
}

// batch is records in order, then perhaps the error that ended them.
type batch struct {
	data    []byte
	records []record
	taken   int
	err     error
}

func openStream(p *plan, src *source, limit int, wake func(), midLine bool) (*stream, error) {
	fd, err := openDescriptor(src.path)
	if err != nil {
		return nil, err
	}
	s := &stream{
		fd: fd, midLine: midLine, wake: wake, quit: make(chan struct{}), done: make(chan struct{}),
		ready: make(chan *batch, 1), spent: make(chan *batch, 2), filling: new(batch), reading: new(batch),
	}
	if s.stopped, s.stop, err = os.Pipe(); err != nil {
		return nil, errors.Join(err, unix.Close(fd))
	}
	go s.run(p.newParser(p.newLineReader(s, limit)))
	return s, nil
}

func openDescriptor(path string) (int, error) {
	if path == "" {
		return unix.FcntlInt(os.Stdin.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	}
	// Without O_NONBLOCK, opening a FIFO waits for its writer.
	return unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC|unix.O_NOCTTY, 0)
}

func (s *stream) run(p parser) {
	defer close(s.done)
	var r record
	for {
		if err := p.next(&r); err != nil {
			s.filling.err = err
			s.handOver()
			return
		}
		if r.blank {
			continue
		}
		b := s.filling
		start := len(b.data)
		b.data = append(b.data, r.data...)
		r.data = b.data[start:]
		b.records = append(b.records, r)
		if len(b.data) >= bufferSize && !s.handOver() {
			return
		}
	}
}

// handOver reports false if the stream was closed.
func (s *stream) handOver() bool {
	select {
	case s.ready <- s.filling:
		s.wake()
	case <-s.quit:
		return false
	}
	select {
	case b := <-s.spent:
		*b = batch{data: b.data[:0], records: b.records[:0]}
		s.filling = b
	default:
		s.filling = new(batch)
	}
	return true
}

// Read is the goroutine's input. It polls, because a blocked read could not be
// stopped, and stdin's mode is shared with other processes and not ours to change.
func (s *stream) Read(dst []byte) (int, error) {
	if len(s.filling.records) > 0 && !s.handOver() {
		return 0, os.ErrClosed
	}
	for {
		fds := [2]unix.PollFd{{Fd: int32(s.fd), Events: unix.POLLIN}, {Fd: int32(s.stopped.Fd()), Events: unix.POLLIN}}
		n, err := unix.Poll(fds[:], -1)
		if fds[1].Revents != 0 {
			return 0, os.ErrClosed
		}
		if err == nil {
			n, err = unix.Read(s.fd, dst)
		}
		switch {
		case errors.Is(err, unix.EINTR) || errors.Is(err, unix.EAGAIN):
		case err == nil && n == 0:
			return 0, io.EOF
		case err == nil && s.midLine:
			_, rest, found := bytes.Cut(dst[:n], []byte{'\n'})
			if s.midLine = !found; len(rest) > 0 {
				return copy(dst, rest), nil
			}
		default:
			return max(n, 0), err
		}
	}
}

func (s *stream) next(r *record) error {
	for s.reading.taken == len(s.reading.records) {
		if s.reading.err != nil {
			return s.reading.err
		}
		select {
		case b := <-s.ready:
			select {
			case s.spent <- s.reading:
			default:
			}
			s.reading = b
		default:
			return errNotReady
		}
	}
	*r = s.reading.records[s.reading.taken]
	s.reading.taken++
	return nil
}

func (s *stream) Close() error {
	close(s.quit)
	err := s.stop.Close()
	<-s.done
	return errors.Join(err, s.stopped.Close(), unix.Close(s.fd))
}
