package topology

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// Error is a fault in a topology, which its author can mend.
type Error struct {
	File string
	Place
	Message string
}

// Place is a line of the file, or a --set argument. The zero value is the file as a whole.
type Place struct {
	Line int    `json:",omitempty"`
	Set  string `json:",omitempty"`
}

func (e *Error) Error() string {
	switch {
	case e.Set != "":
		return printable("--set " + clip(e.Set, 200) + ": " + e.Message)
	case e.Line > 0:
		return printable(fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message))
	}
	return printable(e.File + ": " + e.Message)
}

// printable keeps the user's text from acting on a terminal.
func printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) || r == '\n' {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

// maxProblems is how many errors are reported at once.
const maxProblems = 20

// Problems gathers errors, so that one run reports several. The zero value is ready.
type Problems struct {
	kept    []*Error
	dropped int
}

// At records an error at a path of t, as ErrorAt makes it.
func (p *Problems) At(t *Topology, path []string, format string, args ...any) {
	p.add(t.File, t.placeOf(path), format, args...)
}

func (p *Problems) add(file string, at Place, format string, args ...any) {
	if p.full() {
		p.dropped++
		return
	}
	p.kept = append(p.kept, &Error{File: file, Place: at, Message: fmt.Sprintf(format, args...)})
}

func (p *Problems) full() bool { return len(p.kept) == maxProblems }

// Err joins the errors in the order of their lines, or is nil.
func (p *Problems) Err() error {
	slices.SortStableFunc(p.kept, func(a, b *Error) int { return cmp.Compare(a.Line, b.Line) })
	var all []error
	for _, e := range p.kept {
		all = append(all, e)
	}
	if p.dropped > 0 {
		all = append(all, &Error{File: p.kept[0].File, Message: fmt.Sprintf("and %d more; mend those above first", p.dropped)})
	}
	return errors.Join(all...)
}

// Suggest returns the known name nearest to word, or "" if none is near.
func Suggest(word string, known []string) string {
	word = strings.ToLower(word)
	best, nearest := "", min(len(word)/3+1, len(word)-1, 4)+1
	for _, name := range known {
		if d := distance(word, strings.ToLower(name), nearest); d < nearest {
			best, nearest = name, d
		}
	}
	return best
}

// distance counts edits, and may answer bound for any count from there up.
func distance(a, b string, bound int) int {
	const longestName = 256
	if max(len(a)-len(b), len(b)-len(a)) >= bound || len(a) > longestName {
		return bound
	}
	return levenshtein.ComputeDistance(a, b)
}

// Hint ends a message about an unknown word with the nearest known one, or else with all of them.
func Hint(word string, known []string) string {
	if near := Suggest(word, known); near != "" {
		return "did you mean " + quote(near) + "?"
	}
	if len(known) == 0 {
		return "remove it"
	}
	return "use one of: " + list(known)
}

func list(names []string) string {
	const most = 24
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", list(names[:most]), len(names)-most)
	}
	return clip(strings.Join(names, ", "), 1000)
}

func quote(text string) string { return strconv.Quote(clip(text, 80)) }

func clip(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size], "") + "..."
}
