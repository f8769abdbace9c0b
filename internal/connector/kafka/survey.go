package kafka

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/shamal-stream/shamal/internal/component"
)

const (
	surveyPeriod      = time.Second
	timedSurveyPeriod = 250 * time.Millisecond
	// An older survey no longer shows that a partition is quiet.
	surveyLife = 2 * time.Second
)

// standing is what the brokers say of one partition, whoever owns it.
type standing struct {
	id partitionID
	// committed is -1 if the group has no commit.
	committed, end int64
	component.Frontier
}

// frontiers keeps the last survey.
type frontiers struct {
	mu        sync.Mutex
	standings []standing
	// begun is when that survey began, or zero if one has failed since.
	begun time.Time
}

func (f *frontiers) appendTo(dst []component.Frontier, now time.Time) ([]component.Frontier, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, s := range f.standings {
		if now.Sub(f.begun) > surveyLife {
			s.QuietSince = time.Time{}
		}
		dst = append(dst, s.Frontier)
	}
	return dst, len(f.standings) > 0
}

// update takes a survey, whose partitions are in order.
func (f *frontiers) update(standings []standing, begun, now time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for i := range standings {
		s := &standings[i]
		if max(s.committed, 0) < s.end {
			continue
		}
		s.QuietSince = now
		if !f.begun.IsZero() && i < len(f.standings) {
			if before := f.standings[i]; before.id == s.id && before.end == s.end && !before.QuietSince.IsZero() {
				s.QuietSince = before.QuietSince
			}
		}
	}
	f.standings, f.begun = standings, begun
}

func (f *frontiers) doubt() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.begun = time.Time{}
}

func (m *member) keepSurveying(ctx context.Context) {
	period := surveyPeriod
	if m.task.Timed {
		period = timedSurveyPeriod
	}
	gaps := gapFinder{member: m}
	repeat(ctx, period, func() {
		begun := time.Now()
		standings, err := m.survey(ctx)
		if ctx.Err() != nil {
			return
		}
		if m.health.note(subjectBrokers, m.connection.explain(err)); err != nil {
			m.frontiers.doubt()
			return
		}
		m.health.forgetOld()
		m.frontiers.update(standings, begun, time.Now())
		m.task.Metrics.Set("lag", float64(lagShare(standings, m.task)))
		gaps.look(ctx, standings)
	})
}

// survey asks for the commits before the ends, so that one which reaches its end has nothing after it.
func (m *member) survey(ctx context.Context) (standings []standing, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	commits, err := m.commits(ctx)
	if err != nil {
		return nil, m.groupError(err)
	}
	ends, err := m.admin.ListEndOffsets(ctx, m.topics...)
	if err := cmp.Or(err, listError(ends)); err != nil {
		return nil, err
	}
	ends.Each(func(end kadm.ListedOffset) {
		s := standing{id: partitionID{end.Topic, end.Partition}, committed: -1, end: end.Offset}
		commit, ok := commits.Lookup(end.Topic, end.Partition)
		if s.Latest = latestIn(commit.Metadata); ok {
			s.committed = commit.At
		}
		standings = append(standings, s)
	})
	slices.SortFunc(standings, func(a, b standing) int {
		return cmp.Or(cmp.Compare(a.id.topic, b.id.topic), cmp.Compare(a.id.index, b.id.index))
	})
	return standings, nil
}

// lagShare counts each partition at one task, whoever owns it, so that the sum
// over the tasks is right during a rebalance too.
func lagShare(standings []standing, task component.Task) (lag int64) {
	for i, s := range standings {
		if i%task.Count == task.Index && s.committed >= 0 {
			lag += max(s.end-s.committed, 0)
		}
	}
	return lag
}
