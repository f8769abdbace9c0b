package machine

import (
	"context"
	"sync"

	"github.com/shamal-stream/shamal/internal/measure"
	"github.com/shamal-stream/shamal/internal/otlp"
	"github.com/shamal-stream/shamal/internal/traces"
)

// traced returns what takes the workers' events: the topology's record, and the operator's exporter if there is one.
func (s *share) traced() func(measure.Events) {
	exporter := s.machine.config.Exporter
	if exporter == nil {
		return s.record.traces.Add
	}
	source := &otlp.Source{Tenant: s.key.Tenant, Topology: s.key.Name, Ask: (&relay{share: s}).askTraces}
	return func(events measure.Events) {
		s.record.traces.Add(events)
		exporter.Add(source, events)
	}
}

// askTraces is the traces.Ask of the run's machines. It leaves out those that do not answer, and does not name them.
func (r *relay) askTraces(ctx context.Context, q traces.Question) ([]traces.Answer, []string, error) {
	s := r.share
	names := s.orders.Load().Machines()
	answers := make([]traces.Answer, len(names))
	var asking sync.WaitGroup
	for i, name := range names {
		asking.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, askLimit)
			defer cancel()
			if name == s.key.Machine {
				answers[i] = s.record.traces.Answer(q)
			} else if peer, err := r.peer(ctx, name); err == nil {
				answers[i], _ = r.asker.Traces(ctx, peer, s.topology.ID, q)
			}
		})
	}
	asking.Wait()
	return answers, nil, nil
}
