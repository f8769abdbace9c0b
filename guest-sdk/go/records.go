package shamal

import "github.com/shamal-stream/shamal/guest-sdk/go/internal/abi"

const (
	flushSize = 64 << 10
	// maxReason keeps an error's text from outgrowing the tuple that it is about.
	maxReason = 4 << 10
)

// records buffers what a call hands to the host.
type records struct {
	host abi.Host
	// buf holds whole records only, so a panic never leaves half of one.
	buf []byte
	// kept is how much of buf stays if a basic bolt's current tuple fails.
	kept int
	// The ids in [ackFrom, ackTo) are acked and not yet written. An ack may follow
	// later emits, so one record can serve a whole batch.
	ackFrom, ackTo uint64
	// wrote is the id of the last tuple that wrote to state.
	wrote uint64
}

// begin returns the buffer with a record's header added. Append the body, then call end.
func (r *records) begin(op, flag byte, stream uint16) []byte {
	return append(r.buf, op, flag, byte(stream), byte(stream>>8), 0, 0, 0, 0)
}

func (r *records) end(b []byte) {
	start := len(r.buf)
	abi.PutUint32(b[start+4:], uint32(len(b)-start-abi.RecordHeader))
	r.buf = b
	if len(b) >= flushSize {
		r.flush()
	}
}

func (r *records) flush() {
	r.writeAcks()
	if len(r.buf) > 0 {
		r.host.Output(r.buf)
		r.buf, r.kept = r.buf[:0], 0
	}
}

// ack settles a tuple of the current batch.
func (r *records) ack(id uint64) {
	if id != r.ackTo {
		r.startAcks(id)
	}
	r.ackTo++
}

func (r *records) startAcks(id uint64) {
	r.writeAcks()
	r.ackFrom, r.ackTo = id, id
}

func (r *records) writeAcks() {
	from, count := r.ackFrom, r.ackTo-r.ackFrom
	r.ackFrom = r.ackTo
	if count > 0 {
		r.end(abi.AppendUint32(abi.AppendUint64(r.begin(abi.OpAck, 0, 0), from), uint32(count)))
	}
}

func (r *records) fail(id uint64, err error) {
	cause, reason := explain(err)
	r.writeAcks()
	r.end(append(abi.AppendUint64(r.begin(abi.OpFail, cause, 0), id), reason...))
	if id == r.wrote {
		r.flush() // The host can undo the writes only until the next tuple uses state.
	}
}

// extend flushes, because a timeout restarts only when the host hears of it.
func (r *records) extend(id uint64) {
	r.writeAcks()
	r.end(abi.AppendUint64(r.begin(abi.OpExtend, 0, 0), id))
	r.flush()
}
