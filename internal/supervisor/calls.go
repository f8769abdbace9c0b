package supervisor

import (
	"context"
	"slices"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/control"
)

// service finds what answers a call of one of the slot's processes.
func (s *slot) service(method string) component.Service {
	switch {
	case method == control.StoreLetters:
		return control.JSONService(s.group.storeLetters)
	case method == control.SecurePositions:
		return func(ctx context.Context, _ []byte) ([]byte, error) { return nil, s.group.config.Positions.Secure(ctx) }
	case method == control.Restore && s.checkpoints != nil:
		return s.restore
	case method == control.Checkpoint && s.checkpoints != nil:
		return s.checkpoint
	}
	return s.group.config.Services[method]
}

// Hosts reports whether a task runs in this group. The task may be one from before a rebalance.
func (g *Group) Hosts(name string, task int) bool { return g.hostOf(name, task) != nil }

func (g *Group) hostOf(name string, task int) *slot {
	worker := g.senders(name, task)
	if at := slices.IndexFunc(g.slots, func(s *slot) bool { return s.index == worker }); at >= 0 {
		return g.slots[at]
	}
	return nil
}

// Call asks what the worker of a task serves. The error is control.ErrUnserved if
// that worker is not here or not ready, and control.ErrHungUp if it died under the call.
func (g *Group) Call(ctx context.Context, name string, task int, method string, request []byte) ([]byte, error) {
	if s := g.hostOf(name, task); s != nil {
		if p := s.snapshot().process; p != nil {
			return p.line.Call(ctx, method, request)
		}
	}
	return nil, control.ErrUnserved
}
