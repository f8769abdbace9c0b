package shamal

import (
	"errors"
	"runtime"
	"strconv"
	"strings"

	"github.com/shamal-stream/shamal/guest-sdk/go/internal/abi"
)

// maxFrames bounds the stack in a panic's message.
const maxFrames = 8

// instance answers the host's calls.
type instance struct {
	task Task
	role role
}

func connect(c Component, host abi.Host) *instance {
	in := &instance{task: Task{out: records{host: host}}}
	in.role = c.bind(&in.task)
	in.task.state = keyed{declared: in.role.stateful, cells: &batch{ofCells: true}}
	return in
}

func (in *instance) call(call, size int32) int32 {
	result, err := in.serve(call, size)
	if err != nil {
		in.task.out.host.Abort(err.Error())
	}
	in.task.writeMetrics()
	in.task.out.flush()
	return result
}

func (in *instance) serve(call, size int32) (int32, error) {
	defer in.abortOnPanic()
	switch call {
	case abi.Describe:
		return 0, in.describe()
	case abi.Open:
		return 0, in.open(size)
	case abi.Close:
		return 0, callIfSet(in.role.close, &in.task)
	}
	return in.role.serve(call, size)
}

func (in *instance) describe() error {
	if err := in.declare(); err != nil {
		return err
	}
	out := &in.task.out
	out.end(appendDescription(out.begin(abi.OpDescription, 0, 0), in.role.kind, in.role.stateful, in.task.streams))
	return nil
}

func (in *instance) open(size int32) error {
	if err := in.declare(); err != nil {
		return err
	}
	context := make([]byte, size)
	in.task.out.host.Input(context)
	in.task.setContext(context)
	return callIfSet(in.role.open, &in.task)
}

func (in *instance) declare() (err error) {
	if in.role.missing != "" {
		return errors.New("the " + in.role.kind + " has no " + in.role.missing + " function")
	}
	in.task.streams, err = declare(in.role.fields, in.role.streams)
	in.task.defaultStream = in.task.findStream(defaultStream)
	return err
}

// abortOnPanic aborts while the panicking frames are still on the stack, so that
// it can name them.
func (in *instance) abortOnPanic() {
	var message string
	switch cause := recover().(type) {
	case nil:
		return
	case *fieldError:
		in.task.rejectHeld(cause)
		in.task.out.host.Abort(cause.Error())
	case string:
		message = cause
	case error:
		message = cause.Error()
	case interface{ String() string }:
		message = cause.String()
	default:
		panic(cause) // The runtime can print any value, and stderr is the log.
	}
	in.task.out.host.Abort("panic: " + message + panicStack())
}

// panicStack lists the innermost frames that are not the runtime's or the SDK's.
// The host cannot: Go unwinds the WebAssembly stack whenever it grows or switches its own.
func panicStack() (stack string) {
	var callers [32]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(1, callers[:])])
	frame, more := frames.Next()
	sdk, link := strings.TrimSuffix(frame.Function, "panicStack"), ", at "
	for shown := 0; more && shown < maxFrames && frame.Function != sdk+"(*instance).call"; {
		frame, more = frames.Next()
		name := frame.Function
		if !strings.HasPrefix(name, sdk) && !strings.HasPrefix(name, "runtime.") && !strings.HasPrefix(name, "internal/") {
			stack += link + lastElement(name) + " (" + lastElement(frame.File) + ":" + strconv.Itoa(frame.Line) + ")"
			shown, link = shown+1, ", from "
		}
	}
	return stack
}

func lastElement(path string) string { return path[strings.LastIndexByte(path, '/')+1:] }

func callIfSet[T any](hook func(T) error, argument T) error {
	if hook == nil {
		return nil
	}
	return hook(argument)
}
