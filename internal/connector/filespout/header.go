package filespout

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/internal/tuple"
)

// header names and types the columns of a CSV file.
type header struct {
	names, types []string
	// width also counts the nameless columns that spreadsheets leave on the right.
	width   int
	dialect *dialect
}

func newHeader(cells []string, d *dialect) (*header, error) {
	h, types := &header{width: len(cells), dialect: d}, d.types
	for strings.TrimSpace(cells[len(cells)-1]) == "" {
		cells = cells[:len(cells)-1]
	}
	seen := map[string]bool{}
	for _, cell := range cells {
		name := strings.TrimSpace(cell)
		if seen[name] && name == "" {
			return nil, errors.New("the header has several columns with no name; name them, or set skip_rows in config if this row is above the header")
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

func (h *header) titleHint() string {
	if len(h.names) > 1 {
		return ""
	}
	return fmt.Sprintf(" (if %.80q is a title above the header, set skip_rows in config)", h.names[0])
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
		if dst, remedy = h.dialect.appendCell(tuple.AppendString(dst, name), cells[i], h.types[i]); remedy != "" {
			return dst, fmt.Errorf("column %.80q has the type %s, but holds %.80q; %s", name, h.types[i], cells[i], remedy)
		}
	}
	return dst, nil
}
