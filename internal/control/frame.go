package control

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
)

// A frame is a version byte, a kind byte, a little-endian u32 size and the payload.
const (
	version    = 1
	headerSize = 6
	maxPayload = 1 << 30
	// keptBuffer bounds what a spec or a module leaves allocated after it.
	keptBuffer = 128 << 10
)

// ErrProtocol is wrapped by errors for bytes that this version cannot read.
var ErrProtocol = errors.New("control protocol")

// Writer sends messages. Several goroutines may use it.
type Writer struct {
	mu     sync.Mutex
	to     io.Writer
	buffer []byte
}

// NewWriter returns a Writer that hands each message to w in one write.
func NewWriter(w io.Writer) *Writer { return &Writer{to: w} }

// Send writes one message.
func (w *Writer) Send(kind Kind, payload []byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.finish(append(w.begin(kind), payload...))
}

// SendJSON writes one message that holds v.
func (w *Writer) SendJSON(kind Kind, v any) error {
	payload, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return w.Send(kind, payload)
}

// SendPosition writes a KindPosition message, and does not allocate.
func (w *Writer) SendPosition(p Position) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.finish(AppendPosition(w.begin(KindPosition), p))
}

func (w *Writer) begin(kind Kind) []byte {
	return append(w.buffer[:0], version, byte(kind), 0, 0, 0, 0)
}

func (w *Writer) finish(frame []byte) error {
	size := len(frame) - headerSize
	if size > maxPayload {
		return tooLarge(size)
	}
	binary.LittleEndian.PutUint32(frame[2:], uint32(size))
	if cap(frame) <= keptBuffer {
		w.buffer = frame
	}
	_, err := w.to.Write(frame)
	return err
}

func tooLarge(size int) error {
	return fmt.Errorf("%w: a message of %d bytes is past the limit of %d", ErrProtocol, size, maxPayload)
}

// Reader receives messages, on one goroutine.
type Reader struct {
	from   *bufio.Reader
	header [headerSize]byte
	buffer []byte
}

// NewReader returns a Reader of r.
func NewReader(r io.Reader) *Reader { return &Reader{from: bufio.NewReaderSize(r, 64<<10)} }

// Next returns a message whose payload lasts until the next call. It returns
// io.EOF at the end, also when the sender died in the middle of a message.
func (r *Reader) Next() (Kind, []byte, error) {
	if err := r.fill(r.header[:]); err != nil {
		return 0, nil, err
	}
	if r.header[0] != version {
		return 0, nil, fmt.Errorf("%w: the other side speaks version %d, and this shamal version %d", ErrProtocol, r.header[0], version)
	}
	size := int(binary.LittleEndian.Uint32(r.header[2:]))
	if size > maxPayload {
		return 0, nil, tooLarge(size)
	}
	// Room is made as the bytes come, so that a header alone cannot take memory.
	payload := r.buffer[:0]
	for have := 0; have < size; have = len(payload) {
		more := min(size-have, max(3*have, keptBuffer))
		payload = slices.Grow(payload, more)[:have+more]
		if err := r.fill(payload[have:]); err != nil {
			return 0, nil, err
		}
	}
	if cap(payload) <= keptBuffer {
		r.buffer = payload
	}
	return Kind(r.header[1]), payload, nil
}

// Expect is Next for a message that must be of one kind.
func (r *Reader) Expect(want Kind) ([]byte, error) {
	kind, payload, err := r.Next()
	if err == nil && kind != want {
		return nil, fmt.Errorf("%w: got a message of kind %d, want %d", ErrProtocol, kind, want)
	}
	return payload, err
}

func (r *Reader) fill(p []byte) error {
	_, err := io.ReadFull(r.from, p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return io.EOF
	}
	return err
}

// Position is how far one task has come. Only the engine can read Data.
type Position struct {
	Component string
	Task      int
	Data      []byte
}

// AppendPosition appends a u32 task, a u32 size of the component's name, the
// name and the data.
func AppendPosition(dst []byte, p Position) []byte {
	dst = binary.LittleEndian.AppendUint32(dst, uint32(p.Task))
	dst = binary.LittleEndian.AppendUint32(dst, uint32(len(p.Component)))
	return append(append(dst, p.Component...), p.Data...)
}

// ParsePosition reads what AppendPosition wrote. Data aliases payload.
func ParsePosition(payload []byte) (Position, error) {
	if len(payload) >= 8 {
		task, size := binary.LittleEndian.Uint32(payload), binary.LittleEndian.Uint32(payload[4:])
		if rest := payload[8:]; int(size) <= len(rest) {
			return Position{Component: string(rest[:size]), Task: int(task), Data: rest[size:]}, nil
		}
	}
	return Position{}, fmt.Errorf("%w: a position is cut short", ErrProtocol)
}
