package checkpoint

import (
	"bytes"
	"container/heap"
	"context"
	"fmt"
	"io"
)

// span is the keys from one up to but not including another. The zero value is all keys.
type span struct{ from, to []byte }

// indexedSize is the least segment that is cheaper to seek in than to read through.
const indexedSize = 4 * blockSize

// cursor is a segment's reader, within a span.
type cursor struct {
	*reader
	keys span
	name string
	// age is higher for a newer segment.
	age int
}

func (c *cursor) advance() (bool, error) {
	for {
		more, err := c.next()
		switch {
		case err != nil:
			return false, segmentFault(c.name, err)
		case !more || c.keys.to != nil && bytes.Compare(c.key, c.keys.to) >= 0:
			return false, nil
		case c.keys.from == nil || bytes.Compare(c.key, c.keys.from) >= 0:
			c.keys.from = nil
			return true, nil
		}
	}
}

func segmentFault(name string, err error) error {
	return fmt.Errorf("the checkpoint %s: %w", name, err)
}

// cursors is a heap: the least key first, and of equal keys the newest.
type cursors []*cursor

func (h cursors) Len() int      { return len(h) }
func (h cursors) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *cursors) Push(c any)   { *h = append(*h, c.(*cursor)) }

func (h cursors) Less(i, j int) bool {
	if order := bytes.Compare(h[i].key, h[j].key); order != 0 {
		return order < 0
	}
	return h[i].age > h[j].age
}

func (h *cursors) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}

// merge visits the newest record of each key in a span, deletions included. The segments are oldest first.
func merge(ctx context.Context, source Source, segments []Segment, keys span, visit Visit) error {
	var open cursors
	for age, segment := range segments {
		file, err := source.Get(ctx, segment.Name)
		if err != nil {
			return segmentFault(segment.Name, err)
		}
		defer file.Close()
		r, err := newReader(file)
		if seeker, ok := file.(io.Seeker); ok && err == nil && keys.from != nil && segment.Size >= indexedSize {
			err = r.skipTo(seeker, segment.Size, keys.from)
		}
		if err != nil {
			return segmentFault(segment.Name, err)
		}
		c := &cursor{r, keys, segment.Name, age}
		if more, err := c.advance(); err != nil {
			return err
		} else if more {
			heap.Push(&open, c)
		}
	}
	return open.drain(ctx, visit)
}

func (h *cursors) drain(ctx context.Context, visit Visit) error {
	var last []byte
	for count := 0; len(*h) > 0; count++ {
		c := (*h)[0]
		if count%4096 == 0 && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if count == 0 || !bytes.Equal(c.key, last) {
			last = append(last[:0], c.key...)
			if err := visit(c.key, c.value); err != nil {
				return err
			}
		}
		switch more, err := c.advance(); {
		case err != nil:
			return err
		case more:
			heap.Fix(h, 0)
		default:
			heap.Pop(h)
		}
	}
	return nil
}
