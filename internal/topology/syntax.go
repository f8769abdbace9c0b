package topology

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// YAML reads all three line ends as one, but the lexer counts some CRLFs as two lines.
var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// decode turns a file's bytes into text.
func decode(data []byte) (string, *Error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", &Error{Message: err.Error() + "; save the file as UTF-8"}
	}
	number := 0
	for line := range bytes.Lines(data) {
		if number++; !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return "", errorOnLine(number, "this line is not UTF-8 text; save the file as UTF-8")
		}
	}
	return lineEnds.Replace(string(data)), nil
}

func errorOnLine(line int, format string, args ...any) *Error {
	return &Error{Place: Place{Line: line}, Message: fmt.Sprintf(format, args...)}
}

// parseYAML returns the only document of text, or nil if there is none.
func parseYAML(text string) (body ast.Node, problem *Error) {
	defer func() {
		// The parser dereferences nil on some malformed input.
		if recover() != nil {
			body, problem = nil, &Error{Message: "this is not valid YAML or JSON; check its brackets, quotes and indentation"}
		}
	}()
	if problem = checkRuns(text); problem != nil {
		return nil, problem
	}
	tokens := lexer.Tokenize(text)
	if bad := tokens.InvalidToken(); bad != nil {
		return nil, syntaxError(text, bad, bad.Error)
	}
	if tokens, problem = prepare(mendPlainText(tokens)); problem != nil {
		return nil, problem
	}
	// Duplicate keys are found later, where several can be reported.
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		return nil, syntaxError(text, syntax.GetToken(), syntax.GetMessage())
	} else if err != nil {
		return nil, &Error{Message: err.Error()}
	}
	for _, document := range file.Docs {
		if document.Body != nil {
			body = document.Body
		}
	}
	return body, nil
}

func syntaxError(text string, at *token.Token, message string) *Error {
	if at == nil {
		return &Error{Message: "not valid YAML: " + message}
	}
	number, line := 0, ""
	for line = range strings.Lines(text) {
		if number++; number >= at.Position.Line {
			break
		}
	}
	indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
	remedy := `check the indentation and brackets, and quote text that holds ": " or starts with a symbol`
	switch {
	case strings.Contains(indent, "\t") && !strings.HasPrefix(strings.TrimSpace(text), "{"):
		return errorOnLine(number, "this line is indented with a tab, which YAML forbids; indent with spaces")
	case strings.Contains(line, "\u00A0"):
		remedy = "the line has a no-break space, as text copied from a web page does; type a plain space in its place"
	case strings.HasPrefix(line[len(indent):], "//"):
		remedy = "start a comment with #"
	case strings.Contains(line, secretPrefix):
		remedy = `within {...} or [...], write a secret in quotes: "${secret:NAME}"`
	case strings.Contains(message, "escape"):
		remedy = "write text that holds a backslash in single quotes"
	}
	return errorOnLine(number, "not valid YAML: %s; %s", clip(message, 200), remedy)
}
