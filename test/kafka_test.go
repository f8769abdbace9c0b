//go:build toolchains

package test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/shamal-stream/shamal/internal/connector/kafka/kafkatest"
)

// kafkaProject has the topics IN and OUT on the broker BROKER. Its spout's group is IN too.
type kafkaProject struct {
	*project
	broker     *kafkatest.Broker
	in, out    string
	partitions int
}

func newKafkaProject(t *testing.T, partitions int, text string) *kafkaProject {
	broker := kafkatest.Shared(t)
	in, out := broker.Topic(t, partitions), broker.Topic(t, 1)
	text = strings.NewReplacer("BROKER", fmt.Sprintf("%q", broker.Address), "IN", in, "OUT", out).Replace(text)
	return &kafkaProject{newProject(t, text), broker, in, out, partitions}
}

func (p *kafkaProject) sendNumbers(first, last int) {
	var records []*kgo.Record
	for n := first; n <= last; n++ {
		records = append(records, &kgo.Record{Topic: p.in, Partition: int32(n % p.partitions), Value: fmt.Appendf(nil, `{"n":%d}`, n)})
	}
	p.broker.Produce(p, records...)
}

func (p *kafkaProject) awaitCommitted(j *job, count int) {
	p.Helper()
	j.await(fmt.Sprint(count, " records to be committed"), func() bool {
		sum := 0
		for partition := range p.partitions {
			sum += int(p.broker.Committed(p, p.in, p.in, partition))
		}
		return sum == count
	})
}

// wantCopied checks that OUT has every n from 1 to last, and returns its count of records.
func (p *kafkaProject) wantCopied(last int) int {
	p.Helper()
	ends, err := p.broker.Admin.ListEndOffsets(p.Context(), p.out)
	p.must(err)
	end, seen := ends[p.out][0].Offset, map[int]bool{}
	p.broker.Read(p, p.out, func(record *kgo.Record) bool {
		var r result
		p.must(json.Unmarshal(record.Value, &r))
		seen[r.N] = true
		return record.Offset+1 < end
	})
	for n := 1; n <= last; n++ {
		if !seen[n] {
			p.Fatalf("the topic lacks %d, and has %d distinct numbers", n, len(seen))
		}
	}
	return int(end)
}

// This is STORM-2343.
func TestOldestKafkaRecordThatFailsAtThePendingCapIsRetriedAndTheCommitMovesOn(t *testing.T) {
	t.Parallel()
	p := newKafkaProject(t, 1, `
max_pending: 4
spouts: {in: {uses: kafka, config: {brokers: BROKER, topics: IN, group: IN}}}
bolts:
  step: {module: guest.wasm, config: {do: stumble}, inputs: [{from: in}]}
  out: {uses: kafka, config: {brokers: BROKER, topic: OUT, timeout: 1m}, inputs: [{from: step}]}
`)
	p.sendNumbers(1, 50)
	p.broker.Send(t, p.in, 0, "not json")
	j := p.start()
	p.awaitCommitted(j, 51)
	j.signalGroup(syscall.SIGINT)
	if s := j.wantExit(3).Spouts["in"]; s.Acked != 50 || s.Replayed != 1 || s.DeadLettered != 1 {
		j.fatalf("the spout ends with %+v", s)
	}
	j.wantLog(p.in + "/0/50")
	if count := p.wantCopied(50); count != 50 {
		t.Errorf("the topic has %d records, want 50", count)
	}
}

func TestKafkaToKafkaLosesNothingWhenAWorkerIsKilledAndResumesWithFewerTasks(t *testing.T) {
	t.Parallel()
	p := newKafkaProject(t, 4, `
workers: 2
message_timeout: 10m
spouts: {in: {uses: kafka, parallelism: 2, config: {brokers: BROKER, topics: IN, group: IN}}}
bolts:
  gate: {module: guest.wasm, config: {do: gate, every: 3000}, mounts: {/gates: gates}, limits: {timeout: 5m}, inputs: [{from: in}]}
  out: {uses: kafka, config: {brokers: BROKER, topic: OUT, timeout: 1m}, inputs: [{from: gate}]}
`)
	p.sendNumbers(1, 4000)
	j := p.start("--data-dir", "data")
	j.awaitGate(3000)
	j.kill(0)
	j.kill(1)
	p.sendNumbers(4001, 5000)
	j.openGate(3000)
	p.awaitCommitted(j, 5000)
	j.signalGroup(syscall.SIGINT)
	j.wantExit(0)
	copied := p.wantCopied(5000)

	p.sendNumbers(5001, 5100)
	j = p.start("--data-dir", "data", "--set", "spouts.in.parallelism=1")
	p.awaitCommitted(j, 5100)
	j.signalGroup(syscall.SIGINT)
	j.wantExit(0)
	if more := p.wantCopied(5100) - copied; more != 100 {
		t.Errorf("the second run wrote %d records, want the 100 new ones", more)
	}
}

func TestWindowWaitsForTheSlowestKafkaPartition(t *testing.T) {
	t.Parallel()
	p := newKafkaProject(t, 2, `
max_pending: 16
spouts:
  in: {uses: kafka, parallelism: 2, time: {field: at}, config: {brokers: BROKER, topics: IN, group: IN}}
bolts:
  count: {uses: window, config: {size: 1m, aggregate: {size: count}}, inputs: [{from: in, grouping: global}]}
  out: {uses: file, config: {path: out.jsonl}, inputs: [{from: count}]}
`)
	// One partition passes the window's end long before the other.
	const inside, after = `{"at":"2020-01-01T00:00:30Z"}`, `{"at":"2020-01-01T00:05:00Z"}`
	p.broker.Send(t, p.in, 0, inside, after)
	p.broker.Send(t, p.in, 1, append(slices.Repeat([]string{inside}, 200), after)...)
	j := p.start()
	j.await("the window", func() bool { return p.lines("out.jsonl") > 0 })
	j.signalGroup(syscall.SIGINT)
	j.wantExit(0)
	if got := p.results("out.jsonl"); got[0].Size != 201 {
		j.fatalf("the results are %+v, want a count of 201", got)
	}
}
