package control

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"runtime"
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

func TestMemoryFollowsTheBytesThatComeAndNotTheSizeThatIsClaimed(t *testing.T) {
	sent := bytes.Repeat([]byte("0123456789"), 100_000)
	frame := func(size int) io.Reader {
		return bytes.NewReader(append(binary.LittleEndian.AppendUint32([]byte{version, byte(KindCall)}, uint32(size)), sent...))
	}
	if _, payload, err := NewReader(frame(len(sent))).Next(); err != nil || !bytes.Equal(payload, sent) {
		t.Errorf("a whole message gave %d bytes and %v", len(payload), err)
	}
	var before, after runtime.MemStats
	cutShort := NewReader(frame(maxPayload))
	runtime.ReadMemStats(&before)
	_, _, err := cutShort.Next()
	runtime.ReadMemStats(&after)
	if took := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, io.EOF) || took > 16*uint64(len(sent)) {
		t.Errorf("one that was cut short took %d bytes, and gave %v", took, err)
	}
}
