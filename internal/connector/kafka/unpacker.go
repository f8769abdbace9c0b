package kafka

import (
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
)

// unpacker has the memory that fetched batches are unpacked into. The client gives
// a batch's back once each of its records is recycled; one that is dropped is left to the collector.
type unpacker struct {
	decompressor kgo.Decompressor
	// expected is the size of the largest batch of late, since most codecs do not tell it beforehand.
	expected atomic.Int32
	bytes    slabs[byte]
	records  slabs[kgo.Record]
}

var (
	_ kgo.PoolRecords         = (*unpacker)(nil)
	_ kgo.PoolDecompressBytes = (*unpacker)(nil)
)

func newUnpacker(largestBatch int) (*unpacker, error) {
	u := new(unpacker)
	// Only a client makes a decompressor with a limit. This one never dials.
	client, err := kgo.NewClient(kgo.MaxDecompressBatchBytes(largestBatch), kgo.WithPools(u), kgo.DisableClientMetrics())
	if err != nil {
		return nil, err
	}
	defer client.Close()
	u.decompressor = client.OptValue(kgo.WithDecompressor).(kgo.Decompressor)
	return u, nil
}

// unpack moves a batch that is much smaller than expected, or it would hold memory that the allowance does not count.
func (u *unpacker) unpack(packed []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	unpacked, err := u.decompressor.Decompress(packed, codec)
	if err != nil {
		return nil, err
	}
	size, expected := len(unpacked), int(u.expected.Load())
	u.expected.Store(int32(min(max(size, expected-expected/64), largestSlab)))
	if cap(unpacked) <= size+size/4 {
		return unpacked, nil
	}
	defer u.bytes.put(unpacked)
	return append(u.bytes.get(size), unpacked...), nil
}

func (u *unpacker) GetDecompressBytes([]byte, kgo.CompressionCodecType) []byte {
	return u.bytes.get(int(u.expected.Load()))
}

func (u *unpacker) PutDecompressBytes(slab []byte) { u.bytes.put(slab) }

func (u *unpacker) GetRecords(n int) []kgo.Record { return u.records.get(n) }

func (u *unpacker) PutRecords(slab []kgo.Record) { u.records.put(slab) }

// largestSlab is the greatest capacity that is used again.
const largestSlab = 4 << 20

// slabs keeps slices by capacity, so that a small batch never holds a large one's memory.
type slabs[T any] struct{ byCapacity sync.Map }

// capacityFor rounds up by less than an eighth, to one of a few sizes.
func capacityFor(n int) int {
	step := 1 << max(bits.Len(uint(n))-4, 0)
	return (n + step - 1) &^ (step - 1)
}

func (s *slabs[T]) get(n int) []T {
	capacity := capacityFor(n)
	if pool, ok := s.byCapacity.Load(capacity); ok {
		if slab, ok := pool.(*sync.Pool).Get().(*[]T); ok {
			return (*slab)[:0]
		}
	}
	return make([]T, 0, capacity)
}

func (s *slabs[T]) put(slab []T) {
	capacity := cap(slab)
	if capacity > largestSlab || capacity != capacityFor(capacity) {
		return
	}
	pool, ok := s.byCapacity.Load(capacity)
	if !ok {
		pool, _ = s.byCapacity.LoadOrStore(capacity, new(sync.Pool))
	}
	pool.(*sync.Pool).Put(&slab)
}
