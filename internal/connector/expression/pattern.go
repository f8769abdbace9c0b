package expression

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"

	"github.com/expr-lang/expr/ast"
)

const (
	maxPatternSize = 1 << 10
	// classTerms is charged for a Unicode class such as \pL, whose table takes long to parse.
	classTerms = 250
	// At worst, a match visits each term of the pattern for each byte of the text.
	visitsPerStep = 8
)

// Go folds the case of a range one character at a time, which takes milliseconds for a wide one.
var (
	ignoresCase = regexp.MustCompile(`\(\?[a-zA-Z-]*i`)
	wideRange   = regexp.MustCompile(`-(\\x\{|[\x{800}-\x{10FFFF}])`)
)

func (c *compiler) matches(n *ast.BinaryNode) ast.Node {
	literal, ok := n.Right.(*ast.StringNode)
	if !ok {
		return c.refuse(n, "matches needs its pattern in quotes; for text from a field, use contains, startsWith or endsWith")
	}
	text := literal.Value
	switch {
	case len(text) > maxPatternSize:
		return c.refuse(literal, "the pattern is %d bytes, and the limit is %d; shorten it", len(text), maxPatternSize)
	case ignoresCase.MatchString(text) && wideRange.MatchString(text):
		return c.refuse(literal, "a pattern that ignores case cannot have a range past U+07FF; use lower() in place of (?i)")
	case !c.grow(literal, classTerms*strings.Count(strings.ToLower(text), `\p`)):
		return n
	}
	parsed, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return c.refuse(literal, "%v", err)
	}
	terms := patternTerms(parsed)
	c.grow(literal, terms)
	// Where a topology is only checked, its patterns are never expanded.
	compiled := sync.OnceValues(func() (*regexp.Regexp, error) { return regexp.Compile(text) })
	return c.call(n, func(e *evaluation, args []any) (any, error) {
		subject, ok := args[0].(string)
		if args[0] == nil {
			return false, nil
		} else if !ok {
			return nil, fmt.Errorf("matches needs a string, not %s; convert it with string()", typeName(args[0]))
		}
		pattern, err := compiled()
		if err == nil {
			err = e.spend((len(subject)+1)*terms/visitsPerStep, 0)
		}
		return err == nil && pattern.MatchString(subject), err
	}, c.rewrite(n.Left))
}

// patternTerms is the size of a pattern once its counted repeats are written out.
func patternTerms(re *syntax.Regexp) int {
	terms := 1 + len(re.Rune)
	if re.Op == syntax.OpCharClass {
		terms = 1 + len(re.Rune)/32
	}
	for _, sub := range re.Sub {
		terms += patternTerms(sub)
	}
	if re.Op == syntax.OpRepeat {
		terms *= max(re.Min+1, re.Max)
	}
	return min(terms, maxSize+1)
}
