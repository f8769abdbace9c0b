package postgres

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/shamal-stream/shamal/internal/tuple"
)

// rowMaker writes a tuple's values as text, which the server parses as each
// column's type. So any type works, and no digit is lost on the way.
type rowMaker struct {
	columns []column
	values  [][]byte
	text    []byte
}

// row returns the statement's parameters, which last until the next call. An error is the tuple's own.
func (m *rowMaker) row(t []byte, forms []form) (values [][]byte, err error) {
	if m.text == nil || cap(m.text) > shipmentSize {
		m.text = []byte{} // Not nil, which would make the empty string NULL.
	}
	m.values, m.text = m.values[:0], m.text[:0]
	anyFound := false
	for i, c := range m.columns {
		value, found := tuple.FieldAt(t, c.field)
		if anyFound = anyFound || found; !found && c.key {
			return nil, fmt.Errorf("the tuple has no field %q for the key column %q; emit one, or name another in columns", c.field, c.name)
		}
		if !found || tuple.IsNil(value) {
			m.values = append(m.values, nil)
			continue
		}
		start := len(m.text)
		if m.text, err = appendValue(m.text, value, forms[i]); err != nil {
			return nil, fmt.Errorf("column %q: field %q %w", c.name, c.field, err)
		}
		m.values = append(m.values, m.text[start:])
	}
	if !anyFound {
		return nil, fmt.Errorf("the tuple has none of the fields in columns, such as %q; emit them, or name others", m.columns[0].field)
	}
	return m.values, nil
}

func appendValue(dst, value []byte, f form) ([]byte, error) {
	if f.array && tuple.IsArray(value) {
		return appendArray(dst, value, f)
	}
	if f.isJSON() && !f.array {
		return appendJSON(dst, value)
	}
	if text, ok := tuple.String(value); ok {
		return appendText(dst, text, f)
	}
	if raw, ok := tuple.Bytes(value); ok {
		return appendText(dst, raw, f)
	}
	if moment, ok := tuple.Timestamp(value); ok {
		return moment.UTC().AppendFormat(dst, time.RFC3339Nano), nil
	}
	number, isNumber := tuple.Number(value)
	switch {
	case isNumber && f.isTime():
		return dst, errors.New("is a number, whose unit is not known; give the time as text, such as 2026-01-31T12:00:00Z")
	case f.base == byteaType:
		return dst, errors.New("is neither bytes nor text; give one of those")
	case isNumber && isFloat(value):
		return appendFloat(dst, number), nil
	}
	return appendJSON(dst, value)
}

func isFloat(value []byte) bool { return value[0] == 0xca || value[0] == 0xcb }

// appendFloat writes a whole float so that an integer column takes it.
func appendFloat(dst []byte, number float64) []byte {
	switch {
	case math.IsInf(number, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(number, -1):
		return append(dst, "-Infinity"...)
	case number == math.Trunc(number) && math.Abs(number) <= 1<<64:
		return strconv.AppendFloat(dst, number, 'f', 0, 64)
	case math.Abs(number) < 1e-6 || math.Abs(number) > 1<<64:
		return strconv.AppendFloat(dst, number, 'e', -1, 64)
	}
	return strconv.AppendFloat(dst, number, 'f', -1, 64)
}

func appendText(dst, text []byte, f form) ([]byte, error) {
	switch {
	case f.array:
	case f.base == byteaType:
		return hex.AppendEncode(append(dst, `\x`...), text), nil
	case f.base == timestampType:
		// The server would drop the offset, and keep the time on the clock.
		if moment, err := time.Parse(time.RFC3339, string(text)); err == nil {
			return moment.UTC().AppendFormat(dst, time.RFC3339Nano), nil
		}
	}
	return append(dst, text...), checkText(text)
}

func checkText(text []byte) error {
	switch {
	case bytes.IndexByte(text, 0) >= 0:
		return errors.New("has a NUL, which PostgreSQL's text cannot hold; remove it, or use a bytea column")
	case !utf8.Valid(text):
		return errors.New("is not UTF-8; convert it, or use a bytea column")
	}
	return nil
}

func appendJSON(dst, value []byte) ([]byte, error) {
	if err := checkTextWithin(value); err != nil {
		return dst, err
	}
	return tuple.AppendJSON(dst, value)
}

// checkTextWithin finds what tuple.AppendJSON would replace in silence.
func checkTextWithin(value []byte) error {
	if text, ok := tuple.String(value); ok {
		return checkText(text)
	}
	for item := range tuple.Items(value) {
		if err := checkTextWithin(item); err != nil {
			return err
		}
	}
	for name, member := range tuple.Fields(value) {
		if err := errors.Join(checkText(name), checkTextWithin(member)); err != nil {
			return err
		}
	}
	return nil
}

// appendArray takes an inner array as a further dimension, unless the elements are JSON.
func appendArray(dst, array []byte, f form) (_ []byte, err error) {
	var element []byte
	dst = append(dst, '{')
	start := len(dst)
	for item := range tuple.Items(array) {
		if len(dst) > start {
			dst = append(dst, ',')
		}
		switch {
		case tuple.IsNil(item):
			dst = append(dst, "NULL"...)
		case tuple.IsArray(item) && !f.isJSON():
			dst, err = appendArray(dst, item, f)
		default:
			element, err = appendValue(element[:0], item, form{base: f.base})
			dst = appendQuoted(dst, element)
		}
		if err != nil {
			return dst, err
		}
	}
	return append(dst, '}'), nil
}

func appendQuoted(dst, element []byte) []byte {
	dst = append(dst, '"')
	for _, b := range element {
		if b == '"' || b == '\\' {
			dst = append(dst, '\\')
		}
		dst = append(dst, b)
	}
	return append(dst, '"')
}
