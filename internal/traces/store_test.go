package traces

import (
	"encoding/json"
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shamal-stream/shamal/internal/measure"
)

// sampled is a message's first flight, through one bolt.
func sampled(id measure.ID, outcome string) measure.Events {
	return measure.Events{Flights: []measure.Flight{flight(id, id, 1, step("A", outcome, 1))}, Hops: []measure.Hop{hop(id, 1, step("B", outcome))}}
}

func unsampledFailure(id measure.ID) measure.Events {
	return measure.Events{
		Failures: []measure.Failure{failure(id, id, 1, "B")},
		Flights:  []measure.Flight{{Message: id, Root: id + 1<<40, Number: 2, Unsampled: true, Step: step("A", measure.Acked)}},
	}
}

// floodSize is more than any shelf holds.
const floodSize = 10000

func flood(s *Store, first measure.ID, events func(measure.ID) measure.Events) {
	for id := range measure.ID(floodSize) {
		s.Add(events(first + id))
	}
}

func healthyMessage(id measure.ID) measure.Events { return sampled(id, measure.Acked) }

func remembers(t *testing.T, s *Store, id measure.ID) bool {
	_, err := Find(t.Context(), s.Ask, id)
	return !errors.Is(err, ErrNotFound)
}

func TestAFloodEvictsTheOldestOfItsOwnKindOnly(t *testing.T) {
	kinds := []func(measure.ID) measure.Events{healthyMessage, unsampledFailure, func(id measure.ID) measure.Events { return sampled(id, "error") }}
	for flooded, events := range kinds {
		s := NewStore()
		for kind, one := range kinds {
			s.Add(one(measure.ID(kind)))
		}
		flood(s, 100, events)
		for kind := range kinds {
			if got := remembers(t, s, measure.ID(kind)); got != (kind != flooded) {
				t.Errorf("after a flood of kind %d, the message of kind %d is remembered: %v", flooded, kind, got)
			}
		}
		if !remembers(t, s, 100+floodSize-1) {
			t.Errorf("the latest of a flood of kind %d is gone", flooded)
		}
	}
}

func TestAFailedTreeOnceSeenKeepsItsAckedHopsOnOtherMachines(t *testing.T) {
	source, other := NewStore(), NewStore()
	source.Add(measure.Events{Flights: []measure.Flight{flight(1, 1, 1, step("A", "timeout", 1))}})
	other.Add(measure.Events{Hops: []measure.Hop{hop(1, 1, step("B", measure.Acked))}})
	find(t, askAll(source, other), 1)
	flood(other, 100, healthyMessage)
	if got := outline(find(t, askAll(source, other), 1)); got != "1: A timeout, B<0 acked" {
		t.Error(got)
	}
}

func TestALongStoryKeepsItsFirstFlightAndItsLatest(t *testing.T) {
	s := NewStore()
	for number := 1; number <= 100; number++ {
		events := measure.Events{Failures: []measure.Failure{failure(1, measure.ID(number), number, "B")}}
		s.Add(events)
		s.Add(events)
	}
	var numbers []int
	for _, a := range find(t, s.Ask, 1).Attempts {
		numbers = append(numbers, a.Flight)
	}
	if !slices.Equal(numbers, []int{1, 86, 87, 88, 89, 90, 91, 92, 93, 94, 95, 96, 97, 98, 99, 100}) {
		t.Errorf("the flights are %v", numbers)
	}
}

func TestALargeTreeHasRoomForTheHopThatFailed(t *testing.T) {
	s := NewStore()
	for edge := range measure.ID(1000) {
		s.Add(measure.Events{Hops: []measure.Hop{hop(1, edge, step("B", measure.Acked))}})
	}
	s.Add(measure.Events{Hops: []measure.Hop{hop(1, 1000, step("C", "error"))}})
	if hops := s.Answer(Question{Roots: []measure.ID{1}}).Hops; len(hops) > maxTreeHops || hops[len(hops)-1].Component != "C" {
		t.Errorf("%d hops are kept, and the last is %+v", len(hops), hops[len(hops)-1])
	}
}

func heapSize() int {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestMemoryIsBoundedWhateverAWorkerSends(t *testing.T) {
	s, before := NewStore(), heapSize()
	for id := range measure.ID(1500) {
		huge := strings.Repeat("é", 8<<10)
		wild := measure.Step{Component: huge, Outcome: huge, Error: huge, Tuple: huge, More: -5, End: time.Unix(1<<50, 0)}
		for edge := range measure.ID(100) {
			wild.Children = append(wild.Children, measure.Child{Edge: edge, Component: huge})
		}
		f := measure.Failure{Message: id + 1<<32, Source: huge, Origin: huge, Tuple: huge, Component: huge, Module: huge, Cause: huge, Error: huge, Time: wild.End}
		s.Add(measure.Events{Failures: []measure.Failure{f}, Flights: []measure.Flight{flight(id, id, 1, wild)}, Hops: []measure.Hop{hop(id, 1, wild)}})
	}
	flood(s, 1<<33, healthyMessage)
	if grown := heapSize() - before; grown > 4<<20 {
		t.Errorf("the store holds %d bytes", grown)
	}
	for _, id := range []measure.ID{1499, 1499 + 1<<32} {
		if text, err := json.Marshal(find(t, s.Ask, id)); err != nil || len(text) > 32<<10 || strings.Contains(string(text), `\ufffd`) {
			t.Errorf("message %s is %d bytes of JSON: %v", id, len(text), err)
		}
	}
}

// usual is a message as the engine traces it, through one bolt. Its texts share no memory with another's.
func usual(id measure.ID, outcome string) measure.Events {
	events := sampled(id, outcome)
	for _, s := range []*measure.Step{&events.Flights[0].Step, &events.Hops[0].Step} {
		s.Start, s.End, s.Tuple = time.Now(), time.Now(), strings.Repeat("x", 60)
	}
	return events
}

// What a store holds when full is how far its supervisor grows, long after a topology has started.
func TestAFullStoreIsSmallAndRemembersMuch(t *testing.T) {
	s, before := NewStore(), heapSize()
	flood(s, 1<<32, func(id measure.ID) measure.Events { return usual(id, measure.Acked) })
	flood(s, 2<<32, func(id measure.ID) measure.Events { return usual(id, "error") })
	flood(s, 3<<32, unsampledFailure)
	if grown := heapSize() - before; grown > 3<<20 {
		t.Errorf("the store holds %d bytes", grown)
	}
	for kind, least := range map[measure.ID]measure.ID{1: 1400, 2: 1500, 3: 800} {
		if !remembers(t, s, kind<<32+floodSize-least) {
			t.Errorf("it has fewer than %d messages of kind %d", least, kind)
		}
	}
}

func TestATreeOfHugeHopsIsCutAndNotForgotten(t *testing.T) {
	s, huge := NewStore(), step("B", measure.Acked)
	for range maxChildren {
		huge.Children = append(huge.Children, measure.Child{Component: strings.Repeat("x", maxName)})
	}
	for edge := range measure.ID(maxTreeHops) {
		s.Add(measure.Events{Hops: []measure.Hop{hop(1, edge, huge)}})
	}
	s.Add(measure.Events{Hops: []measure.Hop{hop(1, 1000, step("C", "error"))}})
	if hops := s.Answer(Question{Roots: []measure.ID{1}}).Hops; hops[0].Edge != 0 || hops[len(hops)-1].Component != "C" {
		t.Errorf("it has the edges from %v to %v", hops[0].Edge, hops[len(hops)-1].Edge)
	}
}

func TestAFullStoreGrowsNoMore(t *testing.T) {
	s, next := NewStore(), measure.ID(1<<32)
	heapAfter := func(floods int) int {
		for range floods {
			flood(s, next, func(id measure.ID) measure.Events {
				return []measure.Events{usual(id, measure.Acked), usual(id, "error"), unsampledFailure(id)}[id%3]
			})
			next += floodSize
		}
		defer runtime.KeepAlive(s)
		return heapSize()
	}
	full := heapAfter(1)
	if grown := heapAfter(12) - full; grown > 128<<10 {
		t.Errorf("it has gained %d bytes since it was full", grown)
	}
}
