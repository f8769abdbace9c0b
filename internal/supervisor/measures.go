package supervisor

import (
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/shamal-stream/shamal/internal/measure"
)

// Measure has every worker's figures as it last gave them, with the work of its
// dead processes added in. Workers give them each second while they are busy, and at Refresh.
func (g *Group) Measure() measure.Reading {
	all := measure.Reading{Time: time.Now()}
	for _, s := range g.slots {
		state := s.snapshot()
		for _, w := range state.reading.Workers {
			w.Restarts = state.worker.Restarts
			all.Workers = append(all.Workers, w)
		}
		all.Tasks = append(all.Tasks, state.reading.Tasks...)
	}
	return all
}

// takeReading keeps a worker's word to its own tasks, and its secrets out of their keys.
func (s *slot) takeReading(state *slotState, r measure.Reading, resident int64) {
	r.Workers = r.Workers[:min(len(r.Workers), 1)]
	for i := range r.Workers {
		r.Workers[i].Index, r.Workers[i].Memory = s.index, resident
	}
	for i := range r.Tasks {
		r.Tasks[i].Worker, r.Tasks[i].HotKey.Key = s.index, s.group.config.Redactor.Text(r.Tasks[i].HotKey.Key)
	}
	state.reading = r.Carry(state.pastReading)
}

// passOn adds what workers do not know to their events, and hides secrets.
func (g *Group) passOn(events *measure.Events) {
	if events == nil || g.config.Traced == nil {
		return
	}
	hide := func(texts ...*string) {
		for _, text := range texts {
			*text = g.config.Redactor.Text(*text)
		}
	}
	for i := range events.Failures {
		f := &events.Failures[i]
		f.Module = g.digests()[f.Component]
		hide(&f.Error, &f.Origin, &f.Tuple)
	}
	for i := range events.Flights {
		f := &events.Flights[i]
		hide(&f.Error, &f.Origin, &f.Tuple)
	}
	for i := range events.Hops {
		hide(&events.Hops[i].Error, &events.Hops[i].Tuple)
	}
	g.config.Traced(*events)
}

func (g *Group) digestModules() map[string]string {
	digests := map[string]string{}
	for _, module := range g.config.Checked.Modules {
		digest := fmt.Sprintf("sha256:%x", sha256.Sum256(module.Wasm))
		for _, name := range module.Components {
			digests[name] = digest
		}
	}
	return digests
}
