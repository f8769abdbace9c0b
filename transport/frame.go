package transport

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
)

// After the handshake a connection carries frames, with big-endian numbers:
//
//	size  uint32   the payload's length; in a grant, which has none, the credit
//	kind  uint8
//	task  uint32   0 in control frames and heartbeats
//	payload
//
// A change to this layout needs a new protocolVersion.
const (
	headerSize = 9
	maxPayload = 128 << 20

	readBufferSize = 128 << 10
	maxKeptBuffer  = 2 << 20
)

type frameKind uint8

const (
	frameData frameKind = 1 + iota
	frameControl
	frameGrant
	frameHeartbeat
)

type header struct {
	kind       frameKind
	task, size int
}

func (h header) appendTo(dst []byte) []byte {
	dst = binary.BigEndian.AppendUint32(dst, uint32(h.size))
	return binary.BigEndian.AppendUint32(append(dst, byte(h.kind)), uint32(h.task))
}

func errTooLarge(size int) error {
	return fmt.Errorf("a frame of %d bytes is over the limit of %d", size, maxPayload)
}

// frameReader reads a header and its payload in two steps, so that a frame can
// be refused before any memory is spent on it.
type frameReader struct {
	in       *bufio.Reader
	channels int
	large    []byte // for payloads that do not fit in's buffer
}

func newFrameReader(r io.Reader, channels int) *frameReader {
	return &frameReader{in: bufio.NewReaderSize(r, readBufferSize), channels: channels}
}

// header returns io.EOF only between frames.
func (r *frameReader) header() (header, error) {
	if _, err := r.in.Peek(1); err != nil {
		return header{}, err
	}
	b, err := r.payload(headerSize)
	if err != nil {
		return header{}, err
	}
	h := header{size: int(binary.BigEndian.Uint32(b)), kind: frameKind(b[4]), task: int(binary.BigEndian.Uint32(b[5:]))}
	switch {
	case h.kind < frameData || h.kind > frameHeartbeat:
		return header{}, fmt.Errorf("a frame is of unknown kind %d", h.kind)
	case h.task >= r.channels:
		return header{}, fmt.Errorf("a frame is for task %d, but there are %d tasks", h.task, r.channels)
	case h.kind == frameHeartbeat && h.size != 0:
		return header{}, fmt.Errorf("a heartbeat claims a payload of %d bytes", h.size)
	case h.kind != frameGrant && h.size > maxPayload:
		return header{}, errTooLarge(h.size)
	}
	return h, nil
}

// payload returns the next size bytes, which are valid until the next read.
func (r *frameReader) payload(size int) ([]byte, error) {
	if size > readBufferSize {
		return r.largePayload(size)
	}
	b, err := r.in.Peek(size)
	if err != nil {
		return nil, cutOff(err)
	}
	_, err = r.in.Discard(size)
	return b[:size:size], err
}

// largePayload grows its buffer as bytes arrive, not as the header claims.
func (r *frameReader) largePayload(size int) ([]byte, error) {
	b := r.large[:0]
	for len(b) < size {
		if len(b) == cap(b) {
			grown := 2 * max(len(b), readBufferSize)
			if grown > maxKeptBuffer {
				grown = min(grown, size)
			}
			b = append(make([]byte, 0, grown), b...)
		}
		if cap(b) <= maxKeptBuffer {
			r.large = b
		}
		n, err := io.ReadFull(r.in, b[len(b):min(cap(b), size)])
		if err != nil {
			return nil, cutOff(err)
		}
		b = b[:len(b)+n]
	}
	return b[:size:size], nil
}

func cutOff(err error) error {
	if err == io.EOF { //nolint:errorlint // readers return it bare
		return io.ErrUnexpectedEOF
	}
	return err
}
