package filespout

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// usualDelimiters are those that need no setting.
const usualDelimiters = ",;\t|"

// sepLine is how Excel is told the delimiter. Saving the file again may pad the line.
var sepLine = regexp.MustCompile(`^"?(?i:sep)=([^"\r\x00\x{FFFD}])"?[,;\t]*$`)

func declaredDelimiter(line []byte) (rune, bool) {
	parts := sepLine.FindSubmatch(line)
	if parts == nil {
		return 0, false
	}
	r, _ := utf8.DecodeRune(parts[1])
	return r, true
}

func withoutQuoted(row []byte) (unquoted []byte) {
	within := false
	for part := range bytes.SplitSeq(row, []byte{'"'}) {
		if !within {
			unquoted = append(unquoted, part...)
		} else {
			unquoted = append(unquoted, '_')
		}
		within = !within
	}
	return unquoted
}

// delimitersIn lists the usual delimiters that a row has, the most frequent first.
func delimitersIn(row []byte) []rune {
	unquoted := bytes.TrimSpace(withoutQuoted(row))
	count := func(r rune) int { return bytes.Count(unquoted, []byte{byte(r)}) }
	found := slices.DeleteFunc([]rune(usualDelimiters), func(r rune) bool { return count(r) == 0 })
	slices.SortStableFunc(found, func(a, b rune) int { return count(b) - count(a) })
	return found
}

func likelyDelimiter(row []byte) rune { return append(delimitersIn(row), ',')[0] }

// checkSeparators refuses a header that another delimiter or line end would explain as well.
func checkSeparators(header []byte, delimiter rune, guessed bool) error {
	unquoted, found := withoutQuoted(header), delimitersIn(header)
	switch {
	case bytes.ContainsRune(unquoted, 0):
		return errors.New(looksUTF16)
	case bytes.ContainsRune(bytes.TrimRight(unquoted, "\r"), '\r'):
		return errors.New(onlyCR)
	case len(found) > 0 && !bytes.ContainsRune(unquoted, delimiter):
		return fmt.Errorf("the header looks separated by %q, but the delimiter is %q; set delimiter: %[1]q in config, or quote the names that hold it", string(found[0]), string(delimiter))
	case len(found) > 1 && guessed && delimiter != ',':
		return fmt.Errorf("the header has both %q and %q between its names; set delimiter: %[1]q in config if that is the one", string(found[0]), string(found[1]))
	}
	return nil
}

// linesToTable looks in the text after a supposed header for a table that is wider than it,
// and gives how many lines on that table's own header is, or 0.
func linesToTable(after []byte, names int, delimiter rune) int {
	const furthest, enough = 10, 5
	lines := strings.Split(string(after), "\n")
	lines = lines[:len(lines)-1] // the last is not whole
	for i, line := range lines[:min(len(lines), furthest)] {
		separator := delimiter
		if separator == 0 {
			separator = likelyDelimiter([]byte(line))
		}
		split := func(line string) (cells []string, filled int) {
			cells = strings.Split(string(withoutQuoted([]byte(line))), string(separator))
			for _, cell := range cells {
				if strings.TrimSpace(cell) != "" {
					filled++
				}
			}
			return cells, filled
		}
		header, filled := split(line)
		if filled == names && names > 1 || slices.ContainsFunc(header, isNumber) && filled > names {
			return 0
		} else if filled <= names {
			continue
		}
		rows := 0
		for _, row := range lines[i+1:] {
			if strings.Count(row, `"`)%2 == 1 { // a value runs over several lines
				rows++
				break
			}
			if cells, filled := split(row); filled > 0 && len(cells) != len(header) {
				return 0
			} else if rows += min(filled, 1); rows == enough {
				break
			}
		}
		if rows >= min(names, 2) {
			return i + 1
		}
		break
	}
	return 0
}

func isNumber(cell string) bool {
	_, err := strconv.ParseFloat(strings.TrimSpace(cell), 64)
	return err == nil
}
