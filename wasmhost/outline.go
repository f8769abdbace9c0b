package wasmhost

import "github.com/shamal-stream/shamal/wasmhost/internal/linear"

// Outline is what a module's bytes say of it, before any of its code runs.
type Outline struct {
	// ABI is the version of the ABI that the module has, or 0 for a WASI command.
	ABI int
	// Imports names functions by the module that they come from.
	Imports map[string][]string
	// InitialMemory and MaxMemory are in bytes. MaxMemory is 0 if the module states none.
	InitialMemory, MaxMemory int64
}

// Outline describes the module as it was loaded, without the sandbox's guards.
func (m *Module) Outline() Outline {
	info := m.code.Info
	o := Outline{
		Imports:       map[string][]string{},
		InitialMemory: int64(info.MemoryMinPages) * linear.PageSize,
		MaxMemory:     int64(info.MemoryMaxPages) * linear.PageSize,
	}
	if exports(info, exportCall) {
		o.ABI = 1
	}
	for _, i := range info.Imports {
		o.Imports[i.Module] = append(o.Imports[i.Module], i.Name)
	}
	return o
}
