package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

var errJoining = errors.New("the group is rebalancing")

// commit stores the settled prefix of each partition that has moved.
func (m *member) commit(ctx context.Context) (err error) {
	m.committing.Lock()
	defer m.committing.Unlock()
	marks := m.holdings.uncommitted()
	if len(marks) == 0 {
		return nil
	}
	offsets := map[string]map[int32]kgo.EpochOffset{}
	for id, mark := range marks {
		if offsets[id.topic] == nil {
			offsets[id.topic] = map[int32]kgo.EpochOffset{}
		}
		offsets[id.topic][id.index] = kgo.EpochOffset{Epoch: mark.epoch, Offset: mark.offset}
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	sent := false
	ctx = kgo.PreCommitFnContext(ctx, func(request *kmsg.OffsetCommitRequest) error {
		// A member that was thrown out may rejoin before it hears what others have taken.
		if sent = request.MemberID == m.id.Load(); !sent {
			return errJoining
		}
		for _, topic := range request.Topics {
			for i, p := range topic.Partitions {
				topic.Partitions[i].Metadata = new(marks[partitionID{topic.Topic, p.Partition}].metadata())
			}
		}
		return nil
	})
	m.client.CommitOffsetsSync(ctx, offsets, func(_ *kgo.Client, request *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, failure error) {
		if err = m.connection.explain(failure); err == nil {
			err = m.noteCommitted(marks, request, response)
		}
	})
	switch {
	case err == nil:
		return nil
	case !sent:
		err = errJoining
	}
	return fmt.Errorf("cannot commit for group %q: %w", m.group, err)
}

func (m *member) noteCommitted(marks map[partitionID]mark, request *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse) (refusal error) {
	names := map[[16]byte]string{}
	for _, topic := range request.Topics {
		names[topic.TopicID] = topic.Topic
	}
	for _, topic := range response.Topics {
		if topic.Topic == "" {
			topic.Topic = names[topic.TopicID]
		}
		for _, p := range topic.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				refusal = err
			} else if mark, ok := marks[partitionID{topic.Topic, p.Partition}]; ok {
				m.holdings.noteCommitted(mark)
			}
		}
	}
	return refusal
}
