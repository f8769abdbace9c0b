package control

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"testing"
)

type countingWriter struct {
	bytes.Buffer
	writes int
}

func (w *countingWriter) Write(p []byte) (int, error) {
	w.writes++
	return w.Buffer.Write(p)
}

var position = Position{Component: "lines", Task: 3, Data: []byte("cursor")}

const positionFrame = "\x01\x11\x13\x00\x00\x00" + "\x03\x00\x00\x00\x05\x00\x00\x00linescursor"

func TestPositionIsOneWriteOfAFixedForm(t *testing.T) {
	var pipe countingWriter
	if err := NewWriter(&pipe).SendPosition(position); err != nil || pipe.writes != 1 || pipe.String() != positionFrame {
		t.Fatalf("%d writes of %q: %v", pipe.writes, pipe.String(), err)
	}
	payload, err := NewReader(&pipe).Expect(KindPosition)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := ParsePosition(payload); err != nil || !reflect.DeepEqual(got, position) {
		t.Errorf("got %+v, %v", got, err)
	}
	writer := NewWriter(io.Discard)
	if allocations := testing.AllocsPerRun(10, func() { _ = writer.SendPosition(position) }); allocations != 0 {
		t.Errorf("a save makes %v allocations", allocations)
	}
}

func TestMessageCutShortByADeathIsTheEnd(t *testing.T) {
	for cut := range len(positionFrame) {
		reader := NewReader(bytes.NewBufferString(positionFrame + positionFrame[:cut]))
		if _, _, err := reader.Next(); err != nil {
			t.Fatal(err)
		}
		if _, payload, err := reader.Next(); !errors.Is(err, io.EOF) {
			t.Errorf("cut at %d: got %q, %v", cut, payload, err)
		}
	}
}

func TestForeignBytesAreRefused(t *testing.T) {
	for name, frame := range map[string]string{
		"another version": "\x02\x11\x00\x00\x00\x00",
		"another kind":    "\x01\x10\x00\x00\x00\x00",
		"a huge size":     "\x01\x11\xff\xff\xff\xff",
		"a short name":    "\x01\x11\x08\x00\x00\x00\x00\x00\x00\x00\x09\x00\x00\x00",
	} {
		payload, err := NewReader(bytes.NewBufferString(frame)).Expect(KindPosition)
		if err == nil {
			_, err = ParsePosition(payload)
		}
		if !errors.Is(err, ErrProtocol) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
