package traces

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/measure"
)

// Ask puts a question to the Store of every machine, and names the machines that did not answer.
type Ask func(context.Context, Question) (answers []Answer, unreachable []string, err error)

// ErrNotFound is Find's error for a message that no machine remembers.
var ErrNotFound = errors.New("no such message is remembered: it was neither sampled nor failed, or newer ones have taken its place")

// List returns the latest messages that the query picks.
func List(ctx context.Context, ask Ask, q Query) (api.Traces, error) {
	answers, unreachable, err := ask(ctx, Question{List: &q})
	if err != nil {
		return api.Traces{}, err
	}
	messages := []api.TracedMessage{}
	for _, a := range answers {
		messages = append(messages, a.Messages...)
	}
	return api.Traces{Messages: latest(messages, q.limit()), Unreachable: unreachable}, nil
}

// Find returns all that is known of a message. It asks twice: for the message's
// roots, and then for their hops. With ErrNotFound, the Trace has Unreachable alone.
func Find(ctx context.Context, ask Ask, id measure.ID) (api.Trace, error) {
	answers, unreachable, err := ask(ctx, Question{Message: &id})
	if err != nil {
		return api.Trace{}, err
	}
	message := joined(answers)
	if len(message.Failures)+len(message.Flights) == 0 {
		return api.Trace{Unreachable: unreachable}, ErrNotFound
	}
	second := Question{Roots: rootsOf(message.Flights)}
	if hasFailed(message) {
		second.Keep = second.Roots
	}
	if len(second.Roots) > 0 {
		answers, missed, err := ask(ctx, second)
		if err != nil {
			return api.Trace{}, err
		}
		message.Hops = joined(answers).Hops
		unreachable = slices.Compact(slices.Sorted(slices.Values(slices.Concat(unreachable, missed))))
	}
	return api.Trace{TracedMessage: summarize(id, message), Attempts: attemptsOf(message), Unreachable: unreachable}, nil
}

func joined(answers []Answer) (all measure.Events) {
	for _, a := range answers {
		all.Failures, all.Flights, all.Hops = append(all.Failures, a.Failures...), append(all.Flights, a.Flights...), append(all.Hops, a.Hops...)
	}
	return all
}

// latest sorts messages, and keeps the latest record of each of the first few.
func latest(messages []api.TracedMessage, limit int) []api.TracedMessage {
	slices.SortFunc(messages, func(a, b api.TracedMessage) int { return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(b.ID, a.ID)) })
	seen := map[measure.ID]bool{}
	return slices.DeleteFunc(messages, func(m api.TracedMessage) bool {
		if len(seen) == limit || seen[m.ID] {
			return true
		}
		seen[m.ID] = true
		return false
	})
}

// summarize takes a message's state from its latest flight, of which a failure says the most.
func summarize(id measure.ID, message measure.Events) api.TracedMessage {
	m := api.TracedMessage{ID: id}
	for _, f := range message.Flights {
		if m.State == "" || f.Number >= m.Flights {
			m.Source, m.Origin, m.Tuple, m.Time, m.Flights = f.Component, f.Origin, f.Tuple, f.End, f.Number
			if m.State = api.MessageReplaying; f.Outcome == measure.Acked {
				m.State = api.MessageAcked
			}
		}
	}
	for _, f := range message.Failures {
		if m.LastFailure == nil || f.Flight >= m.LastFailure.Flight {
			m.LastFailure = &f
		}
	}
	if f := m.LastFailure; f != nil && (m.State == "" || f.Flight >= m.Flights) {
		m.Source, m.Origin, m.Tuple, m.Time, m.Flights = f.Source, f.Origin, f.Tuple, f.Time, f.Flight
		if m.State = api.MessageReplaying; f.DeadLetter {
			m.State = api.MessageDeadLetter
		}
	}
	return m
}

func attemptsOf(message measure.Events) []api.Attempt {
	var attempts []api.Attempt
	attempt := func(number int, root measure.ID) *api.Attempt {
		i := slices.IndexFunc(attempts, func(a api.Attempt) bool { return a.Root == root })
		if i < 0 {
			i, attempts = len(attempts), append(attempts, api.Attempt{Flight: number, Root: root})
		}
		return &attempts[i]
	}
	for _, f := range message.Flights {
		if a := attempt(f.Number, f.Root); !f.Unsampled {
			a.Tree = Tree(f, message.Hops)
		}
	}
	for _, f := range message.Failures {
		attempt(f.Flight, f.Root).Failure = &f
	}
	slices.SortStableFunc(attempts, func(a, b api.Attempt) int { return cmp.Compare(a.Flight, b.Flight) })
	return attempts
}
