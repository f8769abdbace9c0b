package window

import (
	"encoding/binary"
	"slices"
)

// bySession is windows that end after a silence. An id has the time of the tuple that
// began the session, called its seed, and the gap.
//
// A tuple finds its session in a page, which lists those that overlap a stretch of time.
// So its cost does not grow with the sessions that its key has open.
type bySession struct{ gap int64 }

const gapsPerPage = 16

// listing is a session in a page. Its bounds are up to date as far as they lie within that page.
type listing struct{ seed, start, end int64 }

func (s bySession) place(b *bolt, at, closed int64) (placement, error) {
	// Any session that ends after the tuple could be its own, so none of those may have closed.
	if at < closed {
		return placement{}, nil
	}
	seeds, err := b.store.sessionsWithin(b.key, s.gap, at, at+s.gap)
	if err != nil {
		return placement{}, err
	}
	p, other := &b.pane, &b.other
	if err = b.open(p, sessionLetter, append(seeds, at)[0], s.gap); err == nil && len(seeds) > 1 {
		// Sessions are at least a gap long, so a tuple joins at most two. The smaller one moves.
		if err = b.open(other, sessionLetter, seeds[1], s.gap); other.taken[left] > p.taken[left] {
			p, other = other, p
		}
		if err == nil {
			err = b.absorb(p, other)
		}
	}
	if err == nil && (at < p.start || at+s.gap > p.end || len(seeds) > 1) {
		p.start, p.end = min(p.start, at), max(p.end, at+s.gap)
		err = b.store.list(p, at, at+s.gap)
	}
	if err == nil {
		err = b.add(p)
	}
	return placement{windows: 1}, err
}

func (b *bolt) absorb(p, other *pane) error {
	p.start, p.end = min(p.start, other.start), max(p.end, other.end)
	err := b.contents.merge(p, other)
	if err == nil {
		err = b.store.unlist(other, other.start, other.end)
	}
	if err == nil {
		err = b.store.list(p, other.start, other.end)
	}
	if err == nil {
		err = b.store.remove(other)
	}
	return err
}

// eachPage reads the pages that overlap [from, to). If visit returns a list that is not nil, that is saved.
func (s *store) eachPage(key []byte, gap, from, to int64, visit func(page []listing) []listing) error {
	var page [gapsPerPage + 2]listing
	var id []byte
	for start := floorTo(from, gap*gapsPerPage); start < to; start += gap * gapsPerPage {
		id = appendID(id[:0], key, sessionLetter, start, gap)
		value, err := s.read(s.keyOf(pageRecord, id))
		listed, r := page[:0], reader{value, err}
		for len(r.rest) > 0 {
			listed = append(listed, listing{r.number(), r.number(), r.number()})
		}
		if r.err != nil {
			return r.err
		}
		if listed = visit(listed); listed != nil {
			if err := s.savePage(id, listed); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *store) savePage(id []byte, page []listing) error {
	if len(page) == 0 {
		return s.Delete(s.keyOf(pageRecord, id))
	}
	value := s.newValue()
	for _, l := range page {
		value = binary.AppendVarint(binary.AppendVarint(binary.AppendVarint(value, l.seed), l.start), l.end)
	}
	return s.write(s.keyOf(pageRecord, id), value)
}

func (s *store) sessionsWithin(key []byte, gap, from, to int64) (seeds []int64, err error) {
	err = s.eachPage(key, gap, from, to, func(page []listing) []listing {
		for _, l := range page {
			if l.start < to && from < l.end && !slices.Contains(seeds, l.seed) {
				seeds = append(seeds, l.seed)
			}
		}
		return nil
	})
	return seeds, err
}

func without(page []listing, seed int64) []listing {
	return slices.DeleteFunc(page, func(l listing) bool { return l.seed == seed })
}

// list puts a session's bounds into the pages of the part of it that is new.
func (s *store) list(p *pane, from, to int64) error {
	key, _, seed, gap := parseID(p.id)
	return s.eachPage(key, gap, from, to, func(page []listing) []listing {
		return append(without(page, seed), listing{seed, p.start, p.end})
	})
}

func (s *store) unlist(p *pane, from, to int64) error {
	key, _, seed, gap := parseID(p.id)
	return s.eachPage(key, gap, from, to, func(page []listing) []listing { return without(page, seed) })
}

// unlistAll takes a step for each page, since a session may go on for years.
func (s *store) unlistAll(p *pane) error {
	_, _, _, gap := parseID(p.id)
	for at := floorTo(p.start, gap*gapsPerPage); at < p.end; at += gap * gapsPerPage {
		if err := s.Begin(0); err != nil {
			return err
		}
		if err := s.unlist(p, at, at+1); err != nil {
			return err
		}
	}
	return nil
}
