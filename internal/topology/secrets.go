package topology

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/shamal-stream/shamal/internal/tuple"
)

const secretPrefix = "${secret:"

var secretPattern = regexp.MustCompile(`\$\{secret:[A-Za-z0-9_.-]+\}`)

// HasSecret reports whether text still names a secret, and so cannot be checked yet.
func HasSecret(text string) bool { return secretPattern.MatchString(text) }

func checkSecrets(s *section, n *node) {
	if named := strings.Count(n.text, secretPrefix); named > 0 && named != len(secretPattern.FindAllStringIndex(n.text, -1)) {
		s.report(n.at, `%sa secret is malformed; write ${secret:NAME}, with a name of letters, digits, "_", "-" and "."`, s.owner)
	}
}

// ResolveSecrets replaces each ${secret:NAME} in the values of env and config.
// A secret's own text is not searched. On an error t is left as it was.
func (t *Topology) ResolveSecrets(lookup func(name string) (string, bool)) error {
	return t.resolveSecrets(resolver{topology: t, lookup: lookup, remedy: "for shamal run, export an environment variable of that name"})
}

// CheckSecrets has an error for each use of a secret that is not set, and changes nothing.
func (t *Topology) CheckSecrets(isSet func(name string) bool, remedy string) error {
	scratch := *t
	scratch.Components = slices.Clone(t.Components)
	return scratch.resolveSecrets(resolver{topology: t, lookup: func(name string) (string, bool) { return "", isSet(name) }, remedy: remedy})
}

// SecretNames has each secret that t uses, in order.
func (t *Topology) SecretNames() []string {
	names := map[string]bool{}
	_ = t.CheckSecrets(func(name string) bool { names[name] = true; return true }, "") // None is missing.
	return slices.Sorted(maps.Keys(names))
}

func (t *Topology) resolveSecrets(r resolver) error {
	resolved := slices.Clone(t.Components)
	for i := range resolved {
		c := &resolved[i]
		c.Env = maps.Clone(c.Env)
		for _, name := range slices.Sorted(maps.Keys(c.Env)) {
			c.Env[name] = r.text(c.Env[name], c.Path("env", name))
		}
		c.Config = r.appendValue(nil, c.Config, c.Path("config"))
	}
	if err := r.Err(); err != nil {
		return err
	}
	copy(t.Components, resolved)
	return nil
}

type resolver struct {
	Problems
	topology *Topology
	lookup   func(name string) (string, bool)
	remedy   string
}

func (r *resolver) text(text string, path []string) string {
	return secretPattern.ReplaceAllStringFunc(text, func(reference string) string {
		name := reference[len(secretPrefix) : len(reference)-1]
		value, ok := r.lookup(name)
		if !ok {
			r.At(r.topology, path, "the secret %s is not set; %s", quote(name), r.remedy)
		}
		return value
	})
}

func (r *resolver) appendValue(dst, value []byte, path []string) []byte {
	if text, ok := tuple.String(value); ok {
		return tuple.AppendString(dst, r.text(string(text), path))
	}
	var body []byte
	count := 0
	if tuple.IsMap(value) {
		for key, child := range tuple.Fields(value) {
			body = r.appendValue(tuple.AppendString(body, key), child, append(path, string(key)))
			count++
		}
		return append(tuple.AppendMapHeader(dst, count), body...)
	}
	if items, ok := tuple.Elements(value); ok {
		for item := range items {
			body = r.appendValue(body, item, append(path, strconv.Itoa(count)))
			count++
		}
		return append(tuple.AppendArrayHeader(dst, count), body...)
	}
	return append(dst, value...)
}
