package window

import "encoding/binary"

// shape is a kind of window.
type shape interface {
	// place adds the bolt's present tuple to its windows, except those that end at or before closed.
	place(b *bolt, at, closed int64) (placement, error)
}

type placement struct {
	windows    int
	missedSome bool
}

// open loads a window of the present tuple's key.
func (b *bolt) open(p *pane, letter byte, first, second int64) error {
	p.id = appendID(p.id[:0], b.key, letter, first, second)
	return b.store.load(p)
}

// floorTo rounds down, also before 1970.
func floorTo(n, step int64) int64 { return n - (n%step+step)%step }

// byTime is tumbling or sliding windows, whose ids have their start and end.
type byTime struct{ size, slide, offset int64 }

func (s byTime) place(b *bolt, at, closed int64) (placed placement, err error) {
	p := &b.pane
	for start := floorTo(at-s.offset, s.slide) + s.offset; start+s.size > at && err == nil; start -= s.slide {
		if placed.missedSome = start+s.size <= closed; placed.missedSome {
			break
		}
		if err = b.open(p, timeLetter, start, start+s.size); err == nil {
			p.start, p.end = start, start+s.size
			err = b.add(p)
		}
		placed.windows++
	}
	return placed, err
}

// byCount is windows of a number of tuples, whose ids have the number of their first tuple, and the shape.
type byCount struct{ count, every int64 }

// maxCount lets a shape fit one number.
const maxCount, countShift = 1_000_000_000, 32

func (s byCount) place(b *bolt, at, _ int64) (placed placement, err error) {
	p, packed := &b.pane, s.count<<countShift|s.every
	c, err := b.store.counter(b.key, packed)
	for first := floorTo(c.tuples, s.every); first >= 0 && c.tuples-first < s.count && err == nil; first -= s.every {
		if err = b.open(p, countLetter, first, packed); err != nil {
			break
		}
		if !p.stored {
			c.windows++
		}
		p.start, p.end = min(p.start, at), max(p.end, at+1)
		err = b.add(p)
		placed.windows++
	}
	if c.tuples++; err == nil {
		err = b.store.saveCounter(c)
	}
	return placed, err
}

func isFull(p *pane) bool {
	_, letter, _, packed := parseID(p.id)
	return letter == countLetter && p.taken[left] >= packed>>countShift
}

// counter numbers a key's tuples for as long as it has a window.
type counter struct {
	id              []byte
	tuples, windows int64
}

func (s *store) counter(key []byte, shape int64) (counter, error) {
	c := counter{id: appendID(nil, key, countLetter, 0, shape)}
	value, err := s.read(s.keyOf(counterRecord, c.id))
	r := reader{value, err}
	if value != nil {
		c.tuples, c.windows = r.number(), r.number()
	}
	return c, r.err
}

func (s *store) saveCounter(c counter) error {
	if c.windows == 0 {
		return s.Delete(s.keyOf(counterRecord, c.id))
	}
	return s.write(s.keyOf(counterRecord, c.id), binary.AppendVarint(binary.AppendVarint(s.newValue(), c.tuples), c.windows))
}

func (s *store) uncount(p *pane) error {
	key, _, _, shape := parseID(p.id)
	c, err := s.counter(key, shape)
	if err != nil {
		return err
	}
	c.windows--
	return s.saveCounter(c)
}
