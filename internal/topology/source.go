package topology

import (
	"fmt"
	"strconv"
)

// Source records where and how a value was written. It leaves out what its parent already says.
type Source struct {
	Place
	// Text is the value as typed, if it was read as something other than a string.
	Text     string             `json:",omitempty"`
	Children map[string]*Source `json:",omitempty"`
}

// sourceDepth reaches the keys within a setting, such as spouts.rows.config.types.total.
const sourceDepth = 6

func newSource(n *node, at Place, depth int) *Source {
	source := &Source{Place: at}
	if n.kind != kindString {
		source.Text = n.text
	}
	if depth == sourceDepth {
		return source
	}
	add := func(key string, child *Source) {
		if child.Place == at && child.Children == nil && (child.Text == "" || n.kind == kindList) {
			return
		}
		if source.Children == nil {
			source.Children = map[string]*Source{}
		}
		source.Children[key] = child
	}
	for _, e := range n.entries {
		add(e.key, newSource(e.value, e.at, depth+1))
	}
	for i, item := range n.items {
		add(strconv.Itoa(i), newSource(item, item.at, depth+1))
	}
	return source
}

// find returns the value at path, or its nearest parent and false.
func (s *Source) find(path []string) (*Source, bool) {
	if s == nil {
		return &Source{}, false
	}
	for _, key := range path {
		child := s.Children[key]
		if child == nil {
			return s, false
		}
		s = child
	}
	return s, true
}

func (t *Topology) placeOf(path []string) Place {
	source, _ := t.Source.find(path)
	return source.Place
}

// ErrorAt returns an *Error at the place of a path such as {"bolts", "split",
// "module"}, or of its nearest parent. A list's index is written in decimal.
func (t *Topology) ErrorAt(path []string, format string, args ...any) error {
	return &Error{File: t.File, Place: t.placeOf(path), Message: fmt.Sprintf(format, args...)}
}

// IsGiven reports whether the file, or a --set, has a key.
func (t *Topology) IsGiven(path ...string) bool {
	_, found := t.Source.find(path)
	return found
}

// TextAt returns what was typed for a key whose value was not read as a string,
// so that a file named 1.10, or [draft] in --set, can be used where text is wanted.
func (t *Topology) TextAt(path []string) (string, bool) {
	source, found := t.Source.find(path)
	if !found {
		return "", false
	}
	return source.Text, source.Text != ""
}
