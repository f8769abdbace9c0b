package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/shamal-stream/shamal/internal/connector"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/internal/watch"
)

var errReplaced = errors.New("a changed topology is replacing this one")

// watching is one `shamal run --watch`: a series of runs, one at a time.
type watching struct {
	*app
	options runOptions
	signals *interrupts
	file    topologyFile
	watcher *watch.Watcher
	// end stops the watching, as Ctrl-C does.
	end context.CancelFunc
	// stop drains the latest run, if it is still going, and returns how that went.
	stop func(cause error) error
}

func (a *app) watch(options runOptions, file topologyFile) error {
	// A file that is not there is a slip on the command line, which no edit will mend.
	if info, err := os.Stat(file.path); err != nil || !info.Mode().IsRegular() {
		return usageError{fmt.Errorf("cannot watch %s: there is no such regular file; give the path of a topology file", file.path)}
	}
	signals := watchInterrupts()
	defer signals.stop()
	ctx, end := context.WithCancel(signals.first)
	defer end()
	w := &watching{
		app: a, options: options, signals: signals, file: file, watcher: watch.New(file.path, a.buildOptions()),
		end: end, stop: func(error) error { return nil },
	}
	for {
		if err := w.restart(ctx); errors.As(err, new(usageError)) {
			return errors.Join(err, w.stop(errInterrupted))
		} else if err != nil && ctx.Err() == nil {
			w.complain(err)
			fmt.Fprintln(w.stderr, "Nothing new was started. Watching for changes; Ctrl-C ends.")
		}
		changed := w.watcher.Wait(ctx)
		if changed == nil {
			return w.stop(errInterrupted)
		}
		fmt.Fprintln(w.stderr, "Changed:", shorten(changed))
	}
}

// restart replaces the latest run, but only with one that has been built and checked.
func (w *watching) restart(ctx context.Context) error {
	settings := *w.app // The latest run may still be reading its own.
	next := &run{app: &settings, runOptions: w.options, signals: w.signals}
	err := w.watcher.Attempt(ctx, watch.Steps{Load: w.file.load, Outputs: w.outputs, Build: func(t *topology.Topology) error {
		next.topology = t
		if err := errors.Join(next.checkReport(), next.prepare()); err != nil {
			return err
		}
		return next.build(ctx, t, false)
	}})
	if err != nil {
		return err
	}
	if next.checked, err = next.check(ctx, next.topology); err != nil {
		return err
	}
	w.complain(w.stop(errReplaced))
	if ctx.Err() == nil {
		w.start(next)
	}
	return nil
}

func (w *watching) start(r *run) {
	drain, beginDrain := context.WithCancelCause(w.signals.first)
	r.signals = &interrupts{first: drain, second: w.signals.second}
	ended := make(chan error, 1)
	go func() {
		defer close(ended)
		err := r.conclude(r.withPositions(r.supervise))
		switch {
		case errors.Is(err, exitStatus(exitFailed)): // Nothing reads the results any more.
			ended <- err
			w.end()
		case drain.Err() != nil:
			ended <- err
		default:
			w.complain(err)
			fmt.Fprintln(w.stderr, "Watching for changes; Ctrl-C ends.")
		}
	}()
	w.stop = func(cause error) error {
		beginDrain(cause)
		return <-ended
	}
}

// outputs lists what a run may write.
func (w *watching) outputs(t *topology.Topology) []string {
	paths := []string{w.options.reportPath, w.options.profileDir, w.settings.cacheRoot}
	if w.options.dataDir != "" {
		// The directory itself is not enough when it is that of the sources.
		for _, name := range []string{".", "positions.json", "lock", "dead-letters"} {
			paths = append(paths, filepath.Join(w.options.dataDir, name))
		}
	}
	for _, c := range t.Components {
		if path := connector.FilePath(&c); !c.Spout && path != "" {
			paths = append(paths, t.Abs(path))
		}
	}
	return paths
}

// shorten lists paths from the working directory, where they lie under it.
func shorten(paths []string) string {
	here, _ := os.Getwd()
	for i, path := range paths {
		if short, err := filepath.Rel(here, path); err == nil && filepath.IsLocal(short) {
			paths[i] = short
		}
	}
	return strings.Join(paths, ", ")
}
