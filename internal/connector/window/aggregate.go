package window

import (
	"bytes"
	"encoding/binary"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"github.com/shamal-stream/shamal/internal/connector/setting"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/internal/tuple"
)

// The functions.
const (
	count    = "count"
	sum      = "sum"
	least    = "min"
	greatest = "max"
	mean     = "mean"
	collect  = "collect"
)

var functions = []string{count, sum, least, greatest, mean, collect}

// aggregate is one field of a window's result.
type aggregate struct {
	name, function string
	// field is empty for one that is over whole tuples.
	field string
	// text names its total in a stored window.
	text string
}

var aggregatePattern = regexp.MustCompile(`^\s*(\w+)\s*(?:\(\s*(.*?)\s*\))?\s*$`)

// readAggregates keeps the file's order, and adds their names to the results' fields.
func readAggregates(c *setting.Config, fields []string) (all []aggregate, _ []string, _ error) {
	written, _ := tuple.Field(c.Component.Config, "aggregate")
	for key := range tuple.Fields(written) {
		a, text := aggregate{name: string(key)}, c.TextMap("aggregate")[string(key)]
		if parts := aggregatePattern.FindStringSubmatch(text); parts != nil {
			a.function, a.field = strings.ToLower(parts[1]), parts[2]
		}
		if a.field == "*" {
			a.field = ""
		}
		remedy := ""
		switch {
		case a.function == "":
			remedy = "write a function and a field, such as sum(total)"
		case a.function == "avg":
			remedy = "write mean"
		case !slices.Contains(functions, a.function):
			remedy = topology.Hint(a.function, functions)
		case a.function == collect && (a.field != "" || slices.ContainsFunc(all, func(other aggregate) bool { return other.function == collect })):
			remedy = "collect gives the window's whole tuples, so write it once and with no field"
		case a.field == "" && a.function != count && a.function != collect:
			remedy = "name its field, as in " + a.function + "(total)"
		case slices.Contains(fields, a.name):
			remedy = "the results have a field of that name already, so give it another"
		}
		if remedy != "" {
			return nil, nil, c.Topology.ErrorAt(c.Component.Path("config", "aggregate", a.name), "%s: the aggregate %.80q is %.80q; %s", c.Component.Label(), a.name, text, remedy)
		}
		a.text = a.function + "(" + a.field + ")"
		all, fields = append(all, a), append(fields, a.name)
	}
	if len(all) == 0 {
		return nil, nil, c.Errorf("aggregate", "aggregate is empty; write at least one, such as {n: count}")
	}
	return all, fields, nil
}

// total is an aggregate over some values. It is decimal, so that sums of money
// come out as on paper, and the same in whatever order the tuples arrive.
type total struct {
	values int64
	// fractional says that the result is a float.
	fractional bool
	number     apd.Decimal
}

var arithmetic = apd.BaseContext.WithPrecision(64)

// These bound the digits that an addition needs, and keep sums within a float's range.
const (
	maxNumberText = 128
	leastExponent = -400
	mostExponent  = 290
)

// read makes a total of one tuple's value. A null or an empty string is no value.
func (a aggregate) read(t *total, input []byte) error {
	if *t = (total{}); a.field == "" {
		return nil
	}
	value, found := tuple.Field(input, a.field)
	text, isText := tuple.String(value)
	text = bytes.TrimSpace(text)
	switch {
	case !found && a.function != count:
		return refuse("it has no field %q, for %s", a.field, a.text)
	case !found, tuple.IsNil(value), isText && len(text) == 0:
		return nil
	}
	if t.values = 1; a.function == count {
		return nil
	}
	if whole, ok := tuple.Int(value); ok {
		t.number.SetInt64(whole)
		return nil
	}
	if !isText {
		text, _ = tuple.AppendJSON(nil, value) // A float's shortest text is the number that was meant.
	}
	if t.fractional = bytes.ContainsAny(text, ".eE"); len(text) <= maxNumberText {
		_, _, err := t.number.SetString(string(text))
		if exponent := int64(t.number.Exponent); err == nil && t.number.Form == apd.Finite && exponent >= leastExponent && exponent+t.number.NumDigits() <= mostExponent {
			return nil
		}
	}
	shown, _ := tuple.AppendJSON(nil, value)
	return refuse("its field %q is %.80s, and %s needs a number below 1e%d, such as 1234.5", a.field, shown, a.text, mostExponent)
}

func (a aggregate) combine(t, more *total) (err error) {
	switch {
	case more.values == 0:
		return nil
	case a.function == sum, a.function == mean:
		_, err = arithmetic.Add(&t.number, &t.number, &more.number)
	case t.values == 0, a.function == least && more.number.Cmp(&t.number) < 0, a.function == greatest && more.number.Cmp(&t.number) > 0:
		t.number.Set(&more.number)
	}
	t.values, t.fractional = t.values+more.values, t.fractional || more.fractional
	return err
}

func (a aggregate) appendResult(dst []byte, t *total) []byte {
	number := &t.number
	switch {
	case a.function == count:
		return tuple.AppendInt(dst, t.values)
	case t.values == 0 && a.function != sum:
		return tuple.AppendNil(dst)
	case a.function == mean:
		number = new(apd.Decimal)
		_, _ = arithmetic.Quo(number, &t.number, apd.New(t.values, 0)) // The divisor is positive, and the exponents are bounded.
	case !t.fractional:
		if whole, err := number.Int64(); err == nil {
			return tuple.AppendInt(dst, whole)
		}
		if whole, err := strconv.ParseUint(number.Text('f'), 10, 64); err == nil {
			return tuple.AppendUint(dst, whole)
		}
	}
	nearest, _ := number.Float64() // Out of range, it is the nearest all the same.
	return tuple.AppendFloat(dst, nearest)
}

func (t *total) set(other *total) {
	t.values, t.fractional = other.values, other.fractional
	t.number.Set(&other.number)
}

const (
	fractionalFlag = 1 << iota
	negativeFlag
)

func (t *total) encode(dst []byte) []byte {
	var flags int64
	if t.fractional {
		flags |= fractionalFlag
	}
	if t.number.Negative {
		flags |= negativeFlag
	}
	dst = binary.AppendVarint(binary.AppendVarint(binary.AppendVarint(dst, t.values), flags), int64(t.number.Exponent))
	return appendSized(dst, t.number.Coeff.Bytes())
}

func (t *total) decode(r *reader) {
	t.values = r.number()
	flags := r.number()
	t.fractional, t.number.Negative, t.number.Exponent = flags&fractionalFlag != 0, flags&negativeFlag != 0, int32(r.number())
	t.number.Coeff.SetBytes(r.bytes())
}
