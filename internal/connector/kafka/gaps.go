package kafka

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const gapPeriod = time.Second

// gapFinder passes offsets at the end of a partition whose records were
// compacted, aborted or deleted. The client skips those without a word, and with
// no record after them the commit would never reach the end.
type gapFinder struct {
	*member
	looked time.Time
	idle   map[partitionID]mark
}

// look asks about each partition that is behind, and has been idle since the last look.
func (g *gapFinder) look(ctx context.Context, standings []standing) {
	if time.Since(g.looked) < gapPeriod {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	before := g.idle
	g.looked, g.idle = time.Now(), g.holdings.idle()
	for _, s := range standings {
		if now, idle := g.idle[s.id]; idle && now == before[s.id] && now.offset < s.end {
			if to, logStart := g.gapEnd(ctx, s.id, now.offset); to > now.offset {
				g.holdings.deliverGap(run{partition: now.partition, from: now.offset, to: to, logStart: logStart})
			}
		}
	}
}

// gapEnd returns an offset with no record between from and it. After an error
// that is from itself, and the next look asks again. logStart is set if from is outside the log.
func (g *gapFinder) gapEnd(ctx context.Context, id partitionID, from int64) (to, logStart int64) {
	topics, err := g.admin.ListTopics(ctx, id.topic)
	detail, ok := topics[id.topic].Partitions[id.index]
	if err != nil || !ok || detail.Leader < 0 {
		return from, 0
	}
	wanted := kmsg.NewFetchRequestTopicPartition()
	wanted.Partition, wanted.FetchOffset, wanted.PartitionMaxBytes = id.index, from, fetchSize
	request := kmsg.NewPtrFetchRequest()
	request.ReplicaID, request.MaxBytes = -1, fetchSize
	request.Topics = []kmsg.FetchRequestTopic{{Topic: id.topic, TopicID: topics[id.topic].ID, Partitions: []kmsg.FetchRequestTopicPartition{wanted}}}
	if g.isolation() == kgo.ReadCommitted() {
		request.IsolationLevel = 1
	}
	response, err := request.RequestWith(ctx, g.client.Broker(int(detail.Leader)))
	if err != nil || len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return from, 0
	}
	options := kgo.ProcessFetchPartitionOpts{KeepControlRecords: true, Offset: from, IsolationLevel: g.isolation(), Topic: id.topic, Partition: id.index}
	answer := &response.Topics[0].Partitions[0]
	if answer.ErrorCode == kerr.OffsetOutOfRange.Code {
		starts, _ := g.admin.ListStartOffsets(ctx, id.topic)
		start, _ := starts.Lookup(id.topic, id.index)
		return max(from, start.Offset), start.Offset
	}
	probe := &allowance{unpacker: g.allowance.unpacker}
	fetched, next := kgo.ProcessFetchPartition(options, answer, probe, func(batch kgo.FetchBatchMetrics) {
		probe.OnFetchBatchRead(kgo.BrokerMetadata{}, id.topic, id.index, batch)
	})
	if len(fetched.Records) > 0 || fetched.Err != nil && !errors.Is(fetched.Err, errAllowanceSpent) {
		return from, 0
	}
	return next, 0
}
