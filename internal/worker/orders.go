package worker

import (
	"encoding/json"
	"fmt"

	"github.com/shamal-stream/shamal/internal/control"
)

// obey carries out any order but a halt, and does not wait for its effect.
func (s *share) obey(kind control.Kind, payload []byte) error {
	switch kind {
	case control.KindStart:
		start := new(control.Start)
		if err := json.Unmarshal(payload, start); err != nil {
			return err
		}
		s.steer(func() { s.draining, s.inactive = s.draining || start.Draining, start.Inactive })
		s.started <- start
	case control.KindDrain:
		s.steer(func() { s.draining = true })
	case control.KindActivate, control.KindDeactivate:
		s.steer(func() { s.inactive = kind == control.KindDeactivate })
	case control.KindGrants:
		return s.regrant(payload)
	case control.KindReport:
		s.sendStatus(s.measureNow)
	case control.KindCall, control.KindAnswer, control.KindCancel:
		return s.supervisor.Hear(kind, payload)
	default:
		return fmt.Errorf("%w: an order of unknown kind %d", control.ErrProtocol, kind)
	}
	return nil
}

// steer makes a change, and brings the engine, if there is one yet, into line.
func (s *share) steer(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if change(); s.engine == nil {
		return
	}
	s.engine.SetActive(!s.inactive)
	if s.draining {
		s.engine.Stop()
	}
}
