package build

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// languages has a planner for each value of `lang`. Each lives in a file of its own.
var languages = map[string]planner{
	"assemblyscript": planAssemblyScript,
	"c":              planC,
	"go":             planGo,
	"js":             planJS,
	"rust":           planRust,
	"zig":            planZig,
}

// A planner looks at the sources, and compiles nothing of theirs.
type planner func(ctx context.Context, src source) (recipe, error)

// recipe is how to make one module.
type recipe struct {
	// fingerprint digests all that the module depends on.
	fingerprint func() (string, error)
	// compile writes the module to output.
	compile func(ctx context.Context, output string) error
	// writesInDir says that compile may leave files among its sources, and may
	// write the module in place and not to output.
	writesInDir bool
}

func findLanguage(name string) (planner, error) {
	if plan, ok := languages[name]; ok {
		return plan, nil
	}
	known := strings.Join(slices.Sorted(maps.Keys(languages)), ", ")
	return nil, fmt.Errorf("shamal cannot build lang %q: use %s, or give a `command` that builds the module", name, known)
}
