package kafka

import (
	"errors"
	"sync/atomic"
	"unsafe"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// pollAllowance is how much may be unpacked between two polls, and one batch more.
	pollAllowance = 16 << 20
	recordSize    = int64(unsafe.Sizeof(kgo.Record{}))
)

var errAllowanceSpent = errors.New("enough has been unpacked for now")

// allowance bounds the memory of fetches, whose own limit is on compressed bytes.
// The client fetches a batch that was not unpacked again.
type allowance struct {
	unpacker     *unpacker
	largestBatch int
	spent        atomic.Int64
}

func newAllowance(workerMemory int64) (a *allowance, err error) {
	a = &allowance{largestBatch: int(min(max(workerMemory/8, 1<<20), 1<<30))}
	a.unpacker, err = newUnpacker(a.largestBatch)
	return a, err
}

func (a *allowance) Decompress(packed []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if a.spent.Load() >= pollAllowance {
		return nil, errAllowanceSpent
	}
	return a.unpacker.unpack(packed, codec)
}

// OnFetchBatchRead is a hook of the client's.
func (a *allowance) OnFetchBatchRead(_ kgo.BrokerMetadata, _ string, _ int32, batch kgo.FetchBatchMetrics) {
	a.spent.Add(int64(batch.UncompressedBytes) + int64(batch.NumRecords)*recordSize)
}

func (a *allowance) renew() { a.spent.Store(0) }
