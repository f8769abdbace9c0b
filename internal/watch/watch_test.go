package watch_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shamal-stream/shamal/internal/build"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/internal/watch"
)

const spout = "spouts: {in: {uses: generate}}\n"

const commandAndModule = spout + `bolts:
  built: {module: built.wasm, build: {command: make}, inputs: [{from: in}]}
  given: {module: ../given.wasm, inputs: [{from: in}]}
`

// project watches p/topology.yaml, on a fake clock.
type project struct {
	*testing.T
	root    string
	watcher *watch.Watcher
}

func inProject(t *testing.T, text string, test func(project)) {
	synctest.Test(t, func(t *testing.T) {
		p := project{T: t, root: t.TempDir()}
		p.write("p/topology.yaml", text)
		p.watcher = watch.New(p.path("p/topology.yaml"), build.Options{})
		test(p)
	})
}

func (p project) path(name string) string { return filepath.Join(p.root, name) }

func (p project) must(err error) {
	p.Helper()
	if err != nil {
		p.Error(err)
	}
}

func (p project) write(name, text string) {
	p.must(errors.Join(os.MkdirAll(filepath.Dir(p.path(name)), 0o777), os.WriteFile(p.path(name), []byte(text), 0o666)))
}

// attempt has a build that writes the named files.
func (p project) attempt(written ...string) error {
	return p.watcher.Attempt(p.Context(), watch.Steps{
		Load:    func() (*topology.Topology, error) { return topology.Load(p.path("p/topology.yaml"), nil) },
		Outputs: func(*topology.Topology) []string { return []string{p.path("p/out.jsonl"), p.path("p/data")} },
		Build: func(*topology.Topology) error {
			for _, name := range written {
				p.write(name, "package main // written during a build")
			}
			return nil
		},
	})
}

// sees waits for long enough that imports are looked at again.
func (p project) sees(want ...string) {
	p.Helper()
	ctx, cancel := context.WithTimeout(p.Context(), 6*time.Second)
	defer cancel()
	changed := p.watcher.Wait(ctx)
	for i := range changed {
		changed[i] = strings.TrimPrefix(changed[i], p.root+"/")
	}
	if !slices.Equal(changed, want) {
		p.Errorf("saw changes to %q, want %q", changed, want)
	}
}

func TestSeesTheFileSourcesAndModules(t *testing.T) {
	inProject(t, commandAndModule, func(p project) {
		for _, step := range []struct{ written, want string }{
			{"p/src/deep/new.c", "p"}, {"given.wasm", "given.wasm"}, {"p/built.wasm", "p/built.wasm"}, {"p/topology.yaml", "p/topology.yaml"},
		} {
			p.must(p.attempt())
			p.write(step.written, commandAndModule+"# edited\n")
			p.sees(step.want)
		}
		p.must(p.attempt())
		p.must(os.Remove(p.path("p/src/deep/new.c")))
		p.sees("p")
	})
}

func TestOutputsByProductsAndScratchAreNoChange(t *testing.T) {
	inProject(t, commandAndModule, func(p project) {
		p.must(p.attempt("p/built.wasm", "p/main.o"))
		for _, name := range []string{"out.jsonl", "data/positions.json", ".shamal/dead-letters/1", ".main.c.swp", "main.c~", "#main.c#", "target/debug/x"} {
			p.write("p/"+name, "text")
		}
		p.write("p/topology.yaml", commandAndModule)
		p.sees()
	})
}

func TestABurstOfSavesCountsOnceItIsOver(t *testing.T) {
	inProject(t, spout, func(p project) {
		p.must(p.attempt())
		const saves, gap = 10, 90 * time.Millisecond
		began := time.Now()
		go func() {
			for i := range saves {
				p.must(os.Rename(p.path("p/topology.yaml"), p.path("p/topology.yaml~")))
				time.Sleep(gap / 2)
				p.write("p/topology.yaml", spout+strings.Repeat("#", i+1))
				time.Sleep(gap / 2)
			}
		}()
		p.sees("p/topology.yaml")
		if waited := time.Since(began); waited < saves*gap {
			p.Errorf("the change was reported after %s, within the burst", waited)
		}
		p.must(p.attempt())
		p.sees()
	})
}

func TestAFileThatIsNeverStillHidesNoChange(t *testing.T) {
	inProject(t, commandAndModule, func(p project) {
		p.must(p.attempt())
		p.write("given.wasm", "new")
		var log sync.WaitGroup
		defer log.Wait()
		log.Go(func() {
			for i := range 100 {
				p.write("p/log", strings.Repeat(".", i))
				time.Sleep(90 * time.Millisecond)
			}
		})
		p.sees("given.wasm", "p")
	})
}

func TestSourcesStayWatchedWhileTheFileIsBroken(t *testing.T) {
	inProject(t, commandAndModule, func(p project) {
		p.must(p.attempt())
		p.write("p/topology.yaml", "spouts: [")
		if p.attempt() == nil {
			p.Error("a broken file was loaded")
		}
		p.sees()
		p.write("given.wasm", "new")
		p.sees("given.wasm")
	})
}

func TestALanguagesSourcesAreWhatItsToolchainReads(t *testing.T) {
	inProject(t, spout+"bolts: {a: {module: a.wasm, build: {lang: go, dir: a}, inputs: [{from: in}]}}", func(p project) {
		p.write("p/go.mod", "module example.test/p\n\ngo 1.24\n")
		p.write("p/a/main.go", "package main\n\nimport _ \"example.test/p/lib\"\n")
		p.must(p.attempt())
		p.write("p/lib/lib.go", "package lib\n")
		p.sees("p/a")

		p.must(p.attempt())
		p.write("p/a/notes.txt", "no source")
		p.sees()
		go func() {
			time.Sleep(time.Second)
			p.write("p/lib/lib.go", "package lib // edited\n")
		}()
		p.sees("p/a")

		p.must(p.attempt("p/a/edited.go"))
		p.sees("p/a")
	})
}
