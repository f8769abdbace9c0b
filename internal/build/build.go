// Package build makes the modules of components that have `build:`, with the
// toolchains of the user's machine. It knows sources, compilers and a module's
// sections, and nothing of how one runs.
package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/shamal-stream/shamal/internal/topology"
)

// Options adjust a Run.
type Options struct {
	// Force builds modules that are up to date too.
	Force bool
	// CacheDir keeps what projects share. Without one, each keeps its own.
	CacheDir string
	// Progress, if set, gets a line as each build starts and ends.
	Progress io.Writer
}

// Run builds each stale module of t. One failure does not stop the others, and
// each is reported at its component's place in the file.
func Run(ctx context.Context, t *topology.Topology, options Options) error {
	jobs, err := listJobs(t)
	if err != nil {
		return err
	}
	inParallel(jobs, func(j *job) { j.err = j.plan(ctx, options) })

	progress := &progress{out: cmp.Or(options.Progress, io.Discard)}
	inParallel(queues(jobs), func(queue []*job) {
		for _, j := range queue {
			j.err = j.build(ctx, progress)
		}
	})

	var failures []error
	for _, j := range jobs {
		// Stamps wait for the last build, because commands that share a directory
		// leave their by-products among each other's sources.
		if j.err == nil {
			j.err = j.writeStamp(progress.built)
		}
		if j.err != nil {
			failures = append(failures, j.locate(j.err))
		}
	}
	return cmp.Or(ctx.Err(), errors.Join(failures...))
}

// queues divides the stale jobs into lists that may run beside each other.
func queues(jobs []*job) [][]*job {
	var all [][]*job
	byDir := map[string]int{}
	for _, j := range jobs {
		if j.err != nil || !j.stale {
			continue
		}
		if j.recipe.writesInDir {
			if i, ok := byDir[j.spec.Dir]; ok {
				all[i] = append(all[i], j)
				continue
			}
			byDir[j.spec.Dir] = len(all)
		}
		all = append(all, []*job{j})
	}
	return all
}

func inParallel[T any](items []T, work func(T)) {
	var group sync.WaitGroup
	cores := make(chan struct{}, runtime.GOMAXPROCS(0))
	for _, item := range items {
		cores <- struct{}{}
		group.Go(func() {
			work(item)
			<-cores
		})
	}
	group.Wait()
}

type progress struct {
	mu  sync.Mutex
	out io.Writer
	// built says that some build has started.
	built bool
}

// start announces a build, and returns the function that announces its success.
func (p *progress) start(components []string) (done func()) {
	names, began := strings.Join(components, ", "), time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.built = true
	fmt.Fprintf(p.out, "Building %s\n", names)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		fmt.Fprintf(p.out, "Built %s in %.1fs\n", names, time.Since(began).Seconds())
	}
}
