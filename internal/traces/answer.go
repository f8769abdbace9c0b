package traces

import (
	"context"
	"slices"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/measure"
)

// How many messages a list has if no limit is given, and at most.
const (
	DefaultLimit = 50
	MaxLimit     = 1000
)

// MaxRoots is how many trees a Question can ask for.
const MaxRoots = 256

// Query picks the messages of a list.
type Query struct {
	Failed bool `json:"failed,omitempty"`
	// Component picks those that it failed.
	Component string `json:"component,omitempty"`
	Limit     int    `json:"limit,omitempty"`
}

func (q Query) limit() int {
	if q.Limit <= 0 {
		return DefaultLimit
	}
	return min(q.Limit, MaxLimit)
}

func (q Query) picks(message measure.Events) bool {
	if q.Component != "" {
		return slices.ContainsFunc(message.Failures, func(f measure.Failure) bool { return f.Component == q.Component })
	}
	return !q.Failed || hasFailed(message)
}

// Question is what List and Find put to every machine. Whoever carries it, as JSON, need not look inside.
type Question struct {
	List *Query `json:"list,omitempty"`
	// Message asks for its failures and flights, and Roots for the hops of those trees.
	Message *measure.ID  `json:"message,omitempty"`
	Roots   []measure.ID `json:"roots,omitempty"`
	// Keep names the trees of messages that failed, which only their source's machine knows.
	Keep []measure.ID `json:"keep,omitempty"`
}

// Answer is one machine's. Its zero value is that of a machine that remembers nothing.
type Answer struct {
	Messages []api.TracedMessage `json:"messages,omitempty"`
	measure.Events
}

// Answer may be called on a nil Store.
func (s *Store) Answer(q Question) (a Answer) {
	if s == nil {
		return a
	}
	if q.List != nil {
		a.Messages = s.list(*q.List)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if q.Message != nil {
		a.Events = unpackMessage(s.entry(key{ofMessage, *q.Message}).message)
	}
	for _, root := range q.Roots[:min(len(q.Roots), MaxRoots)] {
		for _, hop := range s.entry(key{ofTree, root}).hops {
			a.Hops = append(a.Hops, boundedHop(hop.Unpack()))
		}
	}
	for _, root := range q.Keep {
		if tree := s.entries[ofTree][root]; tree != nil && tree.shelf != troubled {
			s.keepTree(root)
		}
	}
	return a
}

// Ask is the Ask of a topology that runs on this machine alone.
func (s *Store) Ask(_ context.Context, q Question) ([]Answer, []string, error) {
	return []Answer{s.Answer(q)}, nil, nil
}

// list unpacks with no lock held, so that it keeps no worker waiting.
func (s *Store) list(q Query) []api.TracedMessage {
	var messages []api.TracedMessage
	for id, packed := range s.messages(q.Failed || q.Component != "") {
		if message := unpackMessage(packed); q.picks(message) {
			messages = append(messages, summarize(id, message))
		}
	}
	return latest(messages, q.limit())
}

func (s *Store) messages(onlyFailed bool) map[measure.ID]measure.Packed[measure.Events] {
	s.mu.Lock()
	defer s.mu.Unlock()
	messages := map[measure.ID]measure.Packed[measure.Events]{}
	for id, e := range s.entries[ofMessage] {
		if !onlyFailed || e.shelf != healthy {
			messages[id] = e.message
		}
	}
	return messages
}

// unpackMessage bounds the events again, which puts their times back in UTC.
func unpackMessage(packed measure.Packed[measure.Events]) (message measure.Events) {
	message.Failures, message.Flights = Bounded(packed.Unpack())
	return message
}
