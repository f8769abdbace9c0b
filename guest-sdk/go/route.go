package shamal

import "github.com/shamal-stream/shamal/guest-sdk/go/internal/abi"

// Route says where a bolt's emit goes. Its methods return changed copies, and
// nothing is sent until Emit.
type Route struct {
	task    *Task
	anchors []Tuple
	stream  int
	direct  uint32
	// followsInput anchors to whichever tuple a basic bolt is executing.
	followsInput bool
}

func newRoute(task *Task) Route {
	return Route{task: task, stream: task.defaultStream, direct: abi.AnyTask}
}

// Stream chooses a declared stream. Any other name is a panic.
func (r Route) Stream(name string) Route {
	r.stream = r.task.stream(name)
	return r
}

// Direct chooses the receiving task, from 0 to below [Task.DirectTasks].
func (r Route) Direct(task int) Route {
	r.direct = directTask(task)
	return r
}

// Emit sends a tuple of these fields.
func (r Route) Emit(fields ...Field) {
	if r.stream < 0 {
		r.task.undeclared(defaultStream)
	}
	out := &r.task.out
	for i := range r.anchors {
		// The host must see this mistake in the order that it was made.
		if id := r.anchors[i].inputID(); out.ackFrom <= id && id < out.ackTo {
			out.writeAcks()
		}
	}
	b := abi.AppendUint32(out.begin(abi.OpEmit, 0, uint16(r.stream)), r.direct)
	if r.followsInput && r.task.current != 0 {
		b = abi.AppendUint64(abi.AppendUint32(b, 1), r.task.current)
	} else {
		b = abi.AppendUint32(b, uint32(len(r.anchors)))
		for i := range r.anchors {
			b = abi.AppendUint64(b, r.anchors[i].id)
		}
	}
	out.end(appendMap(b, fields))
}
