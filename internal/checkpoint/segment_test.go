package checkpoint

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
)

// The index is one block, which is held in memory and has a limit.
func TestLongKeysLeaveTheIndexSmallAndAreFound(t *testing.T) {
	const keys, keySize = 4000, 1 << 10
	key := func(n int) []byte { return fmt.Appendf(nil, "%04d%s", n, strings.Repeat("x", keySize-4)) }
	var segment bytes.Buffer
	w := NewWriter(&segment)
	for n := range keys {
		check(w.Add(key(n), nil))
	}
	check(w.Close())
	size := int64(segment.Len())
	if index := size - int64(little.Uint64(segment.Bytes()[size-footerSize:])); index > size/1000+2*keySize {
		t.Errorf("a segment of %d bytes has an index of %d", size, index)
	}
	for n := 0; n < keys; n += 333 {
		file := bytes.NewReader(segment.Bytes())
		c := cursor{reader: must(newReader(file)), keys: span{from: key(n)}}
		check(c.skipTo(file, size, key(n)))
		if !must(c.advance()) || !bytes.Equal(c.key, key(n)) {
			t.Errorf("looked for key %d, and found %.4s", n, c.key)
		}
	}
}
