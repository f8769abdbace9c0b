package nimbus

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
	"github.com/shamal-stream/shamal/internal/connector"
	"github.com/shamal-stream/shamal/internal/topology"
)

// maxModules keeps a deploy within the 128 conditions of one etcd transaction.
const maxModules = 100

// deploy checks what needs no module and no machine. The supervisors check the
// rest, since the paths in the file are theirs.
func (s *server) deploy(ctx context.Context, tenant string, in *order[api.Deploy]) (*reply[api.Change], error) {
	v := &cluster.Version{
		Deployed: time.Now().UTC(), Source: []byte(in.Body.Source), Set: in.Body.Set,
		File: cmp.Or(in.Body.File, "topology.yaml"), Dir: cmp.Or(in.Body.Dir, "/"),
	}
	if !path.IsAbs(v.Dir) {
		return nil, api.Errorf(api.BadRequest, "dir is %q; give an absolute path", v.Dir)
	}
	t, err := topology.Parse(in.Body.Source, v.File, v.Dir, v.Set)
	if err == nil {
		err = checkDeployable(t, in.Name, in.Body.Modules)
	}
	if err == nil {
		err = s.checkSecrets(ctx, tenant, t)
	}
	if err != nil {
		return nil, err
	}
	return s.change(ctx, in.key(tenant), cluster.ActionDeploy, func(e *cluster.Edit, c *cluster.Change) (err error) {
		if v.Modules, err = pinModules(ctx, e, t, in.Body.Modules); err != nil {
			return err
		}
		e.AddVersion(v)
		plan, err := s.firstPlan(ctx, e.Topology, v, t)
		setActive(e.Topology, c, !in.Body.Inactive)
		want(e.Topology, c, plan)
		return err
	})
}

func checkDeployable(t *topology.Topology, name string, modules map[string]string) error {
	var faults []error
	if t.IsGiven("name") && t.Name != name {
		faults = append(faults, t.ErrorAt([]string{"name"}, "the file names the topology %q, but it is being deployed as %q; make the two agree", t.Name, name))
	}
	unused := maps.Clone(modules)
	for _, c := range t.Components {
		if c.Module != "" {
			delete(unused, c.Name)
		}
		faults = append(faults, checkEntrance(t, &c))
		if connector.ReadsStdin(&c) {
			faults = append(faults, t.ErrorAt(c.Path("config", "path"), "%s reads stdin, which a cluster does not have; name a file", c.Label()))
		}
	}
	if len(unused) > 0 {
		return api.Errorf(api.BadRequest, "modules has %.80q, which is not a component with a module", slices.Min(slices.Collect(maps.Keys(unused))))
	}
	return errors.Join(faults...)
}

// pinModules finds the digest that each component's module has now.
func pinModules(ctx context.Context, e *cluster.Edit, t *topology.Topology, given map[string]string) (map[string]string, error) {
	pinned, found, distinct := map[string]string{}, map[string]*cluster.Module{}, map[string]bool{}
	var problems topology.Problems
	for _, c := range t.Components {
		if c.Module == "" {
			continue
		}
		ref := cmp.Or(given[c.Name], c.ModuleAsWritten)
		name, digest, ok := api.ParseModuleRef(ref)
		if _, asked := found[name]; ok && !asked && len(found) < maxModules {
			var err error
			if found[name], err = e.Module(ctx, e.Tenant, name); err != nil {
				return nil, err
			}
		}
		_, asked := found[name]
		switch v := found[name].Find(digest); {
		case !ok:
			problems.At(t, c.Path("module"), "%s: %.200q is not NAME or NAME@sha256:HEX of an uploaded module; `shamal deploy` uploads a file for you", c.Label(), ref)
		case !asked || v != nil && !distinct[name+"@"+v.Digest] && len(distinct) == maxModules:
			problems.At(t, c.Path("module"), "%s: a topology in a cluster may have %d different modules, and this is one more; split it", c.Label(), maxModules)
		case v == nil:
			problems.At(t, c.Path("module"), "%s: %s is neither a file nor an uploaded module; correct it, or see `shamal module list`", c.Label(), ref)
		default:
			pinned[c.Name] = name + "@" + v.Digest
			distinct[pinned[c.Name]] = true
		}
	}
	return pinned, problems.Err()
}

func planOf(v *cluster.Version, t *topology.Topology, shape []string) cluster.Plan {
	return cluster.Plan{
		Version: v.Number, Shape: shape, Workers: t.Workers, WorkerMemory: t.WorkerMemory, Cooldown: shortestCooldown(t),
		DrainLimit: t.MessageTimeout + topology.DrainSlack, Modules: slices.Compact(slices.Sorted(maps.Values(v.Modules))), Secrets: t.SecretNames(),
	}
}

// want makes a plan the one for the leader to bring about.
func want(t *cluster.Topology, by *cluster.Change, plan cluster.Plan) {
	supersede(t, by, cluster.ActionDeploy, cluster.ActionRollback, cluster.ActionRebalance)
	plan.ID, by.Version = by.ID, plan.Version
	t.Want, t.Trouble.RetryAt, t.Unplaced = plan, time.Time{}, ""
}
