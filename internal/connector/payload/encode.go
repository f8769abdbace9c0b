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
	value, err := e.pick(t)
	if err != nil {
		return dst, err
	}
	return e.encode(dst, value)
}

// AppendNullable is Append for a broker that has tombstones. If the field to send is nil, it appends nothing and says so.
func (e Encoder) AppendNullable(dst, t []byte) (_ []byte, tombstone bool, err error) {
	value, err := e.pick(t)
	if err != nil || tuple.IsNil(value) {
		return dst, err == nil, err
	}
	dst, err = e.encode(dst, value)
	return dst, false, err
}

func (e Encoder) pick(t []byte) ([]byte, error) {
	if e.field == "" {
		return t, nil
	}
	if value, ok := tuple.Field(t, e.field); ok {
		return value, nil
	}
	return nil, fmt.Errorf("the tuple has no field %q to send; emit one, or name another in value_field", e.field)
}

func (e Encoder) encode(dst, value []byte) ([]byte, error) {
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
