// Package vet checks untrusted modules in a child process of this binary, under
// limits on memory and time, so that no daemon compiles or runs one itself. It
// knows nothing of where modules are kept.
package vet

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/shamal-stream/shamal/internal/catalog"
	"github.com/shamal-stream/shamal/internal/control"
	"github.com/shamal-stream/shamal/internal/grant"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/internal/wall"
	"github.com/shamal-stream/shamal/wasmhost"
)

// The limits that zero stands for.
const (
	DefaultMemory = 2 << 30
	DefaultTime   = time.Minute
)

// Limits bound one check. Time spent waiting for a turn does not count.
type Limits struct {
	// Memory is the child's resident memory, in bytes.
	Memory int64
	Time   time.Duration
}

func (l Limits) tooMuchMemory(used int64) *Refusal {
	return &Refusal{fmt.Sprintf("the check took %s of memory, past the limit of %s; make the module smaller, or raise --check-memory",
		humanize.IBytes(uint64(used)), humanize.IBytes(uint64(l.Memory)))}
}

func (l Limits) tooLong() *Refusal {
	return &Refusal{fmt.Sprintf("the check took longer than the limit of %s; make the module smaller or quicker to start, or raise --check-timeout", l.Time)}
}

// Refusal is the error when the input is at fault. Any other error is the machine's or ours.
type Refusal struct{ Message string }

func (r *Refusal) Error() string { return r.Message }

// Vetter starts a child for each check, behind a wall and at a low priority.
// A tenant has one child at a time, and tenants take turns. Any goroutine may call it.
type Vetter struct {
	// OnCPU, if set before the first check, hears what each child used, whatever
	// its answer. It is called from several goroutines.
	OnCPU func(tenant string, used time.Duration)

	args     []string
	settings control.Settings
	limits   Limits
	// Uploads have a queue of their own, so that compiling one never keeps a topology from restarting.
	turns, uploads *turns
}

// New returns a Vetter whose children are this binary with args, which must make
// it call Main. Each tenant has a directory under settings.CacheDir.
func New(args []string, settings control.Settings, limits Limits) *Vetter {
	// A child starts in another directory.
	if dir, err := filepath.Abs(settings.CacheDir); err == nil && settings.CacheDir != "" {
		settings.CacheDir = dir
	}
	atOnce := max(2, runtime.GOMAXPROCS(0)/2)
	return &Vetter{
		args: slices.Clone(args), settings: settings,
		limits: Limits{Memory: cmp.Or(limits.Memory, DefaultMemory), Time: cmp.Or(limits.Time, DefaultTime)},
		turns:  newTurns(atOnce), uploads: newTurns(atOnce),
	}
}

// Settings returns what a tenant's checks run with. A worker that has the same
// finds the modules compiled.
func (v *Vetter) Settings(tenant string) control.Settings {
	settings := v.settings
	if settings.CacheDir != "" {
		settings.CacheDir = filepath.Join(settings.CacheDir, directoryName(tenant))
	}
	return settings
}

// directoryName keeps every tenant's cache apart and under the root, even where case is ignored.
func directoryName(tenant string) string {
	var name strings.Builder
	for i, c := range []byte(tenant) {
		if 'a' <= c && c <= 'z' || '0' <= c && c <= '9' || c == '-' || c == '_' || c == '.' && i > 0 {
			name.WriteByte(c)
		} else {
			fmt.Fprintf(&name, "%%%02x", c)
		}
	}
	return cmp.Or(name.String(), "%")
}

// question walls a child in with the tenant's cache and granted directories.
func (v *Vetter) question(tenant string, grants *grant.Grants) *question {
	q := &question{Settings: v.Settings(tenant), Limits: v.limits, Wall: &wall.Wall{ReadWrite: grants.Dirs()}}
	q.Settings.Grants = grants
	// Without its cache a check is only slower.
	if dir := q.Settings.CacheDir; dir != "" && os.MkdirAll(dir, 0o700) == nil {
		q.Wall.Dir = dir
	}
	return q
}

// Module checks a module without running it, and leaves it compiled in the tenant's cache.
func (v *Vetter) Module(ctx context.Context, tenant string, wasm []byte) (wasmhost.Outline, error) {
	q := v.question(tenant, &grant.Grants{})
	q.Keys = []string{""}
	a, err := v.ask(ctx, tenant, q, map[string][]byte{"": wasm})
	if err != nil {
		return wasmhost.Outline{}, err
	}
	return a.Outline, nil
}

// Topology is catalog.Check for a topology whose components name keys of
// modules, under a tenant's grants. The result shares the modules' bytes.
func (v *Vetter) Topology(ctx context.Context, tenant string, grants *grant.Grants, t *topology.Topology, modules map[string][]byte) (*catalog.Checked, error) {
	q := v.question(tenant, grants)
	q.Topology = t
	users := map[string][]string{}
	for i := range t.Components {
		c := &t.Components[i]
		if _, given := modules[c.Module]; !given || c.Module == "" {
			continue
		}
		if users[c.Module] == nil {
			q.Keys = append(q.Keys, c.Module)
		}
		users[c.Module] = append(users[c.Module], c.Name)
	}
	a, err := v.ask(ctx, tenant, q, modules)
	if err != nil {
		return nil, err
	}
	checked := &catalog.Checked{Descriptions: a.Descriptions}
	for _, key := range q.Keys {
		checked.Modules = append(checked.Modules, catalog.Module{Wasm: modules[key], Components: users[key]})
	}
	return checked, nil
}
