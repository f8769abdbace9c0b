package window

import (
	"encoding/binary"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/tuple"
)

const (
	// maxCollected bounds what one tuple may have to move when it joins two sessions.
	maxCollected = 100_000
	// resultSlack is room in a result for its bounds and the header of its tuples, and totalSlack for one number.
	resultSlack, totalSlack = 128, 16
)

// totals is the contents of a window bolt's windows. A pane's body is the count and the
// msgpack of its `by` fields, the size of its collected tuples, and then each aggregate's
// text and total. So it can be read after an upgrade has changed `by` or `aggregate`.
type totals struct {
	store      *store
	by         []string
	aggregates []aggregate
	collects   bool
	// room is the bytes that a result has for its `by` fields and its collected tuples.
	room int

	tuple []byte
	// values has the present tuple's part in each aggregate.
	values      []total
	body, moved body
	scratch     []byte
}

type body struct {
	keyFields     int64
	key           []byte
	collectedSize int64
	totals        []total
}

func newTotals(s *store, task component.Task, by []string, aggregates []aggregate) *totals {
	t := &totals{store: s, by: by, aggregates: aggregates, room: task.MaxTupleSize - resultSlack, values: make([]total, len(aggregates))}
	t.body.totals, t.moved.totals = make([]total, len(aggregates)), make([]total, len(aggregates))
	for _, a := range aggregates {
		t.collects, t.room = t.collects || a.function == collect, t.room-len(a.name)-totalSlack
	}
	return t
}

func (t *totals) read(_ int, input []byte) error {
	t.tuple = input
	for i, a := range t.aggregates {
		if err := a.read(&t.values[i], input); err != nil {
			return err
		}
	}
	// Each level takes a byte at least.
	if t.collects && len(input) >= tuple.MaxDepth-2 {
		if t.scratch = append(tuple.AppendArrayHeader(t.scratch[:0], 1), input...); tuple.CheckValue(t.scratch) != nil {
			return refuse("it is nested too deep to be collected: the limit is %d levels", tuple.MaxDepth-2)
		}
	}
	return nil
}

func (t *totals) add(p *pane) error {
	// A count alone needs no more than the pane has.
	if p.taken[left]++; len(p.body) > 0 && len(t.aggregates) == 1 && t.aggregates[0].field == "" && !t.collects {
		return nil
	}
	if err := t.decode(&t.body, p); err != nil {
		return err
	}
	if t.collects {
		t.body.collectedSize += int64(len(t.tuple))
		if err := t.store.keep(p, left, t.tuple); err != nil {
			return err
		}
	}
	return t.combine(p, t.values)
}

func (t *totals) merge(into, from *pane) error {
	if err := t.decode(&t.body, into); err != nil {
		return err
	}
	if err := t.decode(&t.moved, from); err != nil {
		return err
	}
	into.taken[left] += from.taken[left]
	t.body.collectedSize += t.moved.collectedSize
	for index := range from.kept[left] {
		moving, err := t.store.kept(from, left, index)
		if err == nil {
			err = t.store.keep(into, left, moving)
		}
		if err == nil {
			err = t.store.Delete(t.store.tupleKey(from, left, index))
		}
		if err != nil {
			return err
		}
	}
	return t.combine(into, t.moved.totals)
}

// combine adds to the decoded body, and makes that the pane's.
func (t *totals) combine(p *pane, more []total) error {
	b := &t.body
	if size := b.collectedSize + int64(len(b.key)); t.collects && (size > int64(t.room) || p.kept[left] > maxCollected) {
		return refuse("its window would collect %d tuples of %d bytes, and the limits are %d and %d; make the windows shorter, or use other aggregates",
			p.kept[left], size, maxCollected, t.room)
	}
	p.body = binary.AppendVarint(appendSized(binary.AppendVarint(p.body[:0], b.keyFields), b.key), b.collectedSize)
	for i, a := range t.aggregates {
		if a.field != "" {
			if err := a.combine(&b.totals[i], &more[i]); err != nil {
				return err
			}
			p.body = b.totals[i].encode(appendSized(p.body, a.text))
		}
	}
	return nil
}

func (t *totals) decode(b *body, p *pane) error {
	clear(b.totals)
	if len(p.body) == 0 {
		key, _, _, _ := parseID(p.id)
		b.keyFields, b.key, b.collectedSize = 0, b.key[:0], 0
		for value := range tuple.Items(key[groupSize:]) {
			b.key = append(tuple.AppendString(b.key, t.by[b.keyFields]), value...)
			b.keyFields++
		}
		return nil
	}
	r := reader{rest: p.body}
	b.keyFields, b.key, b.collectedSize = r.number(), append(b.key[:0], r.bytes()...), r.number()
	var stored total
	for len(r.rest) > 0 {
		text := r.bytes()
		stored.decode(&r)
		for i, a := range t.aggregates {
			if a.text == string(text) {
				b.totals[i].set(&stored)
			}
		}
	}
	return r.err
}

// more gives a firing one result.
func (*totals) more(_ *pane, f *firing) bool { return f.progress[left] == 0 }

func (t *totals) next(dst []byte, p *pane, f *firing) ([]byte, error) {
	f.progress[left]++
	b := &t.body
	err := t.decode(b, p)
	dst = append(appendBounds(tuple.AppendMapHeader(dst, 2+int(b.keyFields)+len(t.aggregates)), p), b.key...)
	for i, a := range t.aggregates {
		switch dst = tuple.AppendString(dst, a.name); {
		case a.field != "":
			dst = a.appendResult(dst, &b.totals[i])
		case a.function == count:
			dst = tuple.AppendInt(dst, p.taken[left])
		default:
			dst = tuple.AppendArrayHeader(dst, int(p.kept[left]))
			for index := int64(0); index < p.kept[left] && err == nil; index++ {
				var collected []byte
				collected, err = t.store.kept(p, left, index)
				dst = append(dst, collected...)
			}
		}
	}
	return dst, err
}
