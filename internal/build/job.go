package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/shamal-stream/shamal/internal/topology"
)

// job makes one module, for all of the components that share it.
type job struct {
	topology *topology.Topology
	// component is the first to say how, and takes the blame for errors.
	component *topology.Component
	names     []string
	spec      topology.Build

	recipe      recipe
	fingerprint string
	stale       bool
	err         error
}

func listJobs(t *topology.Topology) ([]*job, error) {
	var jobs []*job
	var conflicts []error
	byModule := map[string]*job{}
	for i := range t.Components {
		c := &t.Components[i]
		if c.Build == nil {
			continue
		}
		spec := *c.Build
		spec.Dir = cmp.Or(spec.Dir, t.Dir)
		switch j := byModule[c.Module]; {
		case j == nil:
			j = &job{topology: t, component: c, names: []string{c.Name}, spec: spec}
			jobs, byModule[c.Module] = append(jobs, j), j
		case j.spec == spec:
			j.names = append(j.names, c.Name)
		default:
			conflicts = append(conflicts, t.ErrorAt(c.Path("build"),
				"%q and %q build %s in different ways: give them the same `build`, or different modules",
				j.component.Name, c.Name, filepath.Base(c.Module)))
		}
	}
	return jobs, errors.Join(conflicts...)
}

// plan finds the recipe, and whether it has to run.
func (j *job) plan(ctx context.Context, options Options) (err error) {
	if info, err := os.Stat(j.spec.Dir); err != nil || !info.IsDir() {
		return fmt.Errorf("there is no directory %s: set `dir` to where the sources are", j.spec.Dir)
	}
	if j.recipe, err = j.findRecipe(ctx, options); err != nil {
		return err
	}
	if j.fingerprint, err = j.recipe.fingerprint(); err != nil {
		return err
	}
	j.stale = options.Force || !j.matchesStamp()
	return nil
}

func (j *job) findRecipe(ctx context.Context, options Options) (recipe, error) {
	if j.spec.Command != "" {
		return commandRecipe(j.topology, j.spec), nil
	}
	plan, err := findLanguage(j.spec.Lang)
	if err != nil {
		return recipe{}, err
	}
	own := filepath.Join(j.topology.Dir, ownPrefix)
	return plan(ctx, source{
		dir:     j.spec.Dir,
		cache:   cmp.Or(options.CacheDir, filepath.Join(own, "cache")),
		scratch: filepath.Join(own, j.spec.Lang),
	})
}

// build compiles beside the module and renames, so that a reader never sees half
// of one and a failure leaves the old one.
func (j *job) build(ctx context.Context, progress *progress) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	done, module := progress.start(j.names), j.component.Module
	if err := os.MkdirAll(filepath.Dir(module), 0o777); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(filepath.Dir(module), ownPrefix+"-build-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	output := filepath.Join(scratch, filepath.Base(module))
	if err := j.recipe.compile(ctx, output); err != nil {
		return err
	}
	err = os.Rename(output, module)
	if errors.Is(err, fs.ErrNotExist) && j.recipe.writesInDir {
		if _, err = os.Stat(module); err != nil {
			return fmt.Errorf("the command succeeded and made no module: have it write $%s, or %s", outputVariable, module)
		}
	}
	if err == nil {
		done()
	}
	return err
}

func (j *job) locate(err error) error {
	return j.topology.ErrorAt(j.component.Path("build"), "cannot build %q: %v", j.component.Name, err)
}
