package engine

import (
	"encoding/hex"
	"strings"
	"testing"

	"github.com/shamal-stream/shamal/internal/component"
)

// Machines of two releases may share a topology, so these bytes change only with the transport's version.

func unhex(text string) []byte {
	bytes, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		panic(err)
	}
	return bytes
}

func TestDataFrameOfVersion2(t *testing.T) {
	frame := unhex("03000000 02000000 01000000  04000000 00000000 08000000 01000000  0500000000000000 0900000000000000  81a16e01 81a16e02")
	b := newBatch(0, 0)
	if err := b.decode(frame, 1); err != nil {
		t.Fatal(err)
	}
	equal(t, "input, tuples and edges", []any{b.input, b.ends, b.edgeEnds, b.edges[0] == edge{5, 9}}, []any{3, []uint32{4, 8}, []uint32{0, 1}, true})
	equal(t, "written again", append(b.appendHead(nil), b.data...), frame)
}

type recordedLinks struct {
	Links
	frames []string
}

func (l *recordedLinks) Control(_ int, payload []byte) {
	l.frames = append(l.frames, hex.EncodeToString(payload))
}

func TestControlFramesOfVersion2(t *testing.T) {
	r := newRig(t)
	r.Workers = 3
	r.spout("numbers", nil)
	r.bolt("sink", nil, from("numbers"))
	w, err := New(Config{Topology: &r.Topology, Components: r.definitions, Positions: livePositions{t.Context(), &r.stores}})
	if err != nil {
		t.Fatal(err)
	}
	recorded := new(recordedLinks)
	links := Links(recorded)
	w.peers.Store(&links)
	spout, bolt := w.plan.nodes[0], w.plan.nodes[1]
	w.sendReport(1, &report{
		failures: []rootFailure{{5, failure{component.Reject, true, bolt, 0, "no"}}}, acks: []edge{{5, 9}}, renewals: []uint64{5},
	}, nil)
	w.markers.sendDrain(spout)
	w.markers.sendEnd(spout, 1)
	w.Down(1)
	w.readiness.set(0, true)
	w.readiness.tell(1)
	var want []string
	for _, frame := range []string{
		"01 0500000000000000 0100 01 01 0200 0000 6e6f", "02 0500000000000000 0900000000000000", "03 0500000000000000", "04 0000", "05 0000 01", "06", "07",
	} {
		want = append(want, hex.EncodeToString(unhex(frame)))
	}
	equal(t, "frames", recorded.frames, want)
}
