package state

import (
	"bytes"
	"hash/maphash"
	"math/bits"
)

// entry is a key and its value. A small one is a single line of the processor's cache.
type entry struct {
	// data has the key and then the value, which is empty for a key that is absent.
	data    []byte
	expires int64
	keySize uint16
	// changed and unwritten say which of the table's lists have it, and written that Pebble has some value.
	changed, unwritten, written bool
	// deleted says that a write left it empty.
	deleted bool
	small   [26]byte
}

func newEntry(key, value []byte) *entry {
	e := &entry{keySize: uint16(len(key))}
	if e.data = e.small[:0]; len(key)+len(value) > len(e.small) {
		e.data = make([]byte, 0, len(key)+len(value))
	}
	e.data = append(append(e.data, key...), value...)
	return e
}

func (e *entry) key() []byte   { return e.data[:e.keySize] }
func (e *entry) value() []byte { return e.data[e.keySize:] }

// cache finds entries by linear probing. A Go map would keep each key apart from
// its entry, which costs another miss of the processor's cache for each tuple.
type cache struct {
	// seed is random, so that no input can choose keys that collide.
	seed  maphash.Seed
	slots []slot
	used  int
}

type slot struct {
	hash  uint64
	entry *entry
}

const minSlots = 64

func newCache() cache { return cache{seed: maphash.MakeSeed(), slots: make([]slot, minSlots)} }

// get returns nil for a key that it lacks.
func (c *cache) get(key []byte) *entry {
	hash, mask := maphash.Bytes(c.seed, key), uint64(len(c.slots)-1)
	for at := hash; ; at++ {
		if s := c.slots[at&mask]; s.entry == nil || s.hash == hash && bytes.Equal(s.entry.key(), key) {
			return s.entry
		}
	}
}

// add takes an entry whose key it lacks.
func (c *cache) add(e *entry) {
	if c.used++; 4*c.used > 3*len(c.slots) {
		old := c.slots
		c.slots = make([]slot, 2*len(old))
		for _, s := range old {
			if s.entry != nil {
				c.place(s)
			}
		}
	}
	c.place(slot{maphash.Bytes(c.seed, e.key()), e})
}

func (c *cache) place(s slot) {
	at, mask := s.hash, uint64(len(c.slots)-1)
	for c.slots[at&mask].entry != nil {
		at++
	}
	c.slots[at&mask] = s
}

// dropDeleted takes how many there are, and returns about the memory that it frees.
func (c *cache) dropDeleted(count int) (size int) {
	old := c.slots
	// It shrinks after a burst, but keeps room for the keys that will come and go before the next time.
	c.slots = make([]slot, min(len(old), 4<<bits.Len(uint(c.used-count+fewDeleted))))
	for _, s := range old {
		if s.entry != nil && s.entry.deleted {
			c.used, size = c.used-1, size+cap(s.entry.data)+entryOverhead
		} else if s.entry != nil {
			c.place(s)
		}
	}
	return size
}

func (c *cache) clear() {
	clear(c.slots)
	c.used = 0
}
