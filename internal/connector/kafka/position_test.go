package kafka

import (
	"flag"
	"os"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/shamal-stream/shamal/internal/component"
)

func TestPrefixIsBeforeTheOldestPendingRecordAndSettledOnesTakeNoRoom(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		type record struct {
			id        uint32
			partition *partition
			before    position
		}
		var pending pendingRecords
		var model []record
		partitions, most := []*partition{{}, {}, {}}, 0
		t.Repeat(map[string]func(*rapid.T){
			"emit": func(t *rapid.T) {
				p := rapid.SampledFrom(partitions).Draw(t, "partition")
				model = append(model, record{pending.add(p, p.read), p, p.read})
				p.read.offset += rapid.Int64Range(1, 3).Draw(t, "step")
				most = max(most, len(model))
			},
			"settle": func(t *rapid.T) {
				if len(model) == 0 {
					return
				}
				i := rapid.IntRange(0, len(model)-1).Draw(t, "record")
				if id := uint64(model[i].id); pending.settle(id) != model[i].partition || pending.settle(id) != nil {
					t.Fatalf("%d did not settle exactly once", id)
				}
				model = slices.Delete(model, i, i+1)
			},
			"": func(t *rapid.T) {
				for _, p := range partitions {
					want := p.read
					if i := slices.IndexFunc(model, func(r record) bool { return r.partition == p }); i >= 0 {
						want = model[i].before
					}
					if got := pending.prefix(p); got != want || len(pending.slots) > most+1 {
						t.Fatalf("the prefix is %v, want %v; there are %d slots for %d records", got, want, len(pending.slots), most)
					}
				}
			},
		})
	})
}

func TestOnlyOurOwnMetadataGivesAnEventTime(t *testing.T) {
	for metadata, want := range map[string]int64{
		"shamal/1 latest=-5": -5, "": component.NoTime, "123": component.NoTime, "shamal/1 latest=x": component.NoTime,
	} {
		if got := latestIn(metadata); got != want {
			t.Errorf("%q gives %d, want %d", metadata, got, want)
		}
	}
}

func TestPartitionIsQuietOnlyWhileSurveysShowTheSameEndCommitted(t *testing.T) {
	var f frontiers
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	survey := func(second, committed, end int64) {
		f.update([]standing{{committed: committed, end: end}}, at(second), at(second))
	}
	want := func(second int64, since time.Time) {
		t.Helper()
		if got, known := f.appendTo(nil, at(second)); !known || !got[0].QuietSince.Equal(since) {
			t.Fatalf("at %d: got %v, want quiet since %v", second, got, since)
		}
	}
	if _, known := f.appendTo(nil, at(0)); known {
		t.Fatal("the frontiers are known before any survey")
	}
	survey(1, -1, 0)
	survey(2, 0, 0)
	want(2, at(1))
	survey(3, 5, 5)
	want(3, at(3))
	want(9, time.Time{})
	f.doubt()
	want(3, time.Time{})
	survey(10, 5, 5)
	want(10, at(10))
	survey(11, 5, 6)
	want(11, time.Time{})
	survey(12, 6, 6)
	want(12, at(12))
}

func TestMain(m *testing.M) {
	// The command line can override these. The tests mostly wait, so many overlap.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("test.parallel", "16")
	os.Exit(m.Run())
}
