package cli

import (
	"testing"
	"time"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/measure"
)

func TestATraceShowsBranchesAndWhatWasNotRecorded(t *testing.T) {
	at := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	node := func(parent int, name, outcome string, wait time.Duration) api.Node {
		return api.Node{Parent: parent, Component: name, Outcome: outcome, Error: "slow", Tuple: "{}", Sent: at, Start: at.Add(wait), End: at.Add(wait + 1234567)}
	}
	tree := []api.Node{node(-1, "A", "timeout", 0), node(0, "B", "acked", -time.Second), node(1, "C", "timeout", time.Minute), {Component: "D", Worker: -1}}
	tree[1].More = 3
	got := traceText(api.Trace{
		TracedMessage: api.TracedMessage{ID: 255, Source: "A", Origin: "in.txt:3\nstate acked", Tuple: "{}", State: api.MessageDeadLetter},
		Attempts: []api.Attempt{
			{Flight: 1, Failure: &measure.Failure{Cause: "lost", Error: "a worker\tdied", Time: at, NextRetry: at.Add(2 * time.Second)}},
			{Flight: 5, Tree: tree, Failure: &measure.Failure{Component: "C", Cause: "timeout", Error: "slow", Attempt: 1, Time: at, DeadLetter: true}},
		},
	})
	const want = `message  00000000000000ff
state    dead letter
source   A
origin   in.txt:3\nstate acked
tuple    {}

flight 1: failed
  its tree was not sampled
  lost:      a worker\tdied
  attempts:  0 counted toward max_attempts
  next:      retry from A after 2s, at 2026-01-02T03:04:07Z

flights 2 to 4: not recorded

flight 5, replayed from A: failed in C[0], after B acked
  TASK          WORKER  WAITED  TOOK    OUTCOME        TUPLE
  A[0]          0       -       1.23ms  failed         {}
  ├─ B[0]       0       0s      1.23ms  acked          {}
  │  ├─ C[0]    0       1m0s    1.23ms  timeout: slow  {}
  │  └─ 3 more
  └─ D[0]       -       -       -       no record
  timeout:   slow
  attempts:  1 counted toward max_attempts
  next:      none; it became a dead letter at 2026-01-02T03:04:05Z
`
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}
