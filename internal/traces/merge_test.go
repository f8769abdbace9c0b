package traces

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/measure"
)

func step(name, outcome string, children ...measure.ID) measure.Step {
	s := measure.Step{Component: name, Outcome: outcome}
	for _, edge := range children {
		s.Children = append(s.Children, measure.Child{Edge: edge, Component: "?"})
	}
	return s
}

func flight(message, root measure.ID, number int, s measure.Step) measure.Flight {
	return measure.Flight{Message: message, Root: root, Number: number, Step: s}
}

func hop(root, edge measure.ID, s measure.Step) measure.Hop {
	return measure.Hop{Root: root, Edge: edge, Step: s}
}

func failure(message, root measure.ID, number int, by string) measure.Failure {
	return measure.Failure{Message: message, Root: root, Flight: number, Component: by, Cause: "error", Time: time.Unix(int64(root), 0)}
}

// askAll takes a nil Store for a machine that does not answer.
func askAll(stores ...*Store) Ask {
	return func(_ context.Context, q Question) (answers []Answer, unreachable []string, _ error) {
		for i, s := range stores {
			if answers = append(answers, s.Answer(q)); s == nil {
				unreachable = append(unreachable, fmt.Sprint("m", i))
			}
		}
		return answers, unreachable, nil
	}
}

func find(t rapid.TB, ask Ask, id measure.ID) api.Trace {
	t.Helper()
	trace, err := Find(context.Background(), ask, id)
	if err != nil {
		t.Fatal(err)
	}
	return trace
}

// outline gives each node with the index of its parent.
func outline(trace api.Trace) string {
	var attempts []string
	for _, a := range trace.Attempts {
		var parts []string
		for _, n := range a.Tree {
			parts = append(parts, strings.Replace(fmt.Sprintf("%s<%d %s", n.Component, n.Parent, n.Outcome), "<-1", "", 1))
		}
		if a.Failure != nil {
			parts = append(parts, "failed in "+a.Failure.Component)
		}
		attempts = append(attempts, fmt.Sprintf("%d: %s", a.Flight, strings.Join(parts, ", ")))
	}
	return strings.Join(attempts, "; ")
}

var story = []measure.Events{
	{Flights: []measure.Flight{flight(1, 1, 1, step("A", "error", 10))}},
	{Hops: []measure.Hop{hop(1, 10, step("B", measure.Acked, 11, 12))}},
	{Hops: []measure.Hop{hop(1, 11, step("C", "error"))}},
	{Hops: []measure.Hop{hop(1, 12, step("D", measure.Acked))}},
	{Failures: []measure.Failure{failure(1, 1, 1, "C")}},
	{Failures: []measure.Failure{failure(1, 2, 2, "B")}},
	{Flights: []measure.Flight{flight(1, 3, 3, step("A", measure.Acked, 10))}},
	{Hops: []measure.Hop{hop(3, 10, step("B", measure.Acked))}},
	sampled(50, measure.Acked),
}

func TestRecordsJoinInAnyOrderFromAnyMachines(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		stores := []*Store{NewStore(), NewStore(), NewStore()}
		repeats := rapid.SliceOfN(rapid.SampledFrom(story), 0, 3).Draw(t, "repeats")
		for _, events := range rapid.Permutation(slices.Concat(story, repeats)).Draw(t, "order") {
			stores[rapid.IntRange(0, 2).Draw(t, "machine")].Add(events)
		}
		trace := find(t, askAll(stores...), 1)
		const want = "1: A error, B<0 acked, C<1 error, D<1 acked, failed in C; 2: failed in B; 3: A acked, B<0 acked"
		if got := outline(trace); got != want || trace.State != api.MessageAcked || trace.Flights != 3 || trace.LastFailure.Flight != 2 {
			t.Fatalf("got %s\nof %+v", got, trace.TracedMessage)
		}
	})
}

func TestWhatIsMissingIsMarked(t *testing.T) {
	s := NewStore()
	s.Add(story[0])
	s.Add(story[2])
	trace := find(t, askAll(s, nil), 1)
	if got := outline(trace); got != "1: A error, ?<0 unknown" || trace.Attempts[0].Tree[1].Worker != -1 || trace.State != api.MessageReplaying || !slices.Equal(trace.Unreachable, []string{"m1"}) {
		t.Errorf("got %s of %+v", got, trace)
	}
	if trace, err := Find(t.Context(), askAll(s, nil), 2); !errors.Is(err, ErrNotFound) || len(trace.Unreachable) != 1 {
		t.Errorf("an unknown message gives %+v, %v", trace, err)
	}
	s.Add(unsampledFailure(7))
	if trace := find(t, s.Ask, 7); outline(trace) != "1: failed in B; 2: " || trace.State != api.MessageAcked {
		t.Errorf("a message that was never sampled is %+v", trace)
	}
}

func TestAnyHopsMakeATreeThatHasEachEdgeOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		edges := rapid.SliceOfN(rapid.Map(rapid.IntRange(1, 12), func(n int) measure.ID { return measure.ID(n) }), 0, 8)
		var hops []measure.Hop
		for _, edge := range edges.Draw(t, "recorded") {
			hops = append(hops, hop(1, edge, step("B", measure.Acked, edges.Draw(t, "children")...)))
		}
		first, seen := edges.Draw(t, "first"), map[measure.ID]bool{}
		for i, n := range Tree(flight(1, 1, 1, step("A", measure.Acked, first...)), hops) {
			if n.Parent >= i || (n.Parent < 0) != (i == 0) || seen[n.Edge] {
				t.Fatalf("node %d is %+v", i, n)
			}
			seen[n.Edge] = true
		}
		if slices.ContainsFunc(first, func(edge measure.ID) bool { return !seen[edge] }) {
			t.Fatalf("the tree has %v, and lacks one of %v", seen, first)
		}
	})
}

func TestATreeIsCutAtItsDepthAndItsSize(t *testing.T) {
	for width, want := range map[measure.ID]int{1: maxDepth + 1, 32: maxNodes} {
		var hops []measure.Hop
		for edge := range measure.ID(200) {
			var children []measure.ID
			for i := range width {
				children = append(children, edge*width+i+1)
			}
			hops = append(hops, hop(1, edge, step("B", measure.Acked, children...)))
		}
		tree := Tree(flight(1, 1, 1, hops[0].Step), hops)
		if len(tree) != want || !slices.ContainsFunc(tree, func(n api.Node) bool { return n.More > 0 }) {
			t.Errorf("a tree of width %d has %d nodes, want %d and a count of the rest", width, len(tree), want)
		}
	}
}

func TestAListIsLatestFirstOverAllMachines(t *testing.T) {
	a, b := NewStore(), NewStore()
	dead := failure(2, 4, 2, "C")
	dead.DeadLetter = true
	a.Add(measure.Events{Failures: []measure.Failure{failure(1, 1, 1, "B"), failure(2, 2, 1, "C")}})
	b.Add(measure.Events{Failures: []measure.Failure{failure(3, 3, 1, "C"), dead}})
	b.Add(sampled(9, measure.Acked))
	for query, want := range map[Query]string{
		{}:               "2 dead_letter 3 replaying 1 replaying 9 acked ",
		{Failed: true}:   "2 dead_letter 3 replaying 1 replaying ",
		{Component: "B"}: "1 replaying ",
		{Component: "A"}: "",
		{Limit: 2}:       "2 dead_letter 3 replaying ",
	} {
		list, err := List(t.Context(), askAll(a, b, nil), query)
		var got string
		for _, m := range list.Messages {
			got += fmt.Sprintf("%d %s ", m.ID, m.State)
		}
		if got != want || err != nil || list.Messages == nil || len(list.Unreachable) != 1 {
			t.Errorf("%+v lists %q and misses %v: %v", query, got, list.Unreachable, err)
		}
	}
}
