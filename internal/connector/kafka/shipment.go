package kafka

import (
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/shamal-stream/shamal/internal/component"
)

const (
	// shipmentSize keeps what is sent together within a broker's default limit on a batch.
	shipmentSize = 768 << 10
	// framingSize is more than the format adds to a record, or to a header.
	framingSize = 24
)

// shipment is the records that are sent together. It owns their memory.
type shipment struct {
	maker   *recordMaker
	records []kgo.Record
	parcels []parcel
	size    int
}

// parcel is a record, with the tuple that waits for it.
type parcel struct {
	id     component.ID
	record *kgo.Record
}

// pack fills an empty shipment with the tuples from next on, and returns the first that it left.
func (s *shipment) pack(in *component.Input, next int, out component.Output) int {
	if most := min(in.Len()-next, shipmentSize/framingSize); len(s.records) < most {
		s.records = make([]kgo.Record, most+most/4)
	}
	now := time.Now()
	for ; next < in.Len() && len(s.parcels) < len(s.records) && s.size < shipmentSize; next++ {
		record := &s.records[len(s.parcels)]
		*record = kgo.Record{Timestamp: now}
		if err := s.maker.fill(record, in.Tuple(next)); err != nil {
			out.Fail(in.ID(next), component.Reject, err.Error())
			continue
		}
		s.parcels = append(s.parcels, parcel{in.ID(next), record})
		s.size += sizeOf(record) + framingSize*(1+len(record.Headers))
	}
	return next
}

// empty takes the records' memory back, unless a client may still be reading it.
func (s *shipment) empty(reuse bool) {
	if s.parcels, s.size = s.parcels[:0], 0; !reuse {
		s.records = nil
	}
	s.maker.reset(reuse)
}

func sizeOf(record *kgo.Record) int {
	size := len(record.Key) + len(record.Value)
	for _, header := range record.Headers {
		size += len(header.Key) + len(header.Value)
	}
	return size
}
