package topology

import (
	"slices"

	"github.com/goccy/go-yaml/token"
)

// The parser's cost is not linear in three things, which prepare deals with
// before it sees a token. It copies the rest of the input for each value that
// is left out, so those are written in. It copies the rest of a block map for
// each key, so a wide map is cut into a sequence of narrow ones, which
// treeBuilder joins again. And it gives each value a string of its whole path,
// so depth and the length of paths are bounded.
const (
	chunkKeys = 64
	// chunkOrigin marks the dashes of such a sequence. No file holds a NUL.
	chunkOrigin = "\x00"
	maxPathSize = 512
	// columnScale leaves free columns between those of the file, for those dashes.
	columnScale = 4
)

// level is a collection that is still open.
type level struct {
	// column is where a block collection's entries start, and 0 in a flow one.
	column int
	isMap  bool
	// pathSize is the bytes of the keys down to the current entry.
	pathSize int
	// keyed says that a flow collection's current entry has had its colon.
	keyed bool
	// keys counts a block map's entries, and first indexes the token that starts it.
	keys, first int
}

type preparer struct {
	tokens token.Tokens
	levels []level
	// before has the tokens to insert, by the index of the one that they precede.
	before map[int][]*token.Token
}

// prepare drops comments, refuses what is too deep, and keeps parsing linear.
func prepare(tokens token.Tokens) (token.Tokens, *Error) {
	tokens = slices.DeleteFunc(tokens, func(t *token.Token) bool { return t.Type == token.CommentType })
	tokens, problem := onlyDocument(tokens)
	if problem != nil {
		return nil, problem
	}
	for _, t := range tokens {
		position := *t.Position
		position.Column *= columnScale
		t.Position = &position
	}
	p := preparer{tokens: tokens, levels: []level{{column: -columnScale}}, before: map[int][]*token.Token{}}
	for i, t := range tokens {
		if t.Type == token.MappingValueType && p.inFlow() && p.top().keyed {
			return nil, errorOnLine(t.Position.Line, `not valid YAML: a second ": " within one entry; put a comma between entries, and quote text that holds ": "`)
		}
		p.visit(i)
		if depth := len(p.levels) - 1; depth > maxDepth {
			return nil, errorOnLine(t.Position.Line, tooDeep, depth, maxDepth)
		}
		if size := p.top().pathSize; size > maxPathSize {
			return nil, errorOnLine(t.Position.Line, "this key and those that it is under have %d bytes together, and the limit is %d; shorten them", size, maxPathSize)
		}
	}
	prepared := make(token.Tokens, 0, len(tokens)+len(p.before))
	for i, t := range tokens {
		prepared = append(append(prepared, p.before[i]...), t)
	}
	return prepared, nil
}

// onlyDocument strips directives and document markers, and refuses content on both sides of one.
func onlyDocument(tokens token.Tokens) (token.Tokens, *Error) {
	kept := tokens[:0]
	var marker *token.Token
	directiveLine := 0
	for _, t := range tokens {
		switch {
		case t.Type == token.DirectiveType && len(kept) == 0:
			directiveLine = t.Position.Line
		case t.Position.Line == directiveLine:
		case t.Type == token.DocumentHeaderType || t.Type == token.DocumentEndType:
			if len(kept) > 0 {
				marker = t
			}
		case marker != nil:
			return nil, errorOnLine(marker.Position.Line, "a second document starts here, but a file holds one topology; remove this line, or move the rest to another file")
		default:
			kept = append(kept, t)
		}
	}
	return kept, nil
}

func (p *preparer) top() *level { return &p.levels[len(p.levels)-1] }

func (p *preparer) inFlow() bool { return p.top().column == 0 }

func (p *preparer) visit(i int) {
	switch t := p.tokens[i]; t.Type {
	case token.SequenceStartType, token.MappingStartType:
		p.levels = append(p.levels, level{isMap: t.Type == token.MappingStartType, pathSize: p.top().pathSize})
	case token.CollectEntryType:
		p.endFlowEntry(i)
	case token.SequenceEndType, token.MappingEndType:
		if p.endFlowEntry(i); p.inFlow() {
			p.levels = p.levels[:len(p.levels)-1]
		}
	case token.SequenceEntryType:
		p.enterBlock(i, false)
		p.fillBlockValue(i, t.Position.Column)
	case token.MappingKeyType:
		if !p.inFlow() {
			p.enterBlock(i, true)
		}
	case token.MappingValueType:
		p.visitColon(i)
	}
}

func (p *preparer) visitColon(i int) {
	if i == 0 {
		return
	}
	if p.inFlow() {
		p.top().keyed = true
	} else {
		start := p.keyStart(i)
		p.enterBlock(start, true)
		p.countKey(start)
		p.fillBlockValue(i, p.top().column)
	}
	p.top().pathSize = p.levels[len(p.levels)-2].pathSize + len(p.tokens[i-1].Value)
}

// keyStart finds the first token of the block key before a colon: the key, or its anchor or tag.
func (p *preparer) keyStart(colon int) int {
	const longestKey = 5 // ? & name !!tag key
	start := colon - 1
	for start > 0 && colon-start < longestKey {
		if previous := p.tokens[start-1]; previous.Position.Line != p.tokens[start].Position.Line || previous.Type == token.SequenceEntryType {
			break
		}
		start--
	}
	return start
}

// enterBlock makes the top level the block collection that has an entry at token i.
func (p *preparer) enterBlock(i int, isMap bool) {
	column := max(p.tokens[i].Position.Column, 1)
	// A sequence may stand in the column of the key that holds it.
	for top := p.top(); top.column > column || top.column == column && isMap && !top.isMap; top = p.top() {
		p.levels = p.levels[:len(p.levels)-1]
	}
	if top := p.top(); top.column < column || top.isMap != isMap {
		p.levels = append(p.levels, level{column: column, isMap: isMap, pathSize: top.pathSize, first: i})
	}
}

func (p *preparer) countKey(start int) {
	top := p.top()
	if top.keys == chunkKeys {
		p.startChunk(top.first)
	}
	if top.keys > 0 && top.keys%chunkKeys == 0 {
		p.startChunk(start)
	}
	top.keys++
}

func (p *preparer) startChunk(i int) {
	position := *p.tokens[i].Position
	position.Column--
	p.before[i] = append(p.before[i], token.SequenceEntry(chunkOrigin, &position))
}

// fillBlockValue writes in the null after a colon or dash, of an entry in column, that has no value.
func (p *preparer) fillBlockValue(i, column int) {
	if i+1 == len(p.tokens) {
		return
	}
	mark, next := p.tokens[i], p.tokens[i+1]
	isOwnSequence := mark.Type == token.MappingValueType && next.Type == token.SequenceEntryType && next.Position.Column == column
	if next.Position.Line > mark.Position.Line && next.Position.Column <= column && !isOwnSequence {
		p.insertNull(i + 1)
	}
}

// endFlowEntry completes `{key: ,` and `{key,` when token i ends them.
func (p *preparer) endFlowEntry(i int) {
	top := p.top()
	if !p.inFlow() {
		return
	}
	switch last := p.tokens[i-1]; {
	case !top.isMap:
	case last.Type == token.MappingValueType:
		p.insertNull(i)
	case !top.keyed && last.Type != token.MappingStartType && last.Type != token.CollectEntryType:
		p.before[i] = append(p.before[i], token.MappingValue(last.Position))
		p.insertNull(i)
	}
	top.keyed = false
}

func (p *preparer) insertNull(i int) {
	position := *p.tokens[i-1].Position
	position.Column += columnScale
	p.before[i] = append(p.before[i], &token.Token{Type: token.ImplicitNullType, Position: &position})
}
