package topology

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

// override returns root with one --set argument applied.
func override(r *reporter, root *node, argument string) *node {
	at := Place{Set: argument}
	path, text, err := splitOverride(argument)
	if err == nil {
		var changed *node
		if changed, err = assign(root, path, overrideValue(text, at)); err == nil {
			return changed
		}
	}
	r.report(at, "%v", err)
	return root
}

// step is one part of a dotted path.
type step struct {
	key string
	// exact says that quotes or brackets marked where the key ends.
	exact bool
}

var errOverrideForm = errors.New(`write it as path=value, such as bolts.split.parallelism=4 or bolts.split.config."a.b"=1`)

func splitOverride(argument string) (path []step, value string, err error) {
	if len(argument) > MaxFileSize {
		return nil, "", fmt.Errorf("it is %d bytes, and the limit is %d (1 MiB); move data to a mounted file", len(argument), MaxFileSize)
	}
	for rest := argument; len(path) < maxDepth; {
		next, after, ok := cutStep(rest)
		if !ok || after == "" {
			return nil, "", errOverrideForm
		}
		path = append(path, next)
		switch after[0] {
		case '=':
			return path, after[1:], nil
		case '.':
			rest = after[1:]
		case '[':
			rest = after
		default:
			return nil, "", errOverrideForm
		}
	}
	return nil, "", fmt.Errorf("the path has more than %d parts, which is the limit; nest less", maxDepth)
}

func cutStep(text string) (next step, rest string, ok bool) {
	for _, marks := range []string{`""`, `''`, `[]`} {
		if strings.HasPrefix(text, marks[:1]) {
			key, rest, closed := strings.Cut(text[1:], marks[1:])
			return step{key, true}, rest, closed
		}
	}
	end := strings.IndexAny(text, ".[=")
	if end <= 0 {
		return step{}, "", false
	}
	return step{key: text[:end]}, text[end:], true
}

// overrideValue reads a scalar or a flow collection. Anything else is text,
// whole: no comment is cut from it, and no alias looked up.
func overrideValue(text string, at Place) *node {
	asText := &node{kind: kindString, at: at, text: text}
	if text == "" {
		return asText
	}
	closer, enclosed := map[byte]string{'[': "]", '{': "}", '"': `"`, '\'': "'"}[text[0]]
	if !enclosed {
		return plainScalar(text, at)
	}
	body, problem := parseYAML(text)
	if problem != nil || body == nil || !strings.HasSuffix(text, closer) || !isFlow(body) {
		return asText
	}
	var trial reporter
	value := buildTree(&trial, body, at.Set)
	if trial.Err() != nil {
		return asText
	}
	if value.kind >= kindList {
		value.text = text
	}
	return value
}

// isFlow reports whether n is one bracketed or quoted value with nothing after it.
func isFlow(n ast.Node) bool {
	var last *token.Token
	switch n := n.(type) {
	case *ast.MappingNode:
		last = n.End
	case *ast.SequenceNode:
		last = n.End
	case *ast.StringNode:
		last = n.Token
	}
	return last != nil && (last.Next == nil || last.Next.Type != token.CommentType)
}

// assign copies the nodes along the path, since an alias may share them.
func assign(parent *node, path []step, value *node) (*node, error) {
	if len(path) == 0 {
		return value, nil
	}
	switch parent.kind {
	case kindNull:
		return assignKey(&node{kind: kindMap, at: value.at}, path, value)
	case kindMap:
		return assignKey(parent, path, value)
	case kindList:
		return assignItem(parent, path, value)
	}
	return nil, fmt.Errorf("the value before %s is %s, which has no keys; end the path there", quote(path[0].key), parent)
}

func assignKey(parent *node, path []step, value *node) (*node, error) {
	changed := &node{kind: kindMap, at: parent.at, entries: slices.Clone(parent.entries)}
	i, used := longestKey(parent, path)
	if i < 0 {
		i, used = len(changed.entries), 1
		changed.entries = append(changed.entries, entry{path[0].key, value.at, &node{}})
	}
	e := &changed.entries[i]
	if used == len(path) {
		e.at = value.at
	}
	var err error
	e.value, err = assign(e.value, path[used:], value)
	return changed, err
}

// longestKey finds the entry that the most steps name when joined with dots.
func longestKey(parent *node, path []step) (index, used int) {
	key := path[0].key
	index, used = parent.index(key), 1
	for n := 1; n < len(path) && !path[0].exact && !path[n].exact; n++ {
		key += "." + path[n].key
		if i := parent.index(key); i >= 0 {
			index, used = i, n+1
		}
	}
	return index, used
}

func assignItem(parent *node, path []step, value *node) (*node, error) {
	i, err := strconv.Atoi(path[0].key)
	if err != nil || i < 0 || i > len(parent.items) {
		return nil, fmt.Errorf("%s is no index of a list of %d; count from 0, or use %[2]d to add an item", quote(path[0].key), len(parent.items))
	}
	changed := &node{kind: kindList, at: parent.at, items: slices.Clone(parent.items)}
	if i == len(parent.items) {
		changed.items = append(changed.items, &node{})
	}
	changed.items[i], err = assign(changed.items[i], path[1:], value)
	return changed, err
}
