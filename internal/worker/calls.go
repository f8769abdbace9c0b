package worker

import (
	"sync"

	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/control"
)

// switchboard is the worker's end of the line to its supervisor, and a component.Supervisor.
type switchboard struct {
	*control.Line
	services sync.Map
}

func newSwitchboard(events *control.Writer, log *zap.Logger) *switchboard {
	b := new(switchboard)
	b.Line = control.NewLine(func(kind control.Kind, payload []byte) {
		if err := events.Send(kind, payload); err != nil {
			log.Debug("cannot reach the supervisor", zap.Error(err))
		}
	}, func(method string) component.Service {
		if service, served := b.services.Load(method); served {
			return *service.(*component.Service)
		}
		return nil
	})
	return b
}

func (b *switchboard) Serve(method string, service component.Service) (stop func()) {
	b.services.Store(method, &service)
	return func() { b.services.CompareAndDelete(method, &service) }
}
