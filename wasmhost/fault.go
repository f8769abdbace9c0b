package wasmhost

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/wasmhost/internal/guestlog"
	"github.com/shamal-stream/shamal/wasmhost/internal/wasi"
)

const (
	// maxReasonSize bounds a guest's own words in an error or a dead letter.
	maxReasonSize = 4 << 10
	// maxShownSize bounds a name or a line that an error quotes.
	maxShownSize = 200
	maxFrames    = 12
)

// stopped carries the host's reason for ending a guest through wazero, which
// recovers the panic. A panic is the only way to unwind a guest.
type stopped struct{ error }

// stop ends the guest. Only code that the guest has called may use it.
func stop(why error) { panic(stopped{why}) }

func stopIf(err error) {
	if err != nil {
		stop(err)
	}
}

// abort is a guest's own reason for stopping.
type abort string

func (a abort) Error() string { return cmp.Or(string(a), "the guest aborted, and gave no reason") }

func violation(format string, args ...any) error {
	return fmt.Errorf("the guest broke the ABI: "+format, args...)
}

func (in *instance) timedOut() error {
	why := in.role.overdue()
	if in.watch.waited > maxFreeWait {
		why += fmt.Sprintf(", and has used up its %v of waiting for HTTP", maxFreeWait)
	}
	return fmt.Errorf("%w after %v (limits.timeout): %s", component.ErrTimeout, in.watch.timeout, why)
}

// fail records and returns the explanation of an error from wazero: one line
// that says why, then the guest's stack.
func (in *instance) fail(err error) error {
	in.log.Flush()
	headline, trace, _ := strings.Cut(err.Error(), "\nwasm stack trace:\n")
	var byHost stopped
	if errors.As(err, &byHost) {
		in.failure = fmt.Errorf("%w%s", byHost.error, in.shortStack(trace))
		return in.failure
	}
	why := in.crashReason(err, headline)
	if in.memory.Refused {
		why = fmt.Sprintf("the guest ran out of memory at %s (limits.memory): %s", byteSize(in.definition.options.Memory), why)
	}
	in.failure = errors.New(why + in.shortStack(trace))
	return in.failure
}

func (in *instance) crashReason(err error, headline string) string {
	if aborted, ok := errors.AsType[abort](err); ok {
		return aborted.Error()
	}
	if line := in.log.CrashLine(); line != "" {
		return line
	}
	var why string
	if exit, ok := errors.AsType[wasi.Exit](err); ok {
		why = "the guest " + exit.Error()
	} else {
		if _, trap, ok := strings.Cut(headline, "wasm error: "); ok {
			headline = trap
		}
		why = "the guest trapped: " + guestlog.Printable([]byte(headline), maxShownSize)
	}
	if line := in.log.LastLine(); line != "" {
		why += "; its last line on stderr was: " + line
	}
	return why
}

// shortStack rewrites wazero's trace, whose lines are "\tmodule.function(i32) i32".
func (in *instance) shortStack(trace string) string {
	prefix := "\t" + in.definition.module.code.Module.Name() + "."
	var frames []string
	for line := range strings.Lines(trace) {
		function, isGuests := strings.CutPrefix(line, prefix)
		if end := strings.LastIndex(strings.Split(function, ") (")[0], "("); isGuests && end > 0 {
			frames = append(frames, "\n  at "+guestlog.Printable([]byte(function[:end]), maxShownSize))
		}
	}
	frames = slices.Compact(frames)
	return strings.Join(frames[:min(len(frames), maxFrames)], "")
}

// exitedCleanly reports whether a command's _start ended with status 0.
func exitedCleanly(err error) bool { return err == nil || errors.Is(err, wasi.Exit(0)) }
