package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/shamal-stream/shamal/internal/console"
)

// errStdoutClosed ends a command with no message, as it ends any filter before `head`.
var errStdoutClosed = fmt.Errorf("stdout is closed: %w", exitStatus(exitFailed))

// printResult writes to stdout, with whatever could drive a terminal spelled out.
func printResult(format string, args ...any) error {
	_, err := fmt.Fprintf(console.New(os.Stdout), format, args...)
	if errors.Is(err, syscall.EPIPE) {
		return errStdoutClosed
	}
	return err
}

func addJSONFlag(command *cobra.Command) *bool {
	return command.Flags().Bool("json", false, "print JSON")
}

// jsonText is still JSON, with the same meaning, after printResult: it has none
// of the bytes that the console spells with \x.
func jsonText(value any, indent string) (string, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	err := encoder.Encode(value)
	valid := strings.ToValidUTF8(strings.TrimSpace(text.String()), "\ufffd")
	return strings.ReplaceAll(valid, "\x7f", `\u007f`), err
}

func printJSON(value any) error {
	text, err := jsonText(value, "  ")
	if err != nil {
		return err
	}
	return printResult("%s\n", text)
}

// listing says how to show a kind of thing in a table.
type listing[T any] struct {
	// none goes to stderr in place of an empty table.
	none    string
	heading []any
	row     func(T) []any
}

func (l listing[T]) print(a *app, items []T, asJSON bool) error {
	if asJSON {
		return printJSON(append([]T{}, items...))
	}
	if len(items) == 0 {
		fmt.Fprintln(a.stderr, l.none)
		return nil
	}
	rows := [][]any{l.heading}
	for _, item := range items {
		rows = append(rows, l.row(item))
	}
	return printResult("%s", tableText(rows))
}

// tableText aligns rows, each on one line whatever its cells hold.
func tableText(rows [][]any) string {
	var aligned, text strings.Builder
	columns := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	// Cells are escaped before they are measured.
	escaped := console.New(columns)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = singleLine(fmt.Sprint(cell))
		}
		fmt.Fprintln(escaped, strings.Join(cells, "\t"))
	}
	_ = columns.Flush() // It writes to memory.
	for line := range strings.Lines(aligned.String()) {
		text.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return text.String()
}

// singleLine keeps text from passing for further rows or columns.
var singleLine = strings.NewReplacer("\n", `\n`, "\t", `\t`).Replace

// timeText is a form that --since and --until take.
func timeText(t time.Time) string { return t.UTC().Format(time.RFC3339) }
