package acker

import "math/bits"

type state uint8

const (
	vacant state = iota
	// awaitingInit has had acks only: early ones, or strays from a tree that has ended.
	awaitingInit
	failedEarly
	open
)

type entry[M any] struct {
	root, xor uint64
	message   M
	renewed   uint32
	state     state
}

// table is a hash table with linear probing, at most half full. Unlike a Go
// map it updates and removes an entry with one lookup, and it shrinks.
type table[M any] struct {
	slots []entry[M]
	used  int
	shift uint8
}

const minSlots = 64

// home spreads the consecutive ids of a spout by Fibonacci hashing, a few at a time. Those
// take every other slot of a stretch, which the processor fetches ahead, and leave room for others.
func (t *table[M]) home(root uint64) int {
	const together = 16
	stretch := root / together * 0x9e3779b97f4a7c15 >> (t.shift & 63)
	return int(stretch+root%together*2) & (len(t.slots) - 1)
}

// probe returns the slot that holds root, or the vacant one where it belongs.
func (t *table[M]) probe(root uint64) int {
	at := t.home(root)
	for t.slots[at].state != vacant && t.slots[at].root != root {
		at = (at + 1) & (len(t.slots) - 1)
	}
	return at
}

func (t *table[M]) lookup(root uint64) *entry[M] {
	if t.used == 0 {
		return nil
	}
	return &t.slots[t.probe(root)]
}

// find returns root's slot, making an entry if there is none.
func (t *table[M]) find(root uint64, now uint32) int {
	if 2*t.used >= len(t.slots) {
		t.resize(max(minSlots, 2*len(t.slots)))
	}
	at := t.probe(root)
	if slot := &t.slots[at]; slot.state == vacant {
		slot.root, slot.state, slot.renewed = root, awaitingInit, now
		t.used++
	}
	return at
}

// remove shifts later entries back over the hole, so that no tombstones gather.
func (t *table[M]) remove(hole int) M {
	message := t.slots[hole].message
	mask := len(t.slots) - 1
	for at := (hole + 1) & mask; t.slots[at].state != vacant; at = (at + 1) & mask {
		if (at-t.home(t.slots[at].root))&mask >= (at-hole)&mask {
			t.slots[hole] = t.slots[at]
			hole = at
		}
	}
	t.slots[hole] = entry[M]{}
	t.used--
	return message
}

// removeIf calls drop once for each entry.
func (t *table[M]) removeIf(drop func(*entry[M]) bool) {
	before := t.used
	for at := range t.slots {
		if slot := &t.slots[at]; slot.state != vacant && drop(slot) {
			*slot = entry[M]{}
			t.used--
		}
	}
	// Rebuilding mends the probe chains that the holes have cut, and gives back what a burst took.
	if size := max(minSlots, 4<<bits.Len(uint(t.used))); t.used != before || len(t.slots) > 4*size {
		t.resize(size)
	}
}

func (t *table[M]) resize(size int) {
	old := t.slots
	t.slots = make([]entry[M], size)
	t.shift = uint8(64 - bits.TrailingZeros(uint(size)))
	for i := range old {
		if old[i].state != vacant {
			t.slots[t.probe(old[i].root)] = old[i]
		}
	}
}
