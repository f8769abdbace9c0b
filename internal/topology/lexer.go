package topology

import (
	"strings"

	"github.com/goccy/go-yaml/token"
)

const (
	maxRun  = 1024
	maxTabs = 256
)

// checkRuns bounds what makes the lexer scan again: a run, at each of its
// characters, and the rest of a line, at each quoted tab.
func checkRuns(text string) *Error {
	const rescanned = " \t\n<"
	for rest := text; rest != ""; {
		after := strings.TrimLeft(rest, rescanned)
		if size := len(rest) - len(after); size > maxRun {
			line := 1 + strings.Count(text[:len(text)-len(rest)], "\n")
			return errorOnLine(line, "%d characters of white space or < follow each other here, and the limit is %d; remove some", size, maxRun)
		}
		rest = after[min(1, len(after)):]
	}
	number := 0
	for line := range strings.Lines(text) {
		number++
		if tabs := strings.Count(line, "\t"); tabs > maxTabs {
			return errorOnLine(number, `this line has %d tabs, and the limit is %d; write them as \t within double quotes`, tabs, maxTabs)
		}
	}
	return nil
}

// mendPlainText undoes two departures of the lexer from YAML, each of which
// would change a value in silence: it drops the tabs within unquoted text, and
// inside braces it splits text such as host:80 at the colon.
func mendPlainText(tokens token.Tokens) token.Tokens {
	mended := tokens[:0]
	for i := 0; i < len(tokens); i++ {
		t := tokens[i]
		mended = append(mended, t)
		if !isPlain(t) {
			continue
		}
		var typed strings.Builder
		typed.WriteString(t.Origin)
		for ; i+2 < len(tokens) && continuesText(tokens[i+1], tokens[i+2]); i += 2 {
			typed.WriteString(":" + tokens[i+2].Origin)
		}
		text := strings.Trim(typed.String(), " \t\n")
		if (typed.Len() > len(t.Origin) || strings.Contains(text, "\t")) && !strings.Contains(text, "\n") && !isBlockText(t) {
			t.Type, t.Value = token.StringType, text
		} else if typed.Len() > len(t.Origin) {
			t.Type, t.Value = token.StringType, strings.Join(strings.Fields(text), " ")
		}
	}
	return mended
}

func isPlain(t *token.Token) bool {
	return t.Indicator == token.NotIndicator && t.Type != token.MergeKeyType
}

// isBlockText reports whether t is the text under | or >, where tabs are kept.
func isBlockText(t *token.Token) bool {
	header := t.Prev
	if header != nil && header.Type == token.CommentType {
		header = header.Prev
	}
	return header != nil && header.Indicator == token.BlockScalarIndicator
}

// continuesText reports whether colon has text right after it, and so ends no key.
func continuesText(colon, next *token.Token) bool {
	return colon.Type == token.MappingValueType && isPlain(next) && next.Origin == strings.TrimLeft(next.Origin, " \t\n")
}
