//go:build toolchains

package kafka_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/kafka/kafkatest"
)

func TestRebalanceHandsOverWithNothingLostOrReadTwice(t *testing.T) {
	t.Parallel()
	const partitions = 4
	tp := newTopic(t, partitions)
	sources, sent := []*source{tp.spout(setup{count: 2}, "")}, 0
	flowUntil := func(what string, holds func() bool) {
		sources[0].await(what, func() bool {
			// Each round leaves records pending, which the next settles.
			for _, s := range sources {
				s.ackNew()
				s.step()
			}
			tp.send(sent%partitions, numbers(sent, sent+1)...)
			sent++
			return holds()
		})
	}
	flowUntil("the first task to read", func() bool { return len(sources[0].Messages) > 0 })
	sources = append(sources, tp.spout(setup{index: 1, count: 2}, ""))
	flowUntil("the second task to read", func() bool { return len(sources[1].Messages) > 0 })
	sources[1].ackNew()
	sources[1].close()
	tuples := sources[1].read(0)
	tuples = append(tuples, sources[0].read(sent-len(tuples))...)
	equal(t, "the tuples", slices.Sorted(slices.Values(tuples)), slices.Sorted(slices.Values(numbers(0, sent))))
}

func TestVerdictsAfterARevocationCommitNothingForTheNewOwner(t *testing.T) {
	t.Parallel()
	tp := newTopic(t, 2)
	tp.send(0, numbers(0, 5)...)
	tp.send(1, numbers(5, 10)...)
	first := tp.spout(setup{}, "")
	first.read(10)
	second := tp.spout(setup{}, "")
	second.read(5)
	moved := 0
	if strings.HasPrefix(second.origin(second.Messages[0]), tp.name+"/1/") {
		moved = 1
	}
	first.ackNew()
	tp.awaitCommit(first, 1-moved, 5)
	first.close()
	equal(t, "the commit of the partition that moved", tp.committed(moved), 0)
	second.ack(second.Messages[:5]...)
	tp.awaitCommit(second, moved, 5)
}

func TestVerdictsFromBeforeALossCommitNothingOnceThePartitionIsBack(t *testing.T) {
	t.Parallel()
	tp := newTopic(t, 1)
	tp.send(0, numbers(0, 5)...)
	s := tp.spout(setup{}, "")
	s.read(5)
	tp.expel()
	equal(t, "the tuples", s.read(10), slices.Concat(numbers(0, 5), numbers(0, 5)))
	s.ack(s.Messages[:7]...)
	s.close()
	equal(t, "the commit", tp.committed(0), 2)
}

// expel throws out the group's one member, as its session's end would.
func (tp topic) expel() {
	tp.t.Helper()
	groups, err := tp.Admin.DescribeGroups(tp.t.Context(), tp.name)
	must(tp.t, err)
	leave := kmsg.LeaveGroupRequest{Group: tp.name, Members: []kmsg.LeaveGroupRequestMember{{MemberID: groups[tp.name].Members[0].MemberID}}}
	_, err = leave.RequestWith(tp.t.Context(), tp.Client)
	must(tp.t, err)
}

// Heartbeats are answered as if all were well. franz-go 1.22.3 then rejoined with its old offsets.
func TestLossThatACommitHearsOfFirstKeepsWhatAnotherOwnerCommitted(t *testing.T) {
	t.Parallel()
	cluster := faultyBroker(t)
	cluster.ControlKey(int16(kmsg.Heartbeat), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		return request.ResponseKind(), nil, true
	})
	tp := topic{kafkatest.Attach(t, cluster.ListenAddrs()[0]), t, "events"}
	tp.send(0, numbers(0, 5)...)
	s := tp.spout(setup{}, "session_timeout: 1m")
	s.read(5)
	tp.awaitCommit(s, 0, 0)

	tp.expel()
	var meanwhile kadm.Offsets
	meanwhile.AddOffset(tp.name, 0, 3, -1)
	must(t, tp.Admin.CommitAllOffsets(t.Context(), tp.name, meanwhile))
	s.ack(s.Messages[0])
	s.await("the partition to be read again", func() bool {
		equal(t, "the commit", tp.committed(0), 3)
		return len(s.Messages) > 5
	})
	equal(t, "the tuples", s.read(7), slices.Concat(numbers(0, 5), numbers(3, 5)))
	s.ack(s.Messages[1:6]...)
	s.close()
	equal(t, "the last commit", tp.committed(0), 4)
}

// awaitFrontiers takes, for each partition, its time and whether it is quiet.
func (s *source) awaitFrontiers(want string) (frontiers []component.Frontier) {
	s.t.Helper()
	s.await("the frontiers "+want, func() bool {
		var known bool
		frontiers, known = s.spout.(component.Partitioned).Frontiers(nil)
		var got []string
		for _, f := range frontiers {
			latest, state := fmt.Sprint(f.Latest), "quiet"
			if f.Latest == component.NoTime {
				latest = "none"
			}
			if f.QuietSince.IsZero() {
				state = "behind"
			}
			got = append(got, latest+" "+state)
		}
		return known && strings.Join(got, ", ") == want
	})
	return frontiers
}

func TestEventTimeFollowsTheCommitAndOutlastsTheTask(t *testing.T) {
	t.Parallel()
	tp := newTopic(t, 2)
	tp.send(0, `{"t":10}`, `{"t":30}`, `{"t":20}`, `{"t":50}`)
	s := tp.spout(setup{timed: true}, "")
	s.read(4)
	var before []int64
	for _, m := range s.Messages {
		before = append(before, m.Latest)
	}
	equal(t, "the times before each", before, []int64{component.NoTime, 10, 30, 30})
	quiet := s.awaitFrontiers("none behind, none quiet")[1].QuietSince
	s.ack(s.Messages[0], s.Messages[1], s.Messages[3])
	if since := s.awaitFrontiers("30 behind, none quiet")[1].QuietSince; since.Before(quiet) || since.After(time.Now()) {
		t.Fatalf("it was quiet since %v, and now since %v", quiet, since)
	}
	s.close()
	s.awaitFrontiers("30 behind, none behind")
	stored, err := tp.Admin.FetchOffsets(t.Context(), tp.name)
	must(t, err)
	equal(t, "the stored form", stored[tp.name][0].Metadata, "shamal/1 latest=30")

	next := tp.spout(setup{timed: true}, "")
	equal(t, "the tuples", next.read(2), []string{`{"t":20}`, `{"t":50}`})
	equal(t, "the time before the first", next.Messages[0].Latest, 30)
	next.ackNew()
	next.awaitFrontiers("50 quiet, none quiet")
}

func TestEveryTaskKnowsEveryPartitionAndTheirLagsAddUp(t *testing.T) {
	t.Parallel()
	tp := newTopic(t, 1)
	tp.send(0, `{"t":10}`, `{"t":20}`)
	owner := tp.spout(setup{timed: true, index: 1, count: 2}, "")
	owner.read(2)
	other := tp.spout(setup{timed: true, count: 2}, "")
	owner.ack(owner.Messages[0])
	other.awaitFrontiers("10 behind")
	other.awaitGauge("lag", 1)
	owner.awaitGauge("lag", 0)
	owner.ack(owner.Messages[1])
	other.awaitFrontiers("20 quiet")
	equal(t, "what the other task read", len(other.Messages), 0)
}
