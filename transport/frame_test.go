package transport

import (
	"bytes"
	"errors"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// Whatever the reader accepts must encode to the very bytes it came from, and
// it must report a clean end only between frames.
func FuzzFrameReader(f *testing.F) {
	valid := slices.Concat(frame(frameData, 3, "tuple"), frame(frameControl, 0, ""),
		header{frameGrant, 1, 1 << 30}.appendTo(nil), frame(frameHeartbeat, 0, ""))
	for end := range len(valid) + 1 {
		f.Add(valid[:end], uint32(0))
	}
	f.Add(frame(0, 0, ""), uint32(0))
	f.Add(frame(frameData, 4, ""), uint32(0))
	for _, size := range []int{readBufferSize, readBufferSize + 1, 3 * readBufferSize, maxPayload, maxPayload + 1} {
		f.Add(header{frameData, 0, size}.appendTo(nil), uint32(3*readBufferSize))
	}
	f.Fuzz(func(t *testing.T, start []byte, padding uint32) {
		stream := slices.Concat(start, bytes.Repeat([]byte("padding"), int(padding%(1<<20)+6)/7))
		frames := newFrameReader(iotest.HalfReader(bytes.NewReader(stream)), 4)
		var again queue
		defer again.reset()
		var err error
		for err == nil {
			var h header
			var payload []byte
			if h, err = frames.header(); err == nil && h.kind != frameGrant {
				payload, err = frames.payload(h.size)
			}
			if err == nil {
				again.push(h, payload)
			}
		}
		accepted := bytes.Join(again.chunks, nil)
		if !bytes.HasPrefix(stream, accepted) || errors.Is(err, io.EOF) != (len(accepted) == len(stream)) {
			t.Fatalf("accepted %.100x of %.100x, then %v", accepted, stream, err)
		}
	})
}

func TestFrameLayoutIsThatOfVersion2(t *testing.T) {
	got := slices.Concat(frame(frameData, 258, "hi"), frame(frameControl, 0, ""), frame(frameGrant, 0, ""), frame(frameHeartbeat, 0, ""))
	want := "\x00\x00\x00\x02\x01\x00\x00\x01\x02hi" + "\x00\x00\x00\x00\x02\x00\x00\x00\x00" +
		"\x00\x00\x00\x00\x03\x00\x00\x00\x00" + "\x00\x00\x00\x00\x04\x00\x00\x00\x00"
	if string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestClaimedSizeCostsNoMemoryUntilBytesArrive(t *testing.T) {
	frames := newFrameReader(strings.NewReader("only this"), 1)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := frames.payload(maxPayload)
	runtime.ReadMemStats(&after)
	if spent := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, io.ErrUnexpectedEOF) || spent > 1<<20 {
		t.Errorf("got %v after allocating %d bytes", err, spent)
	}
}

func TestReaderLetsGoOfALargeBuffer(t *testing.T) {
	const size = 4 * maxKeptBuffer
	frames := newFrameReader(bytes.NewReader(make([]byte, size)), 1)
	payload, err := frames.payload(size)
	must(t, err)
	if len(payload) != size || cap(frames.large) > maxKeptBuffer {
		t.Errorf("read %d bytes and kept %d", len(payload), cap(frames.large))
	}
}
