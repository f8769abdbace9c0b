package engine

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/internal/component"
)

// task is what spout and bolt tasks share: the life of their instances.
type task struct {
	worker   *Worker
	node     *node
	index    int
	source   *source
	metrics  *metrics
	meter    meter
	restarts atomic.Int64
	// fruitless counts the instances in a row that broke having done nothing.
	fruitless int
	ended     bool
	// stage is the one in the task's position, which may be an earlier process's.
	stage stage
}

const (
	maxFruitless = 3
	reopenDelay  = 100 * time.Millisecond
)

func (t *task) fields() []zap.Field {
	return []zap.Field{zap.String("component", t.node.Name), zap.Int("task", t.index)}
}

func (t *task) context() component.Task {
	context := component.Task{
		Topology: t.worker.topology.Name, Component: t.node.Name, Index: t.index, Count: t.node.Tasks,
		DirectTasks: t.node.directTasks(), MaxTupleSize: t.worker.maxTupleSize,
		Log: t.worker.log.With(t.fields()...), Metrics: t.metrics, Reopened: t.stage != untouched, Wake: func() {},
		Supervisor: t.worker.supervisor,
	}
	for _, input := range t.node.Inputs {
		context.Inputs = append(context.Inputs, component.Source{Component: input.From, Stream: input.Stream})
		context.Keys = append(context.Keys, input.Fields)
	}
	for _, subscribers := range t.node.subscribers {
		context.Read = append(context.Read, len(subscribers) > 0)
	}
	return context
}

// openInstance tries until it has an instance, or the task has to give up.
func openInstance[T any](t *task, open func(context.Context, component.Task) (T, error), given component.Task) (T, error) {
	for {
		instance, err := open(t.worker.ctx, given)
		if err == nil {
			return instance, nil
		}
		if err := t.broke(err, true); err != nil {
			return instance, err
		}
	}
}

// broke takes the error that ended an instance. It returns nil if another should be opened.
func (t *task) broke(err error, fruitless bool) error {
	if stopping := t.worker.ctx.Err(); stopping != nil {
		return stopping
	}
	if component.IsFatal(err) {
		return fmt.Errorf("%s: %w", t.node, err)
	}
	if !fruitless {
		t.fruitless = 0
	} else if t.fruitless++; t.fruitless >= maxFruitless {
		return fmt.Errorf("%s failed %d times in a row without getting any work done: %w", t.node, t.fruitless, err)
	}
	t.restarts.Add(1)
	t.logTrouble("instance failed; starting a new one", err.Error())
	if fruitless {
		return t.worker.wait(nil, time.Duration(t.fruitless)*reopenDelay)
	}
	return nil
}

func (t *task) logTrouble(what, detail string) {
	if log := t.worker.troubleLog.next(t.node.Name + what); log != nil {
		log.Error(what, append(t.fields(), zap.String("error", detail))...)
	}
}

// end closes the task's instance, if it has one, and tells the bolts downstream.
// The position comes first: a task that has announced its end must never run again.
func (t *task) end(instance io.Closer, finished bool) error {
	if instance != nil {
		if err := instance.Close(); err != nil && t.worker.ctx.Err() == nil {
			t.logTrouble("close failed", err.Error())
		}
	}
	last := t.stage
	if finished {
		last = ended
	}
	if err := t.reach(last); err != nil {
		return err
	}
	if t.ended = true; finished {
		t.endMarks()
	}
	t.worker.markers.taskEnded(t.node, finished)
	return nil
}

// reach saves the task's stage, with its cursor if that has moved.
func (t *task) reach(next stage) error {
	t.stage = next
	return t.source.saveChange(func(p *position) { p.stage = next })
}

// failure blames this task.
func (t *task) failure(cause component.Cause, reason string) failure {
	return failure{cause: cause, by: t.node, task: t.index, reason: clipReason(reason)}
}

// summary leaves out the stack that may follow an error's first line. The log has it.
func summary(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}
