package acker_test

import (
	"flag"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/shamal-stream/shamal/acker"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line can override it.
	m.Run()
}

// These are the values that docs/guarantees.md walks through.
func TestAnAckedParentDoesNotReleaseItsMessage(t *testing.T) {
	const root, ab, bc = 7, 0b0110, 0b1010
	var ledger acker.Ledger[string]
	ledger.Init(root, ab, "hello")
	if _, outcome := ledger.Ack(root, ab^bc); outcome != acker.Pending {
		t.Fatalf("B's ack gave outcome %v", outcome)
	}
	if message, outcome := ledger.Fail(root); outcome != acker.Failed || message != "hello" {
		t.Fatalf("C's fail gave %q, %v", message, outcome)
	}

	const again, ab2, bc2, cd2 = 8, 0b0011, 0b0101, 0b1100
	ledger.Init(again, ab2, "hello")
	for step, want := range []acker.Outcome{acker.Pending, acker.Pending, acker.Acked} {
		if _, got := ledger.Ack(again, []uint64{ab2 ^ bc2, bc2 ^ cd2, cd2}[step]); got != want {
			t.Fatalf("ack %d gave outcome %v, want %v", step, got, want)
		}
	}
}

func TestAnAckOrFailBeforeInitGivesOneVerdictAtInit(t *testing.T) {
	var ledger acker.Ledger[int]
	_, early := ledger.Ack(1, 0xa)
	_, earlyFail := ledger.Fail(2)
	_, cancelling := ledger.Ack(3, 0)
	if early != acker.Pending || earlyFail != acker.Pending || cancelling != acker.Pending {
		t.Fatalf("verdicts before init: %v, %v, %v", early, earlyFail, cancelling)
	}
	if acked, failed, open := ledger.Init(1, 0xa, 0), ledger.Init(2, 0xb, 0), ledger.Init(3, 0xc, 0); acked != acker.Acked ||
		failed != acker.Failed || open != acker.Pending {
		t.Fatalf("inits gave %v, %v, %v", acked, failed, open)
	}
	if _, again := ledger.Fail(2); again != acker.Pending {
		t.Fatalf("a second verdict: %v", again)
	}
}

func TestATreeWithNoEdgesIsAckedAtInit(t *testing.T) {
	var ledger acker.Ledger[int]
	if got := ledger.Init(1, 0, 0); got != acker.Acked || ledger.Len() != 0 {
		t.Fatalf("outcome %v, with %d entries left", got, ledger.Len())
	}
}

func TestLostTreesAndStrayAcksLeaveTheLedger(t *testing.T) {
	const trees, maxAge = 100_000, 8
	var ledger acker.Ledger[uint64]
	for root := range uint64(trees) {
		ledger.Init(root, root+1, root)
		ledger.Ack(trees+root, 5)
	}
	expired := map[uint64]int{}
	for tick := 1; tick <= maxAge+1; tick++ {
		if len(expired) > 0 {
			t.Fatalf("trees expired before tick %d", tick)
		}
		ledger.Renew(0)
		ledger.Renew(trees) // Renewing a stray must not keep it.
		ledger.Tick(maxAge, func(root uint64) { expired[root]++ })
	}
	if len(expired) != trees-1 || expired[0] != 0 || expired[1] != 1 || ledger.Len() != 1 {
		t.Fatalf("%d trees expired and %d entries are left; want all but the renewed one gone", len(expired), ledger.Len())
	}
	if _, outcome := ledger.Ack(0, 1); outcome != acker.Acked {
		t.Fatalf("the renewed tree ended as %v", outcome)
	}
}

type event struct {
	root, edges uint64
	init, fail  bool
}

// drawForest returns the events of random trees whose tuples may have several anchors.
func drawForest(t *rapid.T) (events []event, fails map[uint64]bool) {
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	type tuple struct {
		edges    map[uint64]uint64
		children uint64
	}
	var tuples []*tuple
	for root := range rapid.Uint64Range(1, 150).Draw(t, "roots") {
		init := event{root: root, init: true}
		for range random.IntN(3) {
			id := random.Uint64()
			init.edges ^= id
			tuples = append(tuples, &tuple{edges: map[uint64]uint64{root: id}})
		}
		events = append(events, init)
	}
	for range min(len(tuples), 1) * rapid.IntRange(0, 300).Draw(t, "children") {
		child := &tuple{edges: map[uint64]uint64{}}
		for range 1 + random.IntN(3) {
			anchor, id := tuples[random.IntN(len(tuples))], random.Uint64()
			anchor.children ^= id
			for root := range anchor.edges {
				child.edges[root] ^= id
			}
		}
		tuples = append(tuples, child)
	}
	fails = map[uint64]bool{}
	percent := rapid.IntRange(0, 10).Draw(t, "percent failing")
	for _, tuple := range tuples {
		fail := random.IntN(100) < percent
		for root := range uint64(150) {
			if id, in := tuple.edges[root]; in {
				events = append(events, event{root: root, edges: id ^ tuple.children, fail: fail})
				fails[root] = fails[root] || fail
			}
		}
	}
	random.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
	return events, fails
}

func TestEveryRootGetsOneVerdictInAnyOrderOfEvents(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		events, fails := drawForest(t)
		unsettled, verdicts, started := map[uint64]int{}, map[uint64]int{}, map[uint64]bool{}
		for _, e := range events {
			unsettled[e.root]++
		}
		var ledger acker.Ledger[uint64]
		for _, e := range events {
			unsettled[e.root]--
			var outcome acker.Outcome
			message := e.root
			switch {
			case e.init:
				started[e.root] = true
				outcome = ledger.Init(e.root, e.edges, e.root)
			case e.fail:
				message, outcome = ledger.Fail(e.root)
			default:
				message, outcome = ledger.Ack(e.root, e.edges)
			}
			if outcome == acker.Pending {
				continue
			}
			verdicts[e.root]++
			if message != e.root || !started[e.root] || (outcome == acker.Failed) != fails[e.root] ||
				outcome == acker.Acked && unsettled[e.root] > 0 {
				t.Fatalf("root %d: outcome %v for message %d with %d events to come", e.root, outcome, message, unsettled[e.root])
			}
		}
		for root := range started {
			if verdicts[root] != 1 {
				t.Fatalf("root %d got %d verdicts", root, verdicts[root])
			}
		}
	})
}

func TestFailAllEndsEachOpenTreeOnce(t *testing.T) {
	var ledger acker.Ledger[uint64]
	ledger.Ack(5000, 3)
	for root := range uint64(1000) {
		ledger.Init(root, 1, root)
	}
	failed := map[uint64]bool{}
	calls := 0
	ledger.FailAll(func(root uint64) { failed[root], calls = true, calls+1 })
	if len(failed) != 1000 || calls != 1000 {
		t.Fatalf("%d calls for %d trees", calls, len(failed))
	}
	if got := ledger.Init(5000, 3, 0); got != acker.Acked {
		t.Fatalf("the early ack was dropped: outcome %v", got)
	}
}
