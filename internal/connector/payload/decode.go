package payload

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/setting"
	"github.com/shamal-stream/shamal/internal/tuple"
)

// excerptSize is how much a dead letter keeps of a record that is past the limit.
const excerptSize = 4 << 10

var (
	rawHead       = tuple.AppendString(tuple.AppendMapHeader(nil, 1), rawField)
	rawTombstone  = tuple.AppendNil(bytes.Clone(rawHead))
	emptyTuple    = tuple.AppendMapHeader(nil, 0)
	byteOrderMark = []byte("\uFEFF")
)

// Describe checks SpoutSettings, and describes the spout.
func Describe(config *setting.Config) (component.Description, error) {
	stream := component.Stream{Name: component.DefaultStream}
	if formatOf(config) == formatRaw {
		stream.Fields = []string{rawField}
		switch field := config.Text("metadata"); field {
		case "":
		case rawField:
			return component.Description{}, config.Errorf("metadata", "format raw has a field %q already; give metadata another name", field)
		default:
			stream.Fields = append(stream.Fields, field)
		}
	}
	return component.Description{Kind: component.KindSpout, Streams: []component.Stream{stream}}, nil
}

// Decoder makes tuples of records, for one goroutine.
type Decoder struct {
	format        format
	metadataField string
	limit         int
	parsed        []byte
	extended      []byte
}

// NewDecoder reads SpoutSettings. limit is Task.MaxTupleSize.
func NewDecoder(config *setting.Config, limit int) *Decoder {
	return &Decoder{format: formatOf(config), metadataField: config.Text("metadata"), limit: limit}
}

// WantsMetadata reports whether Decode and Tombstone use their metadata.
func (d *Decoder) WantsMetadata() bool { return d.metadataField != "" }

// Decode returns a record's tuple, which lasts until the next call and may alias
// value. metadata is a msgpack map. An error is the record's own: see BadInput.
func (d *Decoder) Decode(value, metadata []byte) ([]byte, error) {
	if len(value) > d.limit {
		return nil, d.tooLarge("record", len(value))
	}
	t, err := d.parse(value)
	if err != nil {
		return nil, err
	}
	return d.complete(t, metadata)
}

// Tombstone is Decode for a record that has no value at all. Its tuple has no
// fields of its own, but for raw a value of nil.
func (d *Decoder) Tombstone(metadata []byte) ([]byte, error) {
	if d.format == formatRaw {
		return d.complete(rawTombstone, metadata)
	}
	return d.complete(emptyTuple, metadata)
}

// BadInput is the dead letter of a record that gave an error. It aliases value.
func (d *Decoder) BadInput(value []byte, origin string, err error) component.BadInput {
	if len(value) > d.limit {
		value = value[:min(len(value), excerptSize)]
	}
	return component.BadInput{Raw: value, Origin: origin, Reason: err.Error()}
}

func (d *Decoder) parse(value []byte) (t []byte, err error) {
	switch d.format {
	case formatRaw:
		d.parsed = AppendOpaque(append(d.parsed[:0], rawHead...), value)
	case formatMsgpack:
		if err := tuple.Check(value); err != nil {
			return nil, fmt.Errorf("the record is not a msgpack map with text keys: %w; send one, or set format to json or raw", err)
		}
		return value, nil
	case formatJSON:
		if d.parsed, err = tuple.FromJSON(d.parsed[:0], bytes.TrimPrefix(value, byteOrderMark)); err != nil {
			return nil, fmt.Errorf("the record is not valid JSON: %w; send one object in each, or set format to raw or msgpack", err)
		}
		if !tuple.IsMap(d.parsed) {
			return nil, errors.New(`the record is JSON but not an object; send one object in each, as in {"value": 1}, or set format: raw`)
		}
	}
	return d.parsed, nil
}

func (d *Decoder) complete(t, metadata []byte) ([]byte, error) {
	if d.WantsMetadata() {
		count := 0
		for name := range tuple.Fields(t) {
			// Readers disagree on which of two fields of one name counts.
			if string(name) == d.metadataField {
				return nil, fmt.Errorf("the record has a field %q of its own; give metadata another name", d.metadataField)
			}
			count++
		}
		d.extended = append(tuple.AppendMapHeader(d.extended[:0], count+1), t[mapHeaderSize(t[0]):]...)
		d.extended = append(tuple.AppendString(d.extended, d.metadataField), metadata...)
		t = d.extended
	}
	if len(t) > d.limit {
		return nil, d.tooLarge("tuple", len(t))
	}
	return t, nil
}

func mapHeaderSize(code byte) int {
	const map16, map32 = 0xde, 0xdf
	switch code {
	case map16:
		return 3
	case map32:
		return 5
	}
	return 1
}

func (d *Decoder) tooLarge(what string, size int) error {
	return fmt.Errorf("the %s is %d bytes, and the limit is %d; split it into smaller ones", what, size, d.limit)
}
