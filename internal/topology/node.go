package topology

import (
	"regexp"
	"slices"
)

type kind uint8

const (
	kindNull kind = iota
	kindString
	kindBool
	kindInteger
	kindFloat
	kindList
	kindMap
)

// node is a value with its aliases and merge keys resolved. Aliases share
// nodes, so a node is never changed once it is made.
type node struct {
	kind kind
	at   Place
	// text is a scalar as typed. A collection has it only if --set gave it whole.
	text    string
	items   []*node
	entries []entry
	// binary is what a string tagged !!binary stands for.
	binary []byte
}

type entry struct {
	key   string
	at    Place
	value *node
}

// The scalars of YAML 1.2's core schema, except that a leading zero keeps a
// number text: 010 is 8 to some readers, 10 to others, and often a postal code.
var (
	integerPattern = regexp.MustCompile(`^([-+]?(0|[1-9][0-9]*)|0o[0-7]+|0x[0-9a-fA-F]+)$`)
	floatPattern   = regexp.MustCompile(`^([-+]?(\.[0-9]+|(0|[1-9][0-9]*)(\.[0-9]*)?)([eE][-+]?[0-9]+)?|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$`)
)

// plainScalar reads text that was written without quotes.
func plainScalar(text string, at Place) *node {
	n := &node{kind: kindString, at: at, text: text}
	switch text {
	case "", "~", "null", "Null", "NULL":
		n.kind = kindNull
	case "true", "True", "TRUE", "false", "False", "FALSE":
		n.kind = kindBool
	default:
		if integerPattern.MatchString(text) {
			n.kind = kindInteger
		} else if floatPattern.MatchString(text) {
			n.kind = kindFloat
		}
	}
	return n
}

// hasText reports whether the node can stand where a string is wanted.
func (n *node) hasText() bool { return n.kind < kindList || n.text != "" }

func (n *node) index(key string) int {
	return slices.IndexFunc(n.entries, func(e entry) bool { return e.key == key })
}

// String shows the value in a message.
func (n *node) String() string {
	switch n.kind {
	case kindNull:
		return "empty"
	case kindString:
		return quote(n.text)
	case kindList:
		return "a list"
	case kindMap:
		return "a map"
	}
	return clip(n.text, 80)
}
