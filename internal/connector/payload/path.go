package payload

import (
	"fmt"

	"github.com/shamal-stream/shamal/internal/tuple"
)

// LookUp finds a field by its name, or else by a path such as meta.key. setting is what gave the path.
func LookUp(t []byte, path, setting string) ([]byte, error) {
	if value, ok := tuple.FieldAt(t, path); ok {
		return value, nil
	}
	return nil, fmt.Errorf("the tuple has no field %q; emit one, or name another in %s", path, setting)
}
