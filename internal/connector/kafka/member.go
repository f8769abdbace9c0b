package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"
)

const (
	// Members learn of a rebalance from their heartbeats, and one takes two rounds.
	heartbeatPeriod = 300 * time.Millisecond
	commitPeriod    = 200 * time.Millisecond
	// handoverWait is how long a revoked partition's pending records get to settle.
	handoverWait = 3 * time.Second
	leaveTimeout = 2 * time.Second
	// fetchWait is also how long a new partition may wait for the fetch that is under way.
	fetchWait = 500 * time.Millisecond
	fetchSize = 1 << 20
)

// member is one client in the consumer group. Membership is not static: two
// processes of one topology would then throw each other out for ever.
type member struct {
	*reader
	client *kgo.Client
	admin  *kadm.Client
	// abort ends the client's requests.
	abort     context.CancelFunc
	allowance *allowance
	// pinned has where start: latest begins. It is written before the group is joined.
	pinned kadm.ListedOffsets
	// fetched has the group's commits, from one step of an assignment to the next.
	fetched map[partitionID]position
	// id is the member's when it was last given partitions.
	id atomic.Value
	// committing is held through a commit, so that none outlasts the loss of a partition.
	committing sync.Mutex
}

func newMember(ctx context.Context, r *reader) (m *member, err error) {
	m = &member{reader: r}
	if m.allowance, err = newAllowance(r.config.Topology.WorkerMemory); err != nil {
		return nil, err
	}
	session := r.config.Duration("session_timeout")
	// The client outlives ctx, for the last commit.
	ctx, m.abort = context.WithCancel(context.WithoutCancel(ctx))
	m.client, err = r.connection.newClient(ctx,
		kgo.ConsumerGroup(r.group), kgo.DisableAutoCommit(), kgo.BlockRebalanceOnPoll(),
		kgo.SessionTimeout(session), kgo.HeartbeatInterval(heartbeatPeriod),
		kgo.OnPartitionsAssigned(m.assigned), kgo.OnOffsetsFetched(m.noteCommits), kgo.AdjustFetchOffsetsFn(m.begin),
		kgo.OnPartitionsRevoked(m.revoked), kgo.OnPartitionsLost(m.lost),
		kgo.FetchIsolationLevel(m.isolation()), kgo.KeepControlRecords(), kgo.FetchMaxWait(fetchWait), kgo.FetchMaxBytes(fetchSize),
		kgo.WithDecompressor(m.allowance), kgo.WithHooks(m.allowance), kgo.WithPools(m.allowance.unpacker),
		kgo.RetryTimeoutFn(func(key int16) time.Duration {
			if key == int16(kmsg.Heartbeat) || key == int16(kmsg.JoinGroup) || key == int16(kmsg.SyncGroup) {
				return session
			}
			return requestTimeout / 2 // so that the cause is reported, and not a timeout
		}))
	if err != nil {
		m.abort()
		return nil, err
	}
	m.admin = kadm.NewClient(m.client)
	return m, nil
}

func (m *member) isolation() kgo.IsolationLevel {
	if m.config.Bool("read_committed") {
		return kgo.ReadCommitted()
	}
	return kgo.ReadUncommitted()
}

// run returns when ctx ends, with the error of the last commit, or when a topic has been deleted.
func (m *member) run(ctx context.Context) error {
	if ctx.Err() == nil {
		m.client.AddConsumeTopics(m.topics...)
	}
	working, stop := context.WithCancel(ctx)
	var duties sync.WaitGroup
	duties.Go(func() { m.keepSurveying(working) })
	duties.Go(func() {
		repeat(working, commitPeriod, func() {
			if err := m.commit(working); working.Err() == nil {
				m.health.note(subjectCommit, unlessRebalancing(err))
			}
		})
	})
	m.keepFetching(working)
	stop()
	duties.Wait()

	closed := m.holdings.close(func(partitionID) bool { return true })
	err := m.commit(context.WithoutCancel(ctx))
	m.release(closed)
	defer m.abort()
	defer time.AfterFunc(leaveTimeout, m.abort).Stop()
	m.client.CloseAllowingRebalance()
	if err != nil {
		return fmt.Errorf("%w; the records since the last commit will be read again", err)
	}
	return nil
}

func (m *member) keepFetching(ctx context.Context) {
	for ctx.Err() == nil {
		fetches := m.client.PollFetches(ctx)
		m.allowance.renew()
		m.holdings.deliver(fetches)
		deleted := false
		fetches.EachPartition(func(fetched kgo.FetchTopicPartition) {
			if errors.Is(fetched.Err, kerr.UnknownTopicID) {
				deleted = true
				// Its offsets must not be committed for another topic of that name.
				m.release(m.holdings.close(func(id partitionID) bool { return id.topic == fetched.Topic }))
			} else if ctx.Err() == nil {
				m.noteFetch(partitionID{fetched.Topic, fetched.Partition}, fetched.Err)
			}
		})
		m.client.AllowRebalance()
		if deleted {
			return
		}
		m.holdings.awaitEmptyQueue(ctx)
	}
}

func (m *member) noteFetch(id partitionID, err error) {
	switch {
	case err == nil || errors.Is(err, errAllowanceSpent):
		m.health.note(id, nil)
	case errors.As(err, new(*kgo.ErrGroupSession)):
		m.health.note(subjectGroup, m.groupError(unlessRebalancing(errors.Unwrap(err))))
	case errors.As(err, new(*kgo.ErrDataLoss)):
		m.task.Log.Warn("Kafka has lost records that it had served", zap.Error(err))
	case errors.Is(err, kgo.ErrMaxDecompress):
		m.health.note(halted(id), fmt.Errorf("the next batch of %s unpacks to over %d bytes, an eighth of worker_memory; raise that", id, m.allowance.largestBatch))
	default:
		m.health.note(id, topicError(id.topic, m.connection.explain(err)))
	}
}

func (m *member) groupError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, kerr.InvalidSessionTimeout):
		return fmt.Errorf("the brokers do not allow a session_timeout of %v; see their group.min.session.timeout.ms", m.config.Duration("session_timeout"))
	}
	return fmt.Errorf("group %q: %w", m.group, m.connection.explain(err))
}

// unlessRebalancing drops the errors that a healthy group gives while its members change.
func unlessRebalancing(err error) error {
	for _, expected := range []error{kerr.RebalanceInProgress, kerr.IllegalGeneration, kerr.UnknownMemberID, errJoining} {
		if errors.Is(err, expected) {
			return nil
		}
	}
	return err
}

func (m *member) assigned(_ context.Context, client *kgo.Client, _ map[string][]int32) {
	id, _ := client.GroupMetadata()
	m.id.Store(id)
	m.health.note(subjectGroup, nil)
}

// revoked hands partitions over with as little as possible left to be read twice.
func (m *member) revoked(ctx context.Context, _ *kgo.Client, gone map[string][]int32) {
	closed := m.closePartitions(gone)
	if len(closed) == 0 {
		return
	}
	waiting, cancel := context.WithTimeout(ctx, handoverWait)
	defer cancel()
	m.holdings.awaitSettled(waiting, closed)
	if err := m.commit(ctx); err != nil {
		m.task.Log.Warn("cannot commit before a rebalance; some records will be read again", zap.Error(err))
	}
	m.release(closed)
}

func (m *member) lost(_ context.Context, _ *kgo.Client, gone map[string][]int32) {
	m.release(m.closePartitions(gone))
}

func (m *member) closePartitions(gone map[string][]int32) []*partition {
	return m.holdings.close(func(id partitionID) bool { return slices.Contains(gone[id.topic], id.index) })
}

func (m *member) release(closed []*partition) {
	m.committing.Lock()
	defer m.committing.Unlock()
	m.holdings.release(closed)
	for _, p := range closed {
		m.health.note(p.id, nil)
		m.health.note(halted(p.id), nil)
	}
}
