package engine

import (
	"testing"
	"unsafe"
)

func TestWarmingReachesEachCacheLineOfAMessage(t *testing.T) {
	const line = 64
	var m message
	if size := unsafe.Sizeof(m); size != 4*line {
		t.Errorf("a message has %d bytes; change its padding, and what is warmed", size)
	}
	for want, offset := range []uintptr{unsafe.Offsetof(m.bytes), unsafe.Offsetof(m.id), unsafe.Offsetof(m.edges), unsafe.Offsetof(m.badInput)} {
		if got := int(offset / line); got != want {
			t.Errorf("the field that warms line %d is in line %d", want, got)
		}
	}
}
