package postgres

import (
	"fmt"
	"strings"

	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/internal/tuple"
)

// maxSuggestions bounds the fields that an absent one is compared with.
const maxSuggestions = 256

// warnOfAbsent is for a task's first batch, in which a misspelt field is sure to be
// missing. So may an optional one be, which is why no tuple is rejected for it.
func warnOfAbsent(log *zap.Logger, columns []column, in *component.Input) {
	var names []string
	for name := range tuple.Fields(in.Tuple(0)) {
		if names = append(names, string(name)); len(names) == maxSuggestions {
			break
		}
	}
	for _, c := range columns {
		if c.key || anyHas(in, c.field) {
			continue
		}
		remedy := "unless it is optional, correct columns"
		if near := topology.Suggest(c.field, names); near != "" && !strings.Contains(c.field, ".") {
			remedy = fmt.Sprintf("did you mean %.80q?", near)
		}
		log.Warn(fmt.Sprintf("column %q gets NULL, since no tuple so far has had the field %.80q; %s", c.name, c.field, remedy))
	}
}

func anyHas(in *component.Input, field string) bool {
	for i := range in.Len() {
		if _, found := tuple.FieldAt(in.Tuple(i), field); found {
			return true
		}
	}
	return false
}
