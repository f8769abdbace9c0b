// Package payload turns the bytes of a broker's record into a tuple, and back.
// It knows no particular broker.
package payload

import (
	"unicode/utf8"

	"github.com/shamal-stream/shamal/internal/connector/setting"
	"github.com/shamal-stream/shamal/internal/tuple"
)

type format uint8

const (
	formatJSON format = iota
	formatRaw
	formatMsgpack
)

// rawField holds the bytes of a raw record.
const rawField = "value"

var formatNames = []string{"json", "raw", "msgpack"}

// SpoutSettings are those that NewDecoder reads.
var SpoutSettings = []setting.Setting{
	{Name: "format", Type: setting.Text, Default: "json", Choices: formatNames, Help: "How a record becomes a tuple: an object's members are its fields, and `raw` gives `{value}`"},
	{Name: "metadata", Type: setting.Text, Help: "A field to add, with a map of what else is known of the record"},
}

// BoltSettings are those that NewEncoder reads.
var BoltSettings = []setting.Setting{
	{Name: "format", Type: setting.Text, Default: "json", Choices: formatNames, Help: "How the value is written. `raw` takes text or bytes as they are"},
	{Name: "value_field", Type: setting.Text, Help: "The field to send. Default: the whole tuple, or for `raw` the field `value`"},
}

func formatOf(config *setting.Config) format {
	switch config.Text("format") {
	case "raw":
		return formatRaw
	case "msgpack":
		return formatMsgpack
	}
	return formatJSON
}

// AppendOpaque appends bytes of no stated type, such as a key or a header, as
// msgpack: a string if they are UTF-8, and otherwise binary.
func AppendOpaque(dst, b []byte) []byte {
	if utf8.Valid(b) {
		return tuple.AppendString(dst, b)
	}
	return tuple.AppendBytes(dst, b)
}

// AppendPlain appends a msgpack value as a key or a header has it: text and
// binary as they are, and anything else as JSON.
func AppendPlain(dst, value []byte) ([]byte, error) {
	if b, ok := contents(value); ok {
		return append(dst, b...), nil
	}
	return tuple.AppendJSON(dst, value)
}

func contents(value []byte) ([]byte, bool) {
	if text, ok := tuple.String(value); ok {
		return text, true
	}
	return tuple.Bytes(value)
}
