package transport

import (
	"net"
	"sync"
)

const chunkSize = 64 << 10

var chunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// queue holds encoded frames that wait to be written. With pooled chunks in
// place of one slice, growth copies nothing and a burst's memory is given back.
type queue struct {
	chunks net.Buffers
}

func (q *queue) push(h header, parts ...[]byte) {
	var encoded [headerSize]byte
	q.write(h.appendTo(encoded[:0]))
	for _, part := range parts {
		q.write(part)
	}
}

func (q *queue) write(b []byte) {
	for len(b) > 0 {
		if n := len(q.chunks); n == 0 || len(q.chunks[n-1]) == chunkSize {
			q.chunks = append(q.chunks, chunks.Get().(*[chunkSize]byte)[:0])
		}
		last := &q.chunks[len(q.chunks)-1]
		n := min(len(b), chunkSize-len(*last))
		*last, b = append(*last, b[:n]...), b[n:]
	}
}

func (q *queue) reset() {
	for _, chunk := range q.chunks {
		chunks.Put((*[chunkSize]byte)(chunk[:chunkSize]))
	}
	clear(q.chunks)
	q.chunks = q.chunks[:0]
}
