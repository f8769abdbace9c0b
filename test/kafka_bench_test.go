//go:build toolchains

package test

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/shamal-stream/shamal/internal/connector/kafka/kafkatest"
)

var (
	kafkaRecords = flag.Int("kafka.records", 2_000_000, "how many records BenchmarkKafkaCopy copies")
	kafkaProfile = flag.String("kafka.profile", "", "a directory for the worker's profile")
)

const kafkaPartitions = 4

const kafkaCopyFile = `
name: copy
spouts:
  in: {uses: kafka, config: {brokers: %[1]q, topics: %[2]s, group: %[3]s, format: %[4]s}}
bolts:
  pass: {module: pass.wasm, build: {lang: rust, dir: %[5]q}, inputs: [{from: in}]}
  out: {uses: kafka, config: {brokers: %[1]q, topic: %[3]s, format: %[4]s}, inputs: [{from: pass}]}
`

// BenchmarkKafkaCopy copies a topic through a Rust bolt and with a bare franz-go
// loop, in turn. Each is timed from its first record to its last, by the broker's clock.
func BenchmarkKafkaCopy(b *testing.B) {
	broker, err := kafkatest.Start(kafkatest.Options{Optimised: true})
	if err != nil {
		b.Fatal(err)
	}
	defer broker.Stop()
	c := kafkaCopy{broker: broker, in: broker.Topic(b, kafkaPartitions), dir: b.TempDir()}
	c.fill(b)
	c.rate(b, c.bareLoop) // This lets the JVM compile.
	for _, format := range []string{"raw", "json"} {
		b.Run(format, func(b *testing.B) {
			var bare, ours, ratios []float64
			for b.Loop() {
				loop, run := c.rate(b, c.bareLoop), c.rate(b, c.shamalRun(format))
				bare, ours, ratios = append(bare, loop), append(ours, run), append(ratios, run/loop)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(bare), "bare-records/s")
			b.ReportMetric(median(ours), "shamal-records/s")
			b.ReportMetric(median(ratios), "shamal/bare")
		})
	}
}

type kafkaCopy struct {
	broker  *kafkatest.Broker
	in, dir string
}

// copier copies the input to a topic, which also names its group, until ctx ends.
type copier func(ctx context.Context, out string) error

// kafkaClick is about 160 bytes.
func kafkaClick(n int) []byte {
	mixed := uint64(n) * 0x9e3779b97f4a7c15
	return fmt.Appendf(nil, `{"n":%d,"user":"%016x","page":"/products/%d","at":%d,"referrer":"https://example.com/search?q=%d","agent":"Mozilla/5.0"}`,
		n, mixed, mixed%1000, 1_700_000_000_000+n, mixed%99991)
}

func (c kafkaCopy) fill(b *testing.B) {
	const step = 2000
	for from := 0; from < *kafkaRecords; from += step {
		var records []*kgo.Record
		for n := from; n < min(from+step, *kafkaRecords); n++ {
			records = append(records, &kgo.Record{Topic: c.in, Partition: int32(from / step % kafkaPartitions), Value: kafkaClick(n)})
		}
		c.broker.Produce(b, records...)
	}
}

// bareLoop has the library's defaults, which include acks from all replicas, idempotence and snappy.
func (c kafkaCopy) bareLoop(ctx context.Context, out string) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(c.broker.Address), kgo.ConsumerGroup(out), kgo.ConsumeTopics(c.in))
	if err != nil {
		return err
	}
	defer client.Close()
	for ctx.Err() == nil {
		client.PollFetches(ctx).EachRecord(func(record *kgo.Record) {
			record.Topic = out
			client.Produce(context.Background(), record, nil)
		})
	}
	return nil
}

func (c kafkaCopy) shamalRun(format string) copier {
	return func(ctx context.Context, out string) error {
		file := filepath.Join(c.dir, "topology.yaml")
		text := fmt.Appendf(nil, kafkaCopyFile, c.broker.Address, c.in, out, format, filepath.Join(repoRoot, "test", "testdata", "kafka-pass"))
		if err := os.WriteFile(file, text, 0o644); err != nil {
			return err
		}
		cmd := exec.CommandContext(ctx, shamalBinary, "run", file, "--profile="+*kafkaProfile)
		cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
		if said, err := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 0 {
			return fmt.Errorf("%w\n%s", err, said)
		}
		return nil
	}
}

// rate checks the copy, and returns its records a second.
func (c kafkaCopy) rate(b *testing.B, run copier) float64 {
	out := c.broker.Topic(b, kafkaPartitions, "message.timestamp.type=LogAppendTime")
	defer c.broker.Admin.DeleteTopic(b.Context(), out) //nolint:errcheck // It only frees the disk.
	ctx, stop := context.WithTimeout(b.Context(), 10*time.Minute)
	var copying sync.WaitGroup
	var err error
	copying.Go(func() { defer stop(); err = run(ctx, out) })
	for ctx.Err() == nil && c.size(b, out) < *kafkaRecords {
		time.Sleep(100 * time.Millisecond)
	}
	stop()
	if copying.Wait(); err != nil || c.size(b, out) != *kafkaRecords {
		b.Fatalf("%d of %d records were copied: %v", c.size(b, out), *kafkaRecords, err)
	}
	seen, left := make([]bool, *kafkaRecords), *kafkaRecords
	first, last := int64(math.MaxInt64), int64(0)
	c.broker.Read(b, out, func(record *kgo.Record) bool {
		digits, _, _ := strings.Cut(strings.TrimPrefix(string(record.Value), `{"n":`), ",")
		n, err := strconv.Atoi(digits)
		if err != nil || n >= len(seen) || seen[n] || !bytes.Equal(record.Value, kafkaClick(n)) {
			b.Fatalf("the copy has a wrong or repeated record: %s", record.Value)
		}
		first, last = min(first, record.Timestamp.UnixMilli()), max(last, record.Timestamp.UnixMilli())
		seen[n], left = true, left-1
		return left > 0
	})
	return float64(*kafkaRecords) * 1000 / float64(max(last-first, 1))
}

func (c kafkaCopy) size(b *testing.B, topic string) (size int) {
	ends, err := c.broker.Admin.ListEndOffsets(b.Context(), topic)
	if err != nil {
		b.Fatal(err)
	}
	for _, end := range ends[topic] {
		size += int(end.Offset)
	}
	return size
}
