// Package wasi offers WASI preview 1 to an untrusted guest. It stands in front
// of wazero's implementation, replacing the calls that wait or that work by a
// size of the guest's choosing, and refusing those that change anything.
//
// It does not know what a guest's streams carry, or what its deadline is.
package wasi

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
)

// ModuleName is the module that a guest imports WASI from.
const ModuleName = wasi_snapshot_preview1.ModuleName

// Limits on one guest.
const (
	MaxPathSize      = 4096
	MaxOpenFiles     = 128
	MaxVectors       = 1024 // of one read or write; the call is short past them
	MaxSubscriptions = 1024
	// chunkSize is how much work is done between two looks at the deadline.
	chunkSize = 64 << 10
)

type errno uint64

// Error numbers, as WASI gives them.
const (
	success        errno = 0
	errAgain       errno = 6
	errBadFile     errno = 8
	errFault       errno = 21
	errInvalid     errno = 28
	errNameTooLong errno = 37
	errUnsupported errno = 58
	errReadOnly    errno = 69
)

// Exit is the panic with which proc_exit unwinds a guest.
type Exit uint32

func (e Exit) Error() string { return fmt.Sprintf("exited with status %d", uint32(e)) }

// call is one call of a WASI function.
type call struct {
	*Process
	ctx      context.Context
	module   api.Module
	stack    []uint64
	original api.GoModuleFunction
}

func (c call) arg(i int) uint32 { return uint32(c.stack[i]) }

// delegate runs wazero's implementation.
func (c call) delegate() errno {
	c.original.Call(c.ctx, c.module, c.stack)
	return errno(uint32(c.stack[0]))
}

// handlers has every function that is offered, so one that wazero adds is not offered unseen.
var handlers = map[string]func(call) errno{
	"args_get":                call.delegate,
	"args_sizes_get":          call.delegate,
	"environ_get":             call.delegate,
	"environ_sizes_get":       call.delegate,
	"clock_res_get":           call.delegate,
	"clock_time_get":          call.delegate,
	"fd_advise":               call.delegate,
	"fd_datasync":             call.delegate,
	"fd_sync":                 call.delegate,
	"fd_filestat_get":         call.delegate,
	"fd_prestat_get":          call.delegate,
	"fd_prestat_dir_name":     call.delegate,
	"fd_readdir":              call.delegate,
	"fd_seek":                 call.delegate,
	"fd_tell":                 call.delegate,
	"sched_yield":             call.delegate,
	"fd_close":                call.close,
	"fd_fdstat_get":           call.status,
	"fd_fdstat_set_flags":     call.setFlags,
	"fd_read":                 call.read,
	"fd_pread":                call.readFile,
	"fd_write":                call.write,
	"poll_oneoff":             call.poll,
	"proc_exit":               func(c call) errno { panic(Exit(c.arg(0))) },
	"random_get":              call.random,
	"path_open":               withPathSizeAt(3),
	"path_filestat_get":       withPathSizeAt(3),
	"path_readlink":           withPathSizeAt(2),
	"fd_pwrite":               refuse(errBadFile),
	"fd_allocate":             refuse(errReadOnly),
	"fd_filestat_set_size":    refuse(errReadOnly),
	"fd_filestat_set_times":   refuse(errReadOnly),
	"path_create_directory":   refuse(errReadOnly),
	"path_filestat_set_times": refuse(errReadOnly),
	"path_link":               refuse(errReadOnly),
	"path_remove_directory":   refuse(errReadOnly),
	"path_rename":             refuse(errReadOnly),
	"path_symlink":            refuse(errReadOnly),
	"path_unlink_file":        refuse(errReadOnly),
	"fd_fdstat_set_rights":    refuse(errUnsupported),
	"fd_renumber":             refuse(errUnsupported),
	"proc_raise":              refuse(errUnsupported),
	"sock_accept":             refuse(errUnsupported),
	"sock_recv":               refuse(errUnsupported),
	"sock_send":               refuse(errUnsupported),
	"sock_shutdown":           refuse(errUnsupported),
}

func refuse(why errno) func(call) errno {
	return func(call) errno { return why }
}

func withPathSizeAt(i int) func(call) errno {
	return func(c call) errno {
		if c.arg(i) > MaxPathSize {
			return errNameTooLong
		}
		return c.delegate()
	}
}

func (c call) random() errno {
	buffer, ok := c.memory.Range(c.arg(0), uint64(c.arg(1)))
	if !ok {
		return errFault
	}
	for chunk := range slices.Chunk(buffer, chunkSize) {
		c.guest.Check()
		_, _ = io.ReadFull(c.entropy, chunk) // neither source fails
	}
	return success
}

// Function is a host function, ready to be exported.
type Function struct {
	Params, Results []api.ValueType
	Call            api.GoModuleFunc
}

// Functions returns WASI's functions by name. They serve the Process that Bind
// put in the context of the call.
var Functions = sync.OnceValues(func() (map[string]Function, error) {
	ctx := context.Background()
	runtime := wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfigInterpreter())
	defer runtime.Close(ctx)
	originals, err := wasi_snapshot_preview1.NewBuilder(runtime).Compile(ctx)
	if err != nil {
		return nil, err
	}
	functions := map[string]Function{}
	for name, definition := range originals.ExportedFunctions() {
		original, ok := definition.GoFunction().(api.GoModuleFunction)
		if handler := handlers[name]; ok && handler != nil {
			functions[name] = Function{definition.ParamTypes(), definition.ResultTypes(), serve(handler, original)}
		}
	}
	return functions, nil
})

func serve(handler func(call) errno, original api.GoModuleFunction) api.GoModuleFunc {
	return func(ctx context.Context, module api.Module, stack []uint64) {
		p := ctx.Value(processKey{}).(*Process)
		// A call costs the guest next to no fuel, however long it takes.
		p.guest.Check()
		stack[0] = uint64(handler(call{p, ctx, module, stack, original}))
	}
}
