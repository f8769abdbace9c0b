package filespout

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/internal/tuple"
)

// header names and types the columns of a CSV file.
type header struct {
	names, types []string
	// width also counts the nameless columns that spreadsheets leave on the right.
	width int
}

func newHeader(r *record, cells []string, delimiter rune, types map[string]string) (*header, error) {
	if err := checkSeparators(r, delimiter); err != nil {
		return nil, err
	}
	if r.reason != "" {
		return nil, errors.New("cannot read the header: " + r.reason)
	}
	h := &header{width: len(cells)}
	for strings.TrimSpace(cells[len(cells)-1]) == "" {
		cells = cells[:len(cells)-1]
	}
	seen := map[string]bool{}
	for _, cell := range cells {
		name := strings.TrimSpace(cell)
		if seen[name] && name == "" {
			return nil, errors.New("the header has several columns with no name; name them, and remove any row above the header")
		} else if seen[name] {
			return nil, fmt.Errorf("the header has the name %.80q twice; give each column a name of its own", name)
		}
		seen[name] = true
		h.names, h.types = append(h.names, name), append(h.types, types[name])
	}
	for _, name := range slices.Sorted(maps.Keys(types)) {
		if !seen[name] {
			return nil, fmt.Errorf("types names the column %.80q, which the header lacks; %s%s", name, topology.Hint(name, h.names), h.titleHint())
		}
	}
	return h, nil
}

// checkSeparators refuses a header that another delimiter or line end would explain better.
func checkSeparators(r *record, delimiter rune) error {
	var unquoted []byte
	for i, part := range bytes.Split(r.data, []byte{'"'}) {
		if i%2 == 0 {
			unquoted = append(unquoted, part...)
		}
	}
	if bytes.ContainsRune(unquoted, 0) {
		return errors.New("the header has NUL characters, as UTF-16 does; save the file as UTF-8")
	}
	if bytes.ContainsRune(bytes.TrimRight(unquoted, "\r"), '\r') {
		return errors.New(onlyCR)
	}
	used := bytes.Count(unquoted, []byte(string(delimiter)))
	for _, other := range []string{",", ";", "\t", "|"} {
		if bytes.Count(bytes.TrimSpace(unquoted), []byte(other)) > used {
			return fmt.Errorf("the header looks separated by %q, but the delimiter is %q; set delimiter: %[1]q in config, or quote the names that hold it", other, string(delimiter))
		}
	}
	return nil
}

func (h *header) titleHint() string {
	if len(h.names) > 1 {
		return ""
	}
	return fmt.Sprintf(" (if %.80q is a title above the header, remove its line)", h.names[0])
}

func (h *header) appendTuple(dst []byte, cells []string) ([]byte, error) {
	count := len(cells)
	for count > len(h.names) && count <= h.width && cells[count-1] == "" {
		count--
	}
	if count != len(h.names) {
		return dst, fmt.Errorf("the row's count of values is %d, but the header's is %d; give each row one value a column, and quote those that hold the delimiter%s",
			count, len(h.names), h.titleHint())
	}
	dst = tuple.AppendMapHeader(dst, count)
	for i, name := range h.names {
		var remedy string
		if dst, remedy = appendCell(tuple.AppendString(dst, name), cells[i], h.types[i]); remedy != "" {
			return dst, fmt.Errorf("column %.80q has the type %s, but holds %.80q; %s", name, h.types[i], cells[i], remedy)
		}
	}
	return dst, nil
}

// appendCell converts a value, or says how it should have been written.
func appendCell(dst []byte, cell, kind string) (_ []byte, remedy string) {
	if kind == "" || kind == "string" {
		return tuple.AppendString(dst, cell), ""
	}
	if cell = strings.TrimSpace(cell); cell == "" {
		return tuple.AppendNil(dst), ""
	}
	switch kind {
	case "int":
		if n, err := strconv.ParseInt(cell, 10, 64); err == nil {
			return tuple.AppendInt(dst, n), ""
		}
		if n, err := strconv.ParseUint(cell, 10, 64); err == nil {
			return tuple.AppendUint(dst, n), ""
		}
		return dst, "write a whole number within 64 bits in plain digits, or change types"
	case "float":
		if f, err := strconv.ParseFloat(cell, 64); err == nil && !math.IsNaN(f) && !math.IsInf(f, 0) {
			return tuple.AppendFloat(dst, f), ""
		}
		return dst, "write a number such as 1234.5, with a decimal point and no separators or units, or change types"
	}
	if b, err := strconv.ParseBool(cell); err == nil {
		return tuple.AppendBool(dst, b), ""
	}
	return dst, "write true, false, 1 or 0, or change types"
}
