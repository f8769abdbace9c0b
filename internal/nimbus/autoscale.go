package nimbus

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"github.com/shamal-stream/shamal/internal/advise"
	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
)

const (
	// lookPeriod is about what recent figures span.
	lookPeriod = 10 * time.Second
	// autoscaler stands in the audit log where a token's id would.
	autoscaler = "autoscale"
)

// Autoscale rebalances the bolts that ask for it, until ctx ends. The leader runs it. Two that
// overlap do no harm, since a step is stored only if the topology is still as it was looked at.
func Autoscale(ctx context.Context, config Config) {
	s, updates := &server{Config: config}, make(chan *cluster.Update)
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { s.Store.Follow(ctx, cluster.TenantsAndTopologies, updates, s.Log) })
	// A record stands still while its topology runs, so any news of it starts its watch afresh.
	watches := map[cluster.Key]context.CancelFunc{}
	for {
		select {
		case update := <-updates:
			for key, stop := range watches {
				if _, changed := update.Topologies[key]; changed || update.Whole || slices.Contains(update.Unreadable, key) {
					stop()
					delete(watches, key)
				}
			}
			for key, t := range update.Topologies {
				if isScalable(t) {
					watch, stop := context.WithCancel(ctx)
					watches[key] = stop
					running.Go(func() { s.keepScaling(watch, t) })
				}
			}
		case <-ctx.Done():
			return
		}
	}
}

func isScalable(t *cluster.Topology) bool {
	if !t.Exists() || t.Want.Cooldown == 0 || t.Run == nil || t.Next != nil || !t.Run.Active {
		return false
	}
	state, _ := stateOf(t)
	return state == api.StateRunning && !slices.ContainsFunc(t.Changes, func(c cluster.Change) bool { return c.State == api.ChangePending })
}

// lastChanged starts the cool-down. It is read from the record, and so outlives a nimbus.
func lastChanged(t *cluster.Topology) time.Time {
	if len(t.Changes) == 0 {
		return t.Run.Since
	}
	last := t.Changes[len(t.Changes)-1]
	changed := later(t.Run.Since, last.Ordered)
	if last.Action == cluster.ActionRebalance && last.State == api.ChangeFailed {
		// It would probably fail again, and each try pauses the stream.
		const extraCooldowns = 9
		return changed.Add(extraCooldowns * t.Want.Cooldown)
	}
	return changed
}

func (s *server) keepScaling(ctx context.Context, t *cluster.Topology) {
	log, complaints := s.Log.With(zap.Stringer("topology", t.Key)), rate.Sometimes{Interval: 10 * time.Minute}
	var scaler advise.Scaler
	for looks := time.Tick(min(t.Want.Cooldown, lookPeriod)); ; {
		select {
		case <-looks:
		case <-ctx.Done():
			return
		}
		step, due, err := s.look(ctx, t, &scaler)
		if due {
			// The step's own news ends ctx, and may come before its answer.
			if err = s.takeStep(context.WithoutCancel(ctx), t, step); err == nil {
				log.Info("autoscaled", zap.String("bolt", step.Bolt), zap.Int("from", step.From), zap.Int("to", step.To), zap.String("why", step.Why))
				return
			}
		}
		if err != nil && ctx.Err() == nil && !errors.Is(err, errOvertaken) {
			scaler.Forget()
			complaints.Do(func() { log.Warn("cannot autoscale", zap.Error(err)) })
		}
	}
}

func (s *server) look(ctx context.Context, t *cluster.Topology, scaler *advise.Scaler) (step advise.Step, due bool, err error) {
	metrics, err := s.metricsOf(ctx, t)
	var room advise.Room
	// Learning the room takes a question to every machine.
	if err == nil && advise.For(metrics, room).Kind != api.BottleneckNone {
		room, err = s.roomOf(ctx, t)
	}
	if err == nil && ctx.Err() == nil {
		step, due = scaler.Next(metrics, room, lastChanged(t), time.Now())
	}
	return step, due, err
}

var errOvertaken = errors.New("the topology has changed since it was measured")

// takeStep orders a rebalance, unless the topology is no longer as it was seen.
func (s *server) takeStep(ctx context.Context, seen *cluster.Topology, step advise.Step) error {
	entry := &api.AuditEntry{
		Tenant: seen.Tenant, Token: autoscaler, Action: cluster.ActionRebalance, Object: seen.Name,
		Detail: fmt.Sprintf("%s from %d to %d executors, since %s", step.Bolt, step.From, step.To, step.Why),
	}
	ctx = cluster.WithAudit(ctx, entry)
	_, err := s.change(ctx, seen.Key, cluster.ActionRebalance, func(e *cluster.Edit, c *cluster.Change) error {
		if !e.Equal(seen) {
			return errOvertaken
		}
		return s.reshapeTo(ctx, e, c, &api.Rebalance{Parallelism: map[string]int{step.Bolt: step.To}})
	})
	return err
}
