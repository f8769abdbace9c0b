package worker

import (
	"bytes"
	"context"
	"sync"

	"github.com/shamal-stream/shamal/internal/control"
)

// positions is the engine's Positions, kept by the supervisor. A save needs no
// answer: what is in the pipe outlives this process, and the supervisor reads
// it all before it starts another.
type positions struct {
	events *control.Writer
	line   *control.Line

	mu     sync.Mutex
	latest map[taskKey][]byte
}

type taskKey struct {
	component string
	index     int
}

func newPositions(saved []control.Position, events *control.Writer, line *control.Line) *positions {
	p := &positions{events: events, line: line, latest: map[taskKey][]byte{}}
	for _, position := range saved {
		p.latest[taskKey{position.Component, position.Task}] = position.Data
	}
	return p
}

func (p *positions) Load(component string, task int) []byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	return bytes.Clone(p.latest[taskKey{component, task}])
}

func (p *positions) Save(component string, task int, position []byte) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := taskKey{component, task}
	p.latest[key] = append(p.latest[key][:0], position...)
	return p.events.SendPosition(control.Position{Component: component, Task: task, Data: position})
}

func (p *positions) Secure(ctx context.Context) error {
	_, err := p.line.Call(ctx, control.SecurePositions, nil)
	return err
}
