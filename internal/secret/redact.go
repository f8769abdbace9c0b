package secret

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// shortest is the least text that is hidden. Hiding less would garble every message, and so give it away.
const shortest = 4

// Redactor puts a secret's name in place of its value. A nil one changes nothing.
type Redactor struct {
	replacer *strings.Replacer
	// pairs has each form of a value, and then what replaces it.
	pairs []string
}

// NewRedactor takes values by name. It also knows them as they look when quoted
// or escaped, and line by line. It is nil if there is nothing to hide.
func NewRedactor(secrets map[string]string) *Redactor {
	names := map[string]string{}
	for name, value := range secrets {
		for _, form := range formsOf(value) {
			if len(form) >= shortest && !strings.Contains(form, "\n") {
				names[form] = name
			}
		}
	}
	if len(names) == 0 {
		return nil
	}
	var pairs []string
	// The longest first, since one may start with another.
	for _, form := range slices.SortedFunc(maps.Keys(names), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		pairs = append(pairs, form, "${secret:"+names[form]+"}")
	}
	return &Redactor{strings.NewReplacer(pairs...), pairs}
}

func formsOf(value string) []string {
	inJSON, _ := json.Marshal(value) // Text always can be.
	// Most encoders but Go's leave the characters of HTML alone.
	plainJSON := strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&").Replace(string(inJSON))
	forms := []string{value, url.QueryEscape(value), url.PathEscape(value), (&url.URL{Path: value}).EscapedPath(), url.User(value).String()}
	for _, quoted := range []string{strconv.Quote(value), string(inJSON), plainJSON} {
		forms = append(forms, quoted[1:len(quoted)-1])
	}
	for line := range strings.Lines(value) {
		forms = append(forms, strings.TrimSpace(line))
	}
	return forms
}

// Text hides the secrets in text.
func (r *Redactor) Text(text string) string {
	if r == nil {
		return text
	}
	text = r.replacer.Replace(text)
	// Workers cut long text short before it gets here.
	if cut := max(strings.LastIndex(text, "…"), strings.LastIndex(text, "...")); cut >= 0 {
		return r.hideLastPart(text[:cut]) + text[cut:]
	}
	return text
}

// shortestPart is the least start of a value that is hidden where text was cut.
const shortestPart = 8

func (r *Redactor) hideLastPart(text string) string {
	from, name := len(text), ""
	for pair := range slices.Chunk(r.pairs, 2) {
		form := pair[0]
		at := max(0, len(text)-len(form))
		if len(form) < shortestPart {
			continue
		}
		if found := strings.Index(text[at:], form[:shortestPart]); found >= 0 && at+found < from && strings.HasPrefix(form, text[at+found:]) {
			from, name = at+found, pair[1]
		}
	}
	return text[:from] + name
}

// Error hides the secrets in an error's message. It still wraps err.
func (r *Redactor) Error(err error) error {
	if r == nil || err == nil {
		return err
	}
	return redacted{err, r.Text(err.Error())}
}

type redacted struct {
	cause   error
	message string
}

func (e redacted) Error() string { return e.message }
func (e redacted) Unwrap() error { return e.cause }

// Writer hides the secrets in writes of whole lines.
func (r *Redactor) Writer(to io.Writer) io.Writer {
	if r == nil {
		return to
	}
	return writer{r, to}
}

type writer struct {
	redactor *Redactor
	to       io.Writer
}

func (w writer) Write(p []byte) (int, error) {
	_, err := io.WriteString(w.to, w.redactor.Text(string(p)))
	return len(p), err
}
