package wasmhost

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/tuple"
	"github.com/shamal-stream/shamal/wasmhost/internal/guestlog"
	"github.com/shamal-stream/shamal/wasmhost/internal/linear"
	"github.com/shamal-stream/shamal/wasmhost/internal/outbound"
	"github.com/shamal-stream/shamal/wasmhost/internal/wasi"
)

const metricLogDropped = "log_dropped_bytes"

var errInstanceClosed = errors.New("the instance is closed")

// role is the protocol that an instance speaks. Its methods run inside the
// guest's calls to the host, and may stop it.
type role interface {
	wasi.Guest
	// yielded is called each time that the guest has used up its fuel.
	yielded()
	// overdue says what the guest failed to do in time.
	overdue() string
}

// instance is one sandbox. It has the default for each method of a role, which
// embeds it. One goroutine uses it at a time.
type instance struct {
	definition *definition
	task       component.Task
	// lifetime ends the call in progress when it is cancelled.
	lifetime context.Context
	role     role
	// abi is the role of a module that has the ABI. No other can import what uses it.
	abi *abiGuest

	memory  *linear.Memory
	process *wasi.Process
	log     *guestlog.Log
	watch   watchdog
	pace    func(context.Context)

	// requests is nil until the first is sent, which an instance that is describing may not do.
	requests   *outbound.Table
	describing bool
	// waited is for the call in progress, or the last.
	waited component.Wait
	// idled is all the time that it has slept or waited for requests.
	idled time.Duration

	// calls leads the host's functions back to this instance.
	calls  context.Context
	config wazero.ModuleConfig
	module api.Module
	// failure is why the guest cannot be called again.
	failure error
}

// newInstance gathers what a guest needs, and runs none of its code. The caller must call release.
func (d *definition) newInstance(ctx context.Context, task component.Task, r role) (_ *instance, err error) {
	host := d.module.host
	if err := host.enter(); err != nil {
		return nil, err
	}
	task.Log, task.MaxTupleSize = cmp.Or(task.Log, zap.NewNop()), cmp.Or(task.MaxTupleSize, tuple.MaxSize)
	in := &instance{definition: d, task: task, lifetime: ctx, role: r, watch: watchdog{timeout: d.options.Timeout}, pace: host.config.Pace}
	in.log = guestlog.New(task.Log, host.config.LogLineSize, d.allowance(task.Index), in.countDropped)
	defer func() {
		if err != nil {
			err = errors.Join(err, in.release())
		}
	}()
	if in.memory, err = linear.Reserve(d.initialMemory(), d.options.Memory); err != nil {
		return nil, err
	}
	if in.process, in.config, err = wasi.NewProcess(simulated(ctx, d.system(task.Component), task), r, in.memory); err != nil {
		return nil, err
	}
	in.calls = context.WithValue(in.process.Bind(context.Background()), instanceKey{}, in)
	return in, nil
}

// instantiate runs the module's start section, if it has one.
func (in *instance) instantiate() (err error) {
	code := in.definition.module.code
	in.watch.progress()
	in.module, err = code.Runtime.InstantiateModule(experimental.WithMemoryAllocator(in.calls, in.memory),
		code.Module, in.config.WithName("").WithStartFunctions())
	return err
}

// run calls an export that takes and returns nothing.
func (in *instance) run(export string) error {
	in.watch.progress()
	return in.module.ExportedFunction(export).CallWithStack(in.calls, nil)
}

// release frees everything, and may be called again.
func (in *instance) release() (err error) {
	if errors.Is(in.failure, errInstanceClosed) {
		return nil
	}
	in.failure = errInstanceClosed
	in.log.Flush()
	if in.requests != nil {
		in.requests.Close()
	}
	if in.module != nil {
		err = in.module.Close(context.Background())
	}
	if in.process != nil {
		err = errors.Join(err, in.process.Close())
	}
	if in.memory != nil {
		err = errors.Join(err, in.memory.Release())
	}
	in.definition.module.host.leave()
	return err
}

// wentWell forgets what might have explained a crash.
func (in *instance) wentWell() {
	in.memory.Refused = false
	in.log.Forget()
}

func (in *instance) countDropped(bytes int) {
	if in.task.Metrics != nil {
		in.task.Metrics.Add(metricLogDropped, float64(bytes))
	}
}

// Check paces the guest, and stops it if it is cancelled or out of time.
func (in *instance) Check() {
	if in.pace != nil {
		began := in.watch.mark()
		in.pace(in.lifetime)
		in.watch.excuse(began, costPerHandover)
	}
	stopIf(in.lifetime.Err())
	if in.watch.expired() {
		stop(in.timedOut())
	}
}

// Sleep counts against the timeout.
func (in *instance) Sleep(d time.Duration) {
	wait := max(0, min(d, in.watch.remaining()))
	began, timer := in.watch.mark(), time.NewTimer(wait)
	defer timer.Stop()
	defer func(since time.Time) { in.idled += time.Since(since) }(time.Now())
	select {
	case <-timer.C:
	case <-in.lifetime.Done():
	}
	in.watch.excuse(began, wait)
	in.Check()
}

// Usage makes every guest a component.Metered.
func (in *instance) Usage() component.Usage {
	return component.Usage{Memory: int64(len(in.memory.Bytes())), Waited: in.idled}
}

// flushBeforeSleep sends on what the guest has handed over, unless the sleep is too short to matter.
func (in *instance) flushBeforeSleep(out interface{ Flush() error }, d time.Duration) {
	if d >= time.Millisecond {
		began := in.watch.mark()
		stopIf(out.Flush())
		in.watch.excuse(began, 0)
	}
}

func (in *instance) Stdout(p []byte)  { in.log.Write(guestlog.Stdout, p) }
func (in *instance) Stderr(p []byte)  { in.log.Write(guestlog.Stderr, p) }
func (in *instance) AwaitStdin() bool { return true }
func (in *instance) Stdin([]byte) int { return 0 }
func (in *instance) yielded()         {}
