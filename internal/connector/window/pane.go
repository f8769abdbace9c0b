package window

import (
	"encoding/binary"
	"errors"

	"github.com/shamal-stream/shamal/internal/component"
)

// pane is one window of one key.
type pane struct {
	// id is the key group, the key, the shape's letter, and two numbers of the shape's.
	id []byte
	// stored says that state has it, and so a timer for it.
	stored     bool
	timer      int64
	start, end int64
	// taken counts its tuples, and sent is what that was for the last results that settled.
	taken, sent sides
	// kept counts the tuples that it has whole, each under a key of its own.
	kept sides
	// body belongs to its contents.
	body []byte
}

// sides has a number for each input of a join. A window uses the first.
type sides [2]int64

const (
	left = iota
	right
)

// The letters of shapes in ids.
const (
	timeLetter    = 't'
	sessionLetter = 's'
	countLetter   = 'n'
)

const (
	groupSize  = 2
	numberSize = 8
	// suffixSize is what follows the key in an id.
	suffixSize = 1 + 2*numberSize
)

func appendID(dst, key []byte, letter byte, first, second int64) []byte {
	return appendNumber(appendNumber(append(append(dst, key...), letter), first), second)
}

// parseID is the reverse of appendID.
func parseID(id []byte) (key []byte, letter byte, first, second int64) {
	key, suffix := id[:len(id)-suffixSize], id[len(id)-suffixSize:]
	return key, suffix[0], readNumber(suffix[1:]), readNumber(suffix[1+numberSize:])
}

func groupOf(id []byte) int { return int(binary.BigEndian.Uint16(id)) }

// appendNumber appends bytes that sort as the numbers do.
func appendNumber(dst []byte, n int64) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(n)^1<<63)
}

func readNumber(b []byte) int64 { return int64(binary.BigEndian.Uint64(b) ^ 1<<63) }

func (p *pane) hasNews() bool { return p.taken != p.sent }

// formatVersion starts every value that this package stores.
const formatVersion = 1

var errUnreadable = component.Fatal(errors.New("its windows were stored by a later release, or are damaged"))

func (p *pane) numbers() [9]*int64 {
	return [...]*int64{&p.timer, &p.start, &p.end, &p.taken[left], &p.taken[right], &p.sent[left], &p.sent[right], &p.kept[left], &p.kept[right]}
}

func (p *pane) encode(dst []byte) []byte {
	for _, n := range p.numbers() {
		dst = binary.AppendVarint(dst, *n)
	}
	return append(dst, p.body...)
}

func (p *pane) decode(value []byte) error {
	r := reader{rest: value}
	for _, n := range p.numbers() {
		*n = r.number()
	}
	p.body = append(p.body[:0], r.rest...)
	return r.err
}

// reader takes a stored value apart.
type reader struct {
	rest []byte
	err  error
}

func (r *reader) number() int64 {
	n, size := binary.Varint(r.rest)
	if size <= 0 {
		r.rest, r.err = nil, errUnreadable
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

func (r *reader) bytes() (b []byte) {
	size := r.number()
	if size < 0 || size > int64(len(r.rest)) {
		r.rest, r.err = nil, errUnreadable
		return nil
	}
	b, r.rest = r.rest[:size], r.rest[size:]
	return b
}

func appendSized[T string | []byte](dst []byte, b T) []byte {
	return append(binary.AppendVarint(dst, int64(len(b))), b...)
}
