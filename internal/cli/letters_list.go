package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/shamal-stream/shamal/internal/deadletter"
)

const (
	letterPageSize = 100
	// letterCellSize keeps a table readable. --json has the whole text.
	letterCellSize = 100
)

// letterPages returns up to size letters, and where the next page starts, or "" after the last.
type letterPages func(after string, size int) ([]*deadletter.Record, string, error)

// printLetters holds one page at a time. A limit of 0 is none.
func (a *app) printLetters(limit int, asJSON bool, pages letterPages) error {
	format := letterRows
	if asJSON {
		format = letterElements
	}
	var damage error
	shown := 0
	for after, more := "", true; more; {
		size := letterPageSize
		if limit > 0 {
			size = min(size, limit-shown)
		}
		records, next, err := pages(after, size)
		if errors.Is(err, deadletter.ErrDamaged) {
			damage = cmp.Or(damage, err)
		} else if err != nil {
			// The array is left open, so that no program takes it for all of them.
			return err
		}
		text, err := format(records, shown == 0)
		if err == nil {
			err = printResult("%s", text)
		}
		if err != nil {
			return err
		}
		shown += len(records)
		after, more = next, next != "" && (limit == 0 || shown < limit)
	}
	switch {
	case asJSON && shown == 0:
		return cmp.Or(printResult("[]\n"), damage)
	case asJSON:
		return cmp.Or(printResult("\n]\n"), damage)
	case shown == 0 && damage == nil:
		fmt.Fprintln(a.stderr, "no dead letters")
	}
	return damage
}

// letterElements is a stretch of a JSON array, with a letter on each line.
func letterElements(records []*deadletter.Record, first bool) (string, error) {
	var text strings.Builder
	for i, record := range records {
		element, err := jsonText(record, "")
		if err != nil {
			return "", err
		}
		if first && i == 0 {
			text.WriteString("[\n" + element)
		} else {
			text.WriteString(",\n" + element)
		}
	}
	return text.String(), nil
}

func letterRows(records []*deadletter.Record, first bool) (string, error) {
	// The heading sets the least widths on every page, and is shown on the first.
	rows := [][]any{{"ID", "TIME", "COMPONENT", "CAUSE", "ORIGIN", "ERROR", "MESSAGE"}}
	for _, r := range records {
		rows = append(rows, []any{r.ID, timeText(r.Time), r.Component, r.Cause, r.Origin, clipCell(r.Error), clipCell(string(r.Message))})
	}
	text := tableText(rows)
	if !first || len(records) == 0 {
		_, text, _ = strings.Cut(text, "\n")
	}
	return text, nil
}

func clipCell(text string) string {
	if len(text) <= letterCellSize {
		return text
	}
	return strings.ToValidUTF8(text[:letterCellSize], "") + "..."
}
