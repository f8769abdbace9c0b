package kafka

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/shamal-stream/shamal/internal/component"
)

// pinEnds fixes where start: latest begins, which the join would do too late. It
// calls tried after one attempt. Later ones look for what was sent since the first.
func (m *member) pinEnds(ctx context.Context, tried func()) {
	opened, list := time.Now(), m.admin.ListEndOffsets
	if m.isolation() == kgo.ReadCommitted() {
		list = m.admin.ListCommittedOffsets
	}
	ctx, done := context.WithCancel(ctx)
	defer done()
	repeat(ctx, time.Second, func() {
		err := m.tryPinning(ctx, list)
		if ctx.Err() == nil {
			m.health.note(subjectBrokers, m.connection.explain(err))
		}
		if tried(); err == nil {
			done()
		}
		list = m.listFrom(opened)
	})
}

type lister = func(ctx context.Context, topics ...string) (kadm.ListedOffsets, error)

func (m *member) listFrom(moment time.Time) lister {
	return func(ctx context.Context, topics ...string) (kadm.ListedOffsets, error) {
		return m.admin.ListOffsetsAfterMilli(ctx, moment.UnixMilli(), topics...)
	}
}

// tryPinning leaves out a topic that is still to be made, and one that the group
// has read before. Any partition of those that has no commit is new, and so is all in it.
func (m *member) tryPinning(ctx context.Context, list lister) error {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	commits, err := m.commits(ctx)
	if err != nil {
		return err
	}
	ends, err := list(ctx, m.topics...)
	if err != nil {
		return err
	}
	for topic, partitions := range ends {
		if len(commits[topic]) > 0 || errors.Is(partitions[-1].Err, kerr.UnknownTopicOrPartition) {
			delete(ends, topic)
		}
	}
	if err := listError(ends); err != nil {
		return err
	}
	if m.pinned = ends; len(ends) > 0 {
		// This makes the ends outlast a crash. It is refused if the group has members,
		// and then each partition's owner commits them.
		_, _ = m.admin.CommitOffsets(ctx, m.group, ends.Offsets())
	}
	return nil
}

func (m *member) commits(ctx context.Context) (kadm.OffsetResponses, error) {
	commits, err := m.admin.FetchOffsets(ctx, m.group)
	if errors.Is(err, kerr.GroupIDNotFound) {
		return nil, nil
	}
	if err == nil {
		err = commits.Error()
	}
	return commits, err
}

func listError(listed kadm.ListedOffsets) (err error) {
	listed.Each(func(offset kadm.ListedOffset) {
		if offset.Err != nil {
			err = topicError(offset.Topic, offset.Err)
		}
	})
	return err
}

func (m *member) noteCommits(_ context.Context, _ *kgo.Client, response *kmsg.OffsetFetchResponse) error {
	m.fetched = map[partitionID]position{}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			if p.Offset < 0 {
				continue
			}
			at := position{offset: p.Offset, epoch: p.LeaderEpoch, latest: component.NoTime}
			if p.Metadata != nil {
				at.latest = latestIn(*p.Metadata)
			}
			m.fetched[partitionID{topic.Topic, p.Partition}] = at
		}
	}
	return nil
}

// begin takes on new partitions. One with no commit gets an exact offset, which is
// then committed, so that every task can tell its lag.
func (m *member) begin(ctx context.Context, offsets map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	for topic, partitions := range offsets {
		var starts kadm.ListedOffsets
		for index, given := range partitions {
			id := partitionID{topic, index}
			if commit := given.EpochOffset(); commit.Offset >= 0 {
				at, ok := m.fetched[id]
				if !ok {
					at = position{offset: commit.Offset, epoch: commit.Epoch, latest: component.NoTime}
				}
				m.holdings.assign(id, at, true)
				continue
			}
			offset, err := m.firstOffset(ctx, id, &starts)
			if err != nil {
				return nil, err
			}
			partitions[index] = kgo.NewOffset().At(offset)
			m.holdings.assign(id, position{offset: offset, epoch: noEpoch, latest: component.NoTime}, false)
		}
	}
	return offsets, nil
}

// firstOffset fills starts, if it needs them and they are nil.
func (m *member) firstOffset(ctx context.Context, id partitionID, starts *kadm.ListedOffsets) (offset int64, err error) {
	if end, ok := m.pinned.Lookup(id.topic, id.index); ok {
		return end.Offset, nil
	}
	if *starts == nil {
		list := m.admin.ListStartOffsets
		if !m.from.IsZero() {
			list = m.listFrom(m.from)
		}
		if *starts, err = list(ctx, id.topic); err != nil {
			return 0, err
		}
	}
	start, ok := starts.Lookup(id.topic, id.index)
	if !ok {
		start.Err = kerr.UnknownTopicOrPartition
	}
	return start.Offset, start.Err
}
