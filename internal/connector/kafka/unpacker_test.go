package kafka

import (
	"bytes"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"pgregory.net/rapid"
)

func TestUnpackedBatchesShareNoMemoryAndHoldLittleMoreThanTheirSize(t *testing.T) {
	var compressors []kgo.Compressor
	for _, name := range []string{"gzip", "snappy", "lz4", "zstd"} {
		compressor, err := kgo.DefaultCompressor(codecs[name])
		if err != nil {
			t.Fatal(err)
		}
		compressors = append(compressors, compressor)
	}
	u, err := newUnpacker(1 << 20)
	if err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		var held, want [][]byte
		for i, size := range rapid.SliceOfN(rapid.IntRange(1, 50_000), 1, 8).Draw(t, "sizes") {
			batch := bytes.Repeat([]byte{byte(i + 1)}, size)
			got, err := u.unpack(compressors[rapid.IntRange(0, 3).Draw(t, "codec")].Compress(new(bytes.Buffer), batch))
			if err != nil || cap(got) > size+size/4 {
				t.Fatalf("%d bytes were unpacked into %d: %v", size, cap(got), err)
			}
			if rapid.Bool().Draw(t, "recycled") {
				u.PutDecompressBytes(got)
			} else {
				held, want = append(held, got), append(want, batch)
			}
		}
		for i := range held {
			if !bytes.Equal(held[i], want[i]) {
				t.Fatalf("held batch %d has changed", i)
			}
		}
	})
}
