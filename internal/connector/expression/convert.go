package expression

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shamal-stream/shamal/internal/tuple"
)

// longestText bounds the text of a number, a time, a layout or a duration.
const longestText = 256

func unreadable(value any, as string) error {
	if text, ok := value.(string); ok {
		return fmt.Errorf("cannot read %.80q as %s", text, as)
	}
	return fmt.Errorf("cannot read %s as %s%s", typeName(value), as, hint(value))
}

// scalarText pays for parsing a value, if that is a string short enough to be a scalar.
func (e *evaluation) scalarText(value any) (string, bool) {
	text, ok := value.(string)
	if !ok || len(text) > longestText {
		return "", false
	}
	e.steps += len(text) / 4
	return strings.TrimSpace(text), true
}

func toInt(e *evaluation, args []any) (any, error) {
	switch v := args[0].(type) {
	case int, uint64:
		return v, nil
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return nil, errOverflow
		}
		n, _ := big.NewFloat(v).Int(nil)
		return fromBig(n)
	}
	text, _ := e.scalarText(args[0])
	if n, err := strconv.Atoi(text); err == nil {
		return n, nil
	}
	if n, err := strconv.ParseUint(text, 10, 64); err == nil {
		return n, nil
	}
	return nil, unreadable(args[0], "a whole number of 64 bits")
}

// exponentCost is for numbers such as 1e-320, which take hundreds of times longer to parse than others.
func exponentCost(text string) (steps int) {
	isDigit := func(i int) bool { return i < len(text) && '0' <= text[i] && text[i] <= '9' }
	for i := 1; i < len(text)-1; i++ {
		if text[i] != 'e' && text[i] != 'E' || !isDigit(i-1) && text[i-1] != '.' {
			continue
		}
		if text[i+1] == '-' || text[i+1] == '+' {
			i++
		}
		if isDigit(i+1) && isDigit(i+2) && isDigit(i+3) {
			steps += 256
		}
	}
	return steps
}

func toFloat(e *evaluation, args []any) (any, error) {
	if f, ok := asFloat(args[0]); ok {
		return f, nil
	}
	text, _ := e.scalarText(args[0])
	e.steps += exponentCost(text)
	if f, err := strconv.ParseFloat(text, 64); err == nil && !math.IsNaN(f) && !math.IsInf(f, 0) {
		return f, nil
	}
	return nil, unreadable(args[0], "a number")
}

func (e *evaluation) text(value any) (text string, err error) {
	switch v := value.(type) {
	case string:
		return v, nil
	case time.Time:
		text = v.UTC().Format(time.RFC3339Nano)
	case bool, int, uint64, float64, time.Duration:
		text = fmt.Sprint(v)
	default:
		return e.json(value)
	}
	return text, e.spend(1, len(text))
}

func (e *evaluation) json(value any) (string, error) {
	const longestEscape = len(`\u0000`)
	encoded, err := e.encode(nil, value, 0)
	if err == nil {
		err = e.spend(0, len(encoded)*longestEscape)
	}
	if err != nil {
		return "", err
	}
	if holdsOpaqueMap(value) {
		return "", errors.New("a map whose keys are not all strings has no JSON")
	}
	text, err := tuple.AppendJSON(nil, encoded)
	return string(text), err
}

// holdsOpaqueMap finds the maps whose keys, if they are maps too, would be escaped again at each level.
func holdsOpaqueMap(value any) bool {
	switch v := value.(type) {
	case opaque:
		return tuple.IsMap(v)
	case []any:
		return slices.ContainsFunc(v, holdsOpaqueMap)
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(v)), holdsOpaqueMap)
	}
	return false
}

func fromJSON(e *evaluation, args []any) (any, error) {
	text := args[0].(string)
	if err := e.spend(len(text)/4+exponentCost(text), 4*len(text)); err != nil {
		return nil, err
	}
	encoded, err := tuple.FromJSON(nil, []byte(text))
	if err != nil {
		return nil, fmt.Errorf("fromJSON: %w", err)
	}
	return e.decode(encoded)
}

var dateLayouts = []string{time.RFC3339, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04:05Z07:00", time.DateOnly}

// date names UTC because time.Parse would consult the machine's own zone.
func date(e *evaluation, args []any) (any, error) {
	if t, ok := args[0].(time.Time); ok {
		return t, nil
	}
	layouts := dateLayouts
	if len(args) > 1 {
		layout, _ := e.scalarText(args[1])
		layouts = []string{layout}
	}
	if text, ok := e.scalarText(args[0]); ok {
		for _, layout := range layouts {
			e.steps += 4
			if t, err := time.ParseInLocation(layout, text, time.UTC); err == nil {
				return t.UTC(), nil
			}
		}
	}
	return nil, unreadable(args[0], fmt.Sprintf("a time like %q", layouts[0]))
}

func formatDate(e *evaluation, args []any) (any, error) {
	layout := args[1].(string)
	if err := e.spend(len(layout), 4*len(layout)); err != nil {
		return nil, err
	}
	return args[0].(time.Time).Format(layout), nil
}

func duration(e *evaluation, args []any) (any, error) {
	text, _ := e.scalarText(args[0])
	if d, err := time.ParseDuration(text); err == nil {
		return d, nil
	}
	return nil, unreadable(args[0], `a duration like "1h30m"`)
}
