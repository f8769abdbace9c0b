package topology

import (
	"slices"
	"strings"
)

// reporter gathers the errors of one file.
type reporter struct {
	Problems
	file string
	// allowBinary admits the tag !!binary.
	allowBinary bool
}

func (r *reporter) report(at Place, format string, args ...any) { r.add(r.file, at, format, args...) }

// section reads a map by its declared keys. After a value is reported its
// default is used, so that reading goes on.
type section struct {
	*reporter
	at Place
	// owner starts each message, as in `bolt "count": limits.`.
	owner string
	keys  []Key
	given map[string]entry
	// broken says that a fault was reported which may be why a key is missing.
	broken bool
}

// misplaced gives a reason of their own to keys that are known elsewhere.
type misplaced map[string]string

func (r *reporter) section(e entry, label, owner string, keys []Key, refused misplaced) *section {
	s := &section{reporter: r, at: e.at, owner: owner, keys: keys, given: map[string]entry{}}
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = key.Name
	}
	if e.value.kind != kindMap && e.value.kind != kindNull {
		r.report(e.at, "%s is %s, but must be a map with keys from: %s", label, e.value, list(names))
		s.broken = true
	}
	for _, child := range e.value.entries {
		switch reason, isRefused := refused[child.key]; {
		case slices.Contains(names, child.key):
			if child.value.kind != kindNull {
				s.given[child.key] = child
			}
		case isRefused:
			r.report(child.at, "%s has %s, %s", label, child.key, reason)
		default:
			r.report(child.at, "unknown key %s in %s; %s", quote(child.key), label, keyHint(child.key, names))
			s.broken = true
		}
	}
	return s
}

func keyHint(key string, names []string) string {
	if name, _, found := strings.Cut(key, ":"); found && slices.Contains(names, name) {
		return "put a space after the colon"
	}
	return Hint(key, names)
}

func (s *section) key(name string) *Key {
	return &s.keys[slices.IndexFunc(s.keys, func(k Key) bool { return k.Name == name })]
}

func (s *section) has(name string) bool { return s.given[name].value != nil }

// get returns a key's entry, or an empty one at the section's own place.
func (s *section) get(name string) entry {
	if s.has(name) {
		return s.given[name]
	}
	return entry{name, s.at, &node{}}
}

// refuse reports a key's value, with the remedy.
func (s *section) refuse(name, remedy string) {
	e := s.get(name)
	s.report(e.at, "%s%s is %s; %s", s.owner, name, e.value, remedy)
	s.broken = true
}

func (s *section) child(name string) *section {
	return s.section(s.get(name), s.owner+name, s.owner+name+".", s.key(name).Keys, nil)
}

func (s *section) text(name string) string {
	key, value := s.key(name), s.get(name).value
	switch {
	case !s.has(name):
	case !value.hasText() || value.text == "" || strings.Contains(value.text, "\x00"):
		s.refuse(name, "write some text")
	case key.Choices != nil && !slices.Contains(key.Choices, value.text):
		s.refuse(name, Hint(value.text, key.Choices))
	default:
		return value.text
	}
	return key.Default
}

// quantity reads an integer, duration or size. It is fallback where there is no declared default.
func (s *section) quantity(name string, fallback int64) int64 {
	key := s.key(name)
	if s.has(name) {
		value, err := key.quantity(s.get(name).value)
		if err == nil {
			return value
		}
		s.refuse(name, err.Error())
	}
	if key.Default != "" {
		fallback, _ = key.quantity(plainScalar(key.Default, Place{}))
	}
	return fallback
}

func (s *section) integer(name string, fallback int) int {
	return int(s.quantity(name, int64(fallback)))
}

// collection returns a list or a map, which is empty if the key is absent or wrong.
func (s *section) collection(name string, want kind, remedy string) *node {
	value := s.get(name).value
	if s.has(name) && value.kind != want {
		s.refuse(name, remedy)
		return &node{}
	}
	return value
}

func (s *section) textList(name string) []string {
	var texts []string
	for _, item := range s.collection(name, kindList, "write a list, such as [a, b]").items {
		texts = append(texts, s.element(name, item))
	}
	return texts
}

func (s *section) textEntries(name string) []entry {
	return s.collection(name, kindMap, "write a map, such as {key: value}").entries
}

// element reads one value of a list or map of text.
func (s *section) element(name string, value *node) string {
	if !value.hasText() {
		s.report(value.at, "%s%s holds %s where text is wanted; put it in quotes", s.owner, name, value)
	} else if strings.Contains(value.text, "\x00") {
		s.report(value.at, "%s%s holds a NUL character; remove it", s.owner, name)
	}
	return value.text
}
