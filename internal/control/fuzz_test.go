package control

import (
	"bytes"
	"testing"
)

// What is read from a worker's pipe is what would be written for it.
func FuzzFrames(f *testing.F) {
	f.Add([]byte(positionFrame + positionFrame))
	f.Fuzz(func(t *testing.T, stream []byte) {
		var again bytes.Buffer
		for reader, writer := NewReader(bytes.NewReader(stream)), NewWriter(&again); ; {
			kind, payload, err := reader.Next()
			if err != nil {
				break
			}
			if p, err := ParsePosition(payload); err == nil && !bytes.Equal(AppendPosition(nil, p), payload) {
				t.Fatalf("%q was read as %+v", payload, p)
			}
			if err := writer.Send(kind, payload); err != nil {
				t.Fatal(err)
			}
		}
		if !bytes.HasPrefix(stream, again.Bytes()) {
			t.Fatalf("%q was read as %q", stream, &again)
		}
	})
}
