package kafkatest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

var topics atomic.Int64

// Topic creates a topic with a new name, and returns that once every partition
// has its leader. Each config is NAME=value.
func (b *Broker) Topic(t testing.TB, partitions int, configs ...string) string {
	t.Helper()
	name := fmt.Sprintf("topic-%d", topics.Add(1))
	b.CreateTopic(t, name, partitions, configs...)
	return name
}

// CreateTopic is Topic for a name of the caller's.
func (b *Broker) CreateTopic(t testing.TB, name string, partitions int, configs ...string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(b.alive, patience)
	defer cancel()
	byName := map[string]*string{}
	for _, config := range configs {
		key, value, _ := strings.Cut(config, "=")
		byName[key] = &value
	}
	_, err := b.Admin.CreateTopic(ctx, int32(partitions), 1, byName, name)
	if err == nil {
		err = retry(ctx, func() error {
			ends, err := b.Admin.ListEndOffsets(ctx, name)
			return errors.Join(err, ends.Error())
		})
	}
	if err != nil {
		t.Fatalf("creating topic %s: %v", name, err)
	}
}

// Send writes values to one partition, and returns once the broker has them.
func (b *Broker) Send(t testing.TB, topic string, partition int, values ...string) {
	t.Helper()
	records := make([]*kgo.Record, len(values))
	for i, value := range values {
		records[i] = &kgo.Record{Topic: topic, Partition: int32(partition), Value: []byte(value)}
	}
	b.Produce(t, records...)
}

// Produce is Send for whole records.
func (b *Broker) Produce(t testing.TB, records ...*kgo.Record) {
	t.Helper()
	ctx, cancel := context.WithTimeout(b.alive, patience)
	defer cancel()
	if err := b.Client.ProduceSync(ctx, records...).FirstErr(); err != nil {
		t.Fatalf("producing: %v", err)
	}
}

// Read gives visit a topic's records from the start, until it returns false.
func (b *Broker) Read(t testing.TB, topic string, visit func(*kgo.Record) bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(b.alive, patience)
	defer cancel()
	client, err := kgo.NewClient(kgo.SeedBrokers(b.Address), kgo.ConsumeTopics(topic), kgo.FetchMaxWait(200*time.Millisecond))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	for {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			t.Fatalf("reading %s: %v", topic, err)
		}
		for record := range fetches.RecordsAll() {
			if !visit(record) {
				return
			}
		}
	}
}

// Committed is a group's offset in a partition, or -1 if it has none.
func (b *Broker) Committed(t testing.TB, group, topic string, partition int) int64 {
	t.Helper()
	ctx, cancel := context.WithTimeout(b.alive, patience)
	defer cancel()
	offsets, err := b.Admin.FetchOffsets(ctx, group)
	if unlessAbsent(err) != nil {
		t.Fatalf("fetching the offsets of %s: %v", group, err)
	}
	if offset, ok := offsets.Lookup(topic, int32(partition)); ok {
		return offset.At
	}
	return -1
}

func unlessAbsent(err error) error {
	if errors.Is(err, kerr.GroupIDNotFound) {
		return nil
	}
	return err
}
