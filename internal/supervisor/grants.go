package supervisor

import (
	"slices"

	"github.com/shamal-stream/shamal/internal/control"
	"github.com/shamal-stream/shamal/internal/grant"
	"github.com/shamal-stream/shamal/internal/wait"
	"github.com/shamal-stream/shamal/internal/wall"
)

// SetGrants replaces the grants, in this process of each worker and the next.
// A worker that loses a mount's grant fails. The caller must not change grants afterwards.
func (g *Group) SetGrants(grants *grant.Grants) {
	g.grants.Store(grants)
	for _, s := range g.slots {
		wait.Raise(s.regranted)
	}
}

// wall is the configured one, with the directories of grants in place of those first granted.
func (g *Group) wall(grants *grant.Grants) *wall.Wall {
	given, first := g.config.Wall, g.config.Settings.Grants
	if given == nil || grants == first {
		return given
	}
	kept := slices.DeleteFunc(slices.Clone(given.ReadWrite), func(dir string) bool { return slices.Contains(first.Dirs(), dir) })
	return &wall.Wall{Dir: given.Dir, ReadWrite: append(kept, grants.Dirs()...)}
}

// regrant passes the grants on to a process that began with spec, or kills it and says why.
func (s *slot) regrant(p *process, spec *control.Spec) (cause string) {
	grants := s.group.grants.Load()
	switch first := spec.Settings.Grants; {
	case spec.Wall == nil || grants == nil || first == nil:
	case widens(grants, first):
		p.kill()
		return "was stopped because a granted directory was widened"
	case widens(first, grants):
		// A mount or a file that is still granted by name may be open through a link to what no longer is.
		p.kill()
		return "was stopped because a granted directory was narrowed"
	}
	p.order(control.KindGrants, grants)
	return ""
}

// widens reports whether a new directory holds an old one. Files are then opened
// through the new one, which a wall that is already up would refuse.
func widens(now, before *grant.Grants) bool {
	return slices.ContainsFunc(now.Paths, func(dir string) bool {
		wider := grant.Grants{Paths: []string{dir}}
		return !before.CoversPath(dir) && slices.ContainsFunc(before.Paths, wider.CoversPath)
	})
}
