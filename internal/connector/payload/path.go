package payload

import (
	"fmt"
	"strings"

	"github.com/shamal-stream/shamal/internal/tuple"
)

// LookUp finds a field by its name, or else by a path such as meta.key. setting is what gave the path.
func LookUp(t []byte, path, setting string) ([]byte, error) {
	for rest := path; ; {
		if value, ok := tuple.Field(t, rest); ok {
			return value, nil
		}
		outer, inner, nested := strings.Cut(rest, ".")
		if t, _ = tuple.Field(t, outer); !nested {
			return nil, fmt.Errorf("the tuple has no field %q; emit one, or name another in %s", path, setting)
		}
		rest = inner
	}
}
