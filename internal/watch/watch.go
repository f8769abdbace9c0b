// Package watch notices changes to a topology file, its modules and their
// sources. It knows nothing of running a topology, or of what a run writes.
//
// It polls. Events from the kernel would cost a descriptor for each file on
// macOS, and do not cross the mounts of containers and virtual machines.
package watch

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/shamal-stream/shamal/internal/build"
	"github.com/shamal-stream/shamal/internal/topology"
)

const (
	// settle is the time between looks, and so how long files must be still to count as saved.
	settle = 200 * time.Millisecond
	// comeBack is how long a missing file has to return, as it does when an editor saves by renaming.
	comeBack = time.Second
	// longestBurst keeps a file that is never still, such as a log, from hiding changes to others.
	longestBurst = 5 * time.Second
	// importsInterval is how often toolchains are asked about imports from outside a build's directory.
	importsInterval = 2 * time.Second
	// idleRatio stretches settle and importsInterval, so that a large tree costs a small part of a core.
	idleRatio = 20
)

// digests has a summary of each watched file or directory, by its path.
type digests map[string]string

// Watcher remembers what a topology was last made from. It is for one goroutine.
type Watcher struct {
	file     string
	options  build.Options
	topology *topology.Topology
	outputs  []string
	// fileBefore, sourcesBefore and productsBefore are what Wait compares with.
	fileBefore, sourcesBefore, productsBefore digests
}

// New watches a topology file, which need not be valid.
func New(file string, options build.Options) *Watcher {
	return &Watcher{file: file, options: options, topology: new(topology.Topology)}
}

// Steps are what an Attempt does.
type Steps struct {
	Load func() (*topology.Topology, error)
	// Outputs lists the files and directories that a run writes, which are never
	// sources. They need not exist yet.
	Outputs func(*topology.Topology) []string
	Build   func(*topology.Topology) error
}

// Attempt loads the topology and, if that works, builds it. Whatever its error,
// the files that it used are what Wait compares with.
//
// Sources are noted before the build, so that an edit made meanwhile is a change.
// Products are noted after it, so that it is not a change itself.
func (w *Watcher) Attempt(ctx context.Context, steps Steps) error {
	w.fileBefore = digestFiles(w.file)
	t, err := steps.Load()
	if err == nil {
		// Earlier outputs stay, because an earlier topology may still be running.
		w.topology, w.outputs = t, slices.Compact(slices.Sorted(slices.Values(append(w.outputs, steps.Outputs(t)...))))
	}
	w.sourcesBefore = w.sources(ctx)
	if err == nil {
		err = steps.Build(t)
	}
	w.productsBefore = w.products()
	return err
}

// Wait returns the paths that have changed, once they are still, or nil when ctx ends.
func (w *Watcher) Wait(ctx context.Context) []string {
	var compared digests
	var importsDue time.Time
	for {
		look, ok := w.stillLook(ctx)
		if !ok {
			return nil
		}
		began := time.Now()
		if maps.Equal(look, compared) && began.Before(importsDue) {
			continue
		}
		changed := w.changes(ctx)
		if slices.ContainsFunc(changed, func(path string) bool { return stamp(path) == noFile }) && sleep(ctx, comeBack) {
			w.stillLook(ctx)
			changed = w.changes(ctx)
		}
		if len(changed) > 0 && ctx.Err() == nil {
			return changed
		}
		compared, importsDue = look, time.Now().Add(max(importsInterval, idleRatio*time.Since(began)))
	}
}

// stillLook returns the first look that is like the one before, or false if ctx ends.
func (w *Watcher) stillLook(ctx context.Context) (digests, bool) {
	for first := time.Now(); ; {
		began := time.Now()
		before := w.look()
		if !sleep(ctx, max(settle, idleRatio*time.Since(began))) {
			return nil, false
		}
		if look := w.look(); maps.Equal(before, look) || time.Since(first) > longestBurst {
			return look, true
		}
	}
}

func (w *Watcher) changes(ctx context.Context) []string {
	changed := slices.Concat(differing(w.fileBefore, digestFiles(w.file)),
		differing(w.sourcesBefore, w.sources(ctx)), differing(w.productsBefore, w.products()))
	slices.Sort(changed)
	return slices.Compact(changed)
}

// look is cheap, and differs after most changes and after much else.
func (w *Watcher) look() digests {
	look := digests{w.file: stamp(w.file)}
	for _, c := range w.topology.Components {
		if c.Module != "" {
			look[c.Module] = stamp(c.Module)
		}
		if c.Build != nil && look[c.Build.Dir] == "" {
			look[c.Build.Dir] = w.stampTree(c.Build.Dir)
		}
	}
	return look
}

// sources digests what no build writes: given modules, and what a language's toolchain reads.
func (w *Watcher) sources(ctx context.Context) digests {
	all, fingerprints, built := digests{}, build.Fingerprints(ctx, w.topology, w.options), w.builtModules()
	for _, c := range w.topology.Components {
		switch {
		case c.Module != "" && !slices.Contains(built, c.Module):
			maps.Copy(all, digestFiles(c.Module))
		case c.Build == nil || c.Build.Command != "":
		case fingerprints[c.Module] != "":
			all[c.Build.Dir] += fingerprints[c.Module]
		default:
			all[c.Build.Dir] += w.stampTree(c.Build.Dir)
		}
	}
	return all
}

// products digests built modules, and the directories of commands, where by-products lie among the sources.
func (w *Watcher) products() digests {
	all := digestFiles(w.builtModules()...)
	for _, c := range w.topology.Components {
		if c.Build != nil && c.Build.Command != "" && all[c.Build.Dir] == "" {
			all[c.Build.Dir] = w.stampTree(c.Build.Dir)
		}
	}
	return all
}

func (w *Watcher) builtModules() (paths []string) {
	for _, c := range w.topology.Components {
		if c.Build != nil {
			paths = append(paths, c.Module)
		}
	}
	return paths
}

func differing(before, now digests) (paths []string) {
	for path, digest := range now {
		if before[path] != digest {
			paths = append(paths, path)
		}
	}
	return paths
}

// sleep reports false if ctx ends first.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pause):
		return true
	}
}
