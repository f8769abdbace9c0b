package payload

import (
	"fmt"

	"github.com/shamal-stream/shamal/internal/connector/setting"
	"github.com/shamal-stream/shamal/internal/tuple"
)

// Encoder makes records' values of tuples. Any goroutine may use it.
type Encoder struct {
	format format
	// field is empty for the whole tuple.
	field string
}

// NewEncoder reads BoltSettings.
func NewEncoder(config *setting.Config) Encoder {
	e := Encoder{format: formatOf(config), field: config.Text("value_field")}
	if e.format == formatRaw && e.field == "" {
		e.field = rawField
	}
	return e
}

// Append appends a tuple's value, which for a raw nil is nothing. An error is
// the tuple's own, to be rejected, and dst is then returned at its old length.
func (e Encoder) Append(dst, t []byte) ([]byte, error) {
	value := t
	if e.field != "" {
		var ok bool
		if value, ok = tuple.Field(t, e.field); !ok {
			return dst, fmt.Errorf("the tuple has no field %q to send; emit one, or name another in value_field", e.field)
		}
	}
	switch e.format {
	case formatMsgpack:
		return append(dst, value...), nil
	case formatRaw:
		b, ok := contents(value)
		if !ok && !tuple.IsNil(value) {
			return dst, fmt.Errorf("the field %q is neither text nor bytes; emit one of those, or set format: json", e.field)
		}
		return append(dst, b...), nil
	}
	dst, err := tuple.AppendJSON(dst, value)
	if err != nil {
		return dst, fmt.Errorf("cannot write the tuple as JSON: %w", err)
	}
	return dst, nil
}

// IsTombstone reports whether the field to send is nil.
func (e Encoder) IsTombstone(t []byte) bool {
	if e.field == "" {
		return false
	}
	value, ok := tuple.Field(t, e.field)
	return ok && tuple.IsNil(value)
}
