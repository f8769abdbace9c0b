package build

import (
	"context"

	"github.com/shamal-stream/shamal/internal/topology"
)

// Fingerprints digests, by module, all that each build with a `lang` depends on,
// and builds nothing. A build whose sources cannot be made out has no entry.
func Fingerprints(ctx context.Context, t *topology.Topology, options Options) map[string]string {
	jobs, _ := listJobs(t) // Run reports conflicts.
	byModule := map[string]string{}
	for _, j := range jobs {
		if j.spec.Command == "" && j.plan(ctx, options) == nil {
			byModule[j.component.Module] = j.fingerprint
		}
	}
	return byModule
}
