package topology

import (
	"encoding/base64"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

// treeBuilder turns the parser's tree into nodes. An alias costs one step
// however much it stands for, and is charged for all of that.
type treeBuilder struct {
	*reporter
	// set is the --set argument being read, if it is not the file.
	set     string
	anchors map[string]anchor
	// size is the bytes so far, with aliases expanded; deepest is the greatest depth reached.
	size, deepest int
	tooBig        bool
}

type anchor struct {
	value        *node
	size, height int
}

func buildTree(r *reporter, body ast.Node, set string) *node {
	b := treeBuilder{reporter: r, set: set, anchors: map[string]anchor{}}
	return b.value(body, 0)
}

func (b *treeBuilder) place(n ast.Node) Place {
	if b.set != "" || n == nil {
		return Place{Set: b.set}
	}
	return Place{Line: n.GetToken().Position.Line}
}

// charge accounts for a value, and reports whether the limits still hold.
func (b *treeBuilder) charge(at Place, size, depth int) bool {
	b.size, b.deepest = b.size+size, max(b.deepest, depth)
	switch {
	case b.tooBig:
	case b.size > MaxFileSize:
		b.report(at, "with its aliases expanded the file reaches %d bytes here, and the limit is %d (1 MiB); repeat less, or move data to a mounted file", b.size, MaxFileSize)
	case depth > maxDepth:
		b.report(at, tooDeep, depth, maxDepth)
	default:
		return true
	}
	b.tooBig = true
	return false
}

func (b *treeBuilder) value(source ast.Node, depth int) *node {
	at := b.place(source)
	if source == nil || b.tooBig {
		return &node{at: at}
	}
	switch source := source.(type) {
	case *ast.AnchorNode:
		return b.anchor(source, depth)
	case *ast.AliasNode:
		return b.alias(source, depth)
	case *ast.TagNode:
		return b.tagged(source, depth)
	case *ast.MappingKeyNode:
		return b.value(source.Value, depth)
	case *ast.MappingNode:
		return b.mapping(at, source.Values, depth+1)
	case *ast.MappingValueNode:
		return b.mapping(at, []*ast.MappingValueNode{source}, depth+1)
	case *ast.SequenceNode:
		if source.Start.Origin == chunkOrigin {
			return b.mapping(at, b.joinChunks(source), depth+1)
		}
		return b.sequence(source, depth+1)
	case *ast.LiteralNode:
		b.charge(at, len(source.Value.Value)+1, depth)
		return &node{kind: kindString, at: at, text: source.Value.Value}
	}
	return b.scalar(source.GetToken(), at)
}

func (b *treeBuilder) scalar(t *token.Token, at Place) *node {
	if t.Type == token.ImplicitNullType {
		b.charge(at, 1, 0)
		return &node{at: at}
	}
	b.charge(at, len(t.Value)+1, 0)
	if t.Type == token.SingleQuoteType || t.Type == token.DoubleQuoteType {
		return &node{kind: kindString, at: at, text: t.Value}
	}
	return plainScalar(t.Value, at)
}

func (b *treeBuilder) anchor(source *ast.AnchorNode, depth int) *node {
	size, deepest := b.size, b.deepest
	b.deepest = depth
	value := b.value(source.Value, depth)
	b.anchors[source.Name.GetToken().Value] = anchor{value, b.size - size, b.deepest - depth}
	b.deepest = max(b.deepest, deepest)
	return value
}

func (b *treeBuilder) alias(source *ast.AliasNode, depth int) *node {
	name, at := source.Value.GetToken().Value, b.place(source)
	target, ok := b.anchors[name]
	if !ok {
		b.report(at, "%s is an alias, but no finished value above it has that anchor; if it is text, put it in quotes", quote("*"+name))
	}
	if !ok || !b.charge(at, target.size, depth+target.height) {
		return &node{at: at}
	}
	return target.value
}

func (b *treeBuilder) tagged(source *ast.TagNode, depth int) *node {
	value := *b.value(source.Value, depth)
	tag := source.Start.Value
	if tag == "!!binary" && b.allowBinary && value.kind < kindList {
		var err error
		if value.binary, err = base64.StdEncoding.DecodeString(strings.Join(strings.Fields(value.text), "")); err != nil {
			b.report(b.place(source), "%s is not base64; write bytes as in !!binary AAEC/w==", quote(value.text))
		}
	} else if tag != "!!str" || value.kind >= kindList {
		b.report(b.place(source), "the tag %s is not supported; remove it, or if it is text, put it in quotes", quote(tag))
		return &value
	}
	value.kind = kindString
	return &value
}

func (b *treeBuilder) sequence(source *ast.SequenceNode, depth int) *node {
	n := &node{kind: kindList, at: b.place(source)}
	b.charge(n.at, 1, depth)
	for _, item := range source.Values {
		n.items = append(n.items, b.value(item, depth))
	}
	return n
}

// joinChunks undoes what prepare did to a wide map.
func (b *treeBuilder) joinChunks(source *ast.SequenceNode) (pairs []*ast.MappingValueNode) {
	for _, chunk := range source.Values {
		if m, ok := chunk.(*ast.MappingNode); ok {
			pairs = append(pairs, m.Values...)
		} else {
			b.report(b.place(chunk), "not valid YAML: write each entry of this map as key: value")
		}
	}
	return pairs
}

func (b *treeBuilder) mapping(at Place, pairs []*ast.MappingValueNode, depth int) *node {
	b.charge(at, 1, depth)
	m := mapBuilder{node: &node{kind: kindMap, at: at}, indexes: map[string]int{}, own: map[string]Place{}}
	for _, pair := range pairs {
		at := b.place(pair.Key)
		if pair.Key.Type() == ast.MergeKeyType {
			b.merge(&m, at, b.value(pair.Value, depth))
			continue
		}
		key, value := b.value(pair.Key, depth), b.value(pair.Value, depth)
		first, repeated := m.own[key.text]
		switch {
		case b.tooBig:
		case key.kind >= kindList:
			b.report(at, "a key must be text, not %s; put it in quotes", key)
		case repeated && first.Line > 0:
			b.report(at, "the key %s is already on line %d; remove or rename one", quote(key.text), first.Line)
		case repeated:
			b.report(at, "the key %s is given twice; remove or rename one", quote(key.text))
		default:
			m.own[key.text] = at
			m.put(entry{key.text, at, value}, true)
		}
	}
	return m.node
}

// merge adds the entries of `<<`. A map's own keys win, then those merged first.
func (b *treeBuilder) merge(m *mapBuilder, at Place, value *node) {
	sources := []*node{value}
	if value.kind == kindList {
		sources = value.items
	}
	for _, source := range sources {
		if source.kind != kindMap && !b.tooBig {
			b.report(at, "<< merges maps, but this is %s; give it an alias of a map, as in <<: *defaults", source)
		}
		for _, e := range source.entries {
			m.put(e, false)
		}
	}
}

type mapBuilder struct {
	node    *node
	indexes map[string]int
	own     map[string]Place
}

func (m *mapBuilder) put(e entry, replace bool) {
	if i, ok := m.indexes[e.key]; !ok {
		m.indexes[e.key] = len(m.node.entries)
		m.node.entries = append(m.node.entries, e)
	} else if replace {
		m.node.entries[i] = e
	}
}
