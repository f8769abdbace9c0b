package cluster

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/blobs"
)

var (
	midnight = time.Date(2020, 3, 1, 0, 0, 0, 0, time.UTC)
	never    = time.Date(3000, 1, 1, 0, 0, 0, 0, time.UTC)
)

const day = 24 * time.Hour

func reading(tenant string, after time.Duration, messages int64) Reading {
	return Reading{tenant, midnight.Add(after), "METER", api.Consumption{Messages: messages}}
}

func messagesOf(t *testing.T, s *Store, tenant string, from, to time.Time) int64 {
	return must(s.Usage(t.Context(), tenant, from, to)).Messages
}

func unarchived(t *testing.T, s *Store) int64 {
	return must(s.etcd.Get(t.Context(), s.key("journal", ""), clientv3.WithPrefix(), clientv3.WithCountOnly())).Count
}

func TestUsageIsTheSameWhereverItsReadingsAre(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	starts := []time.Duration{-time.Minute, 0, time.Minute, day - time.Minute, day, 3 * day}
	var readings []Reading
	for i, start := range starts {
		readings = append(readings, reading("a", start, 1<<i), reading("a-b", start, 1000), reading("ab", start, 1000))
	}
	check(s.PutReadings(ctx, readings))
	edges := append(slices.Clone(starts), 4*day)
	for archived, cutoff := range edges {
		for range 2 {
			check(s.Archive(ctx, midnight.Add(cutoff)))
		}
		equal(t, "left in etcd", unarchived(t, s), int64(3*(len(starts)-archived)))
		for from := range edges {
			for to := from; to < len(edges); to++ {
				what := fmt.Sprintf("%s to %s with %d archived", edges[from], edges[to], archived)
				equal(t, what, messagesOf(t, s, "a", midnight.Add(edges[from]), midnight.Add(edges[to])), int64(1<<to-1<<from))
			}
		}
	}
}

func TestAReadingThatIsStoredAgainAfterItsArchiveCountsOnce(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	// The same value again is what an archive leaves that died before it could delete.
	for _, messages := range []int64{5, 5, 7, 9} {
		check(s.PutReadings(ctx, []Reading{reading("a", 0, messages)}))
		equal(t, "before", messagesOf(t, s, "a", midnight, never), messages)
		check(s.Archive(ctx, never))
		equal(t, "after", messagesOf(t, s, "a", midnight, never), messages)
	}
}

func TestAnArchiveLosesNothingToWritersOrReaders(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	writing, stop := context.WithCancel(ctx)
	var archiver sync.WaitGroup
	defer archiver.Wait()
	defer stop()
	archiver.Go(func() {
		for writing.Err() == nil {
			check(s.Archive(ctx, never))
		}
	})
	for n := range int64(30) {
		// One is rewritten, and one is new and sorts before it.
		check(s.PutReadings(ctx, []Reading{reading("a", time.Hour, 100*n), reading("a", time.Duration(n)*time.Minute, 1)}))
		equal(t, "messages", messagesOf(t, s, "a", midnight, never), 101*n+1)
	}
}

func TestALongJournalIsArchivedBeforeItIsOld(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	readings := make([]Reading, 2*recordsPerRead+1)
	for i := range readings {
		readings[i] = reading("a", time.Duration(i)*time.Minute, 1)
	}
	check(s.PutReadings(ctx, readings))
	check(s.Archive(ctx, midnight))
	if left := unarchived(t, s); left > recordsPerRead {
		t.Errorf("%d are left in etcd", left)
	}
	equal(t, "messages", messagesOf(t, s, "a", midnight, never), int64(len(readings)))
}

func TestAnArchiveThatCannotBeWrittenDeletesNothing(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	s := New(embedded.Client, "/"+NewID(), must(blobs.Open(ctx, dir)))
	check(s.PutReadings(ctx, []Reading{reading("a", 0, 1)}))
	check(os.WriteFile(filepath.Join(dir, "tenants"), nil, 0o600))
	wantError(t, "archiving", s.Archive(ctx, never), ErrUnavailable)
	equal(t, "left in etcd", unarchived(t, s), 1)
}

func TestADamagedArchiveIsNamedAndNotSkipped(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	check(s.blobs.Put(ctx, "tenants/a/usage/20200301/x.txt", strings.NewReader(journalID(midnight, "METER")+` {"format":1,"rec`)))
	_, err := s.Usage(ctx, "a", midnight, never)
	wantError(t, "usage", err, ErrUnreadable)
}

func TestTheAuditLogIsPagedOverSeveralDays(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	var want []api.AuditEntry
	for i := range 8 {
		when := midnight.Add(time.Duration(i/2) * 13 * time.Hour) // two at each instant
		entry := api.AuditEntry{ID: journalID(when, fmt.Sprint(i)), Time: when, Tenant: "a", Detail: "two\nlines"}
		must(s.etcd.Put(ctx, s.journalKey(journal{"audit", "a"}, entry.ID), encode(entry)))
		want = append(want, entry)
	}
	for limit := 1; limit < 4; limit++ {
		var got []api.AuditEntry
		for after := ""; len(got) <= len(want); after = got[len(got)-1].ID {
			page := must(s.Audit(ctx, "a", time.Time{}, never, after, limit))
			if got = append(got, page...); len(page) < limit {
				break
			}
			check(s.Archive(ctx, midnight.Add(time.Duration(limit)*14*time.Hour)))
		}
		equal(t, fmt.Sprint("pages of ", limit), got, want)
	}
}

func TestAMeterKeepsWhatItCannotStore(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	// A client that is closed fails as one does whose etcd is gone, but at once.
	absent := must(clientv3.New(clientv3.Config{Endpoints: []string{"unix://" + filepath.Join(t.TempDir(), "etcd")}, Logger: embedded.Client.GetLogger()}))
	_ = absent.Close()
	m, other := s.NewMeter(), s.NewMeter()
	all := api.Consumption{CPUSeconds: 1, MemoryByteSeconds: 2, Messages: 3, Tuples: 4, Bytes: 5, Replays: 6}
	// Its present is ahead of the clock, as it is once that has been set back.
	first := time.Now().UTC().Add(day).Truncate(UsagePeriod)
	m.latest = first
	m.Add("a", all)
	check(m.Flush(ctx))

	m.store = New(absent, s.prefix, s.blobs)
	for range 3 {
		m.Add("a", all)
		m.Add("b", all)
		wantError(t, "flushing", m.Flush(ctx), ErrUnavailable)
		m.latest = m.latest.Add(UsagePeriod)
	}
	m.store = s
	check(s.Archive(ctx, never))
	other.Add("a", all)
	for range 2 {
		check(m.Flush(ctx))
		check(other.Flush(ctx))
	}
	equal(t, "a", must(s.Usage(ctx, "a", midnight, never)), api.Consumption{CPUSeconds: 5, MemoryByteSeconds: 10, Messages: 15, Tuples: 20, Bytes: 25, Replays: 30})
	equal(t, "a's first minute", messagesOf(t, s, "a", first, first.Add(UsagePeriod)), 6)
	equal(t, "b", messagesOf(t, s, "b", midnight, never), 9)
	equal(t, "periods still held", len(m.readings), 0)
}
