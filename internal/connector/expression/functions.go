package expression

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/expr-lang/expr/builtin"
)

// function is one that an expression may call. Its signature lists the types of its
// arguments: one that may be left out ends in ?, and one that may be repeated in "...".
type function struct {
	signature string
	run       operation
}

// functions is a closed list, so that a new one in the library is not offered unmetered.
var functions = map[string]function{
	"type":   {"any", func(_ *evaluation, args []any) (any, error) { return typeName(args[0]), nil }},
	"int":    {"any", toInt},
	"float":  {"any", toFloat},
	"string": {"any", func(e *evaluation, args []any) (any, error) { return e.text(args[0]) }},

	"toJSON":     {"any", func(e *evaluation, args []any) (any, error) { return e.json(args[0]) }},
	"fromJSON":   {"string", fromJSON},
	"toBase64":   {"string", library("toBase64", copying(3))},
	"fromBase64": {"string", library("fromBase64", copying(2))},

	"abs":   {"number", abs},
	"ceil":  {"number", rounding(math.Ceil)},
	"floor": {"number", rounding(math.Floor)},
	"round": {"number", rounding(math.Round)},
	"min":   {"any...", extreme(-1)},
	"max":   {"any...", extreme(1)},
	"mean":  {"array", mean},

	"bitand": {"int, int", library("bitand", copying(0))},
	"bitor":  {"int, int", library("bitor", copying(0))},
	"bitxor": {"int, int", library("bitxor", copying(0))},
	"bitshl": {"int, int", library("bitshl", copying(0))},
	"bitshr": {"int, int", library("bitshr", copying(0))},

	"upper":       {"string", library("upper", copying(3))},
	"lower":       {"string", library("lower", copying(3))},
	"trim":        {"string, string?", library("trim", trimPrice)},
	"trimPrefix":  {"string, string", library("trimPrefix", copying(0))},
	"trimSuffix":  {"string, string", library("trimSuffix", copying(0))},
	"hasPrefix":   {"string, string", library("hasPrefix", copying(0))},
	"hasSuffix":   {"string, string", library("hasSuffix", copying(0))},
	"indexOf":     {"string, string", indexing(strings.Index)},
	"lastIndexOf": {"string, string", indexing(strings.LastIndex)},
	"split":       {"string, string, int?", library("split", splitPrice)},
	"replace":     {"string, string, string", library("replace", replacePrice)},
	"repeat":      {"string, int", library("repeat", repeatPrice)},
	"join":        {"array, string?", library("join", joinPrice)},

	"len":     {"any", length},
	"get":     {"any, any", member},
	"first":   {"array", func(e *evaluation, args []any) (any, error) { return member(e, []any{args[0], 0}) }},
	"last":    {"array", func(e *evaluation, args []any) (any, error) { return member(e, []any{args[0], -1}) }},
	"take":    {"array, int", library("take", func(*evaluation, []any) error { return nil })},
	"reverse": {"array", library("reverse", copying(1))},
	"concat":  {"array...", library("concat", copying(1))},
	"flatten": {"array", flatten},
	"uniq":    {"array", uniq},
	"sort":    {"array, string?", func(e *evaluation, args []any) (any, error) { return sortBy(e, append([]any{args[0]}, args...)) }},
	"keys":    {"map", listing(func(key string, _ any) any { return key })},
	"values":  {"map", listing(func(_ string, value any) any { return value })},

	"now":        {"", func(*evaluation, []any) (any, error) { return time.Now().UTC(), nil }},
	"date":       {"any, string?", date},
	"formatDate": {"time, string", formatDate},
	"duration":   {"string", duration},
}

func (f function) takes(count int) bool {
	most := len(strings.Fields(f.signature))
	return count >= most-strings.Count(f.signature, "?") && (count <= most || strings.HasSuffix(f.signature, "..."))
}

// checked runs the function only on arguments of the right types.
func (f function) checked(name string) operation {
	types := strings.FieldsFunc(f.signature, func(r rune) bool { return strings.ContainsRune(", ?.", r) })
	return func(e *evaluation, args []any) (any, error) {
		for i, arg := range args {
			want, got := types[min(i, len(types)-1)], typeName(arg)
			if _, large := arg.(uint64); large && want == "int" {
				return nil, fmt.Errorf("argument %d of %s is too large", i+1, name)
			}
			if want != "any" && want != got && (want != "number" || got != "int" && got != "float") {
				return nil, fmt.Errorf("argument %d of %s must be of type %s, not %s%s", i+1, name, want, got, hint(arg))
			}
		}
		return f.run(e, args)
	}
}

// price pays for the worst that a function of the library can do with its arguments.
type price func(e *evaluation, args []any) error

func library(name string, pay price) operation {
	f := builtin.Builtins[builtin.Index[name]]
	return func(e *evaluation, args []any) (result any, err error) {
		switch err = pay(e, args); {
		case err != nil:
		case f.Fast != nil:
			result = f.Fast(args[0])
		case f.Safe != nil:
			result, _, err = f.Safe(math.MaxInt, args...)
		default:
			result, err = f.Func(args...)
		}
		switch list := result.(type) {
		case []string:
			items := make([]any, len(list))
			for i, part := range list {
				items[i] = part
			}
			result = items
		case []any:
			if list == nil { // which ?? would take for nil
				result = []any{}
			}
		}
		return result, err
	}
}

// copying is the price of one pass over the arguments that makes up to so many times their size.
func copying(times int) price {
	return func(e *evaluation, args []any) error {
		size, err := e.weigh(args, 0)
		if err != nil {
			return err
		}
		return e.spend(0, times*size)
	}
}

// trimPrice allows for looking each character up among those to cut.
func trimPrice(e *evaluation, args []any) error {
	steps := len(args[0].(string)) / bytesPerStep
	if len(args) > 1 {
		steps = (1 + steps) * (1 + len(args[1].(string))/8)
	}
	return e.spend(steps, 0)
}

func (e *evaluation) occurrences(text, part string) (int, error) {
	if err := e.spend(2*searchCost(text, part), 0); err != nil {
		return 0, err
	}
	return strings.Count(text, part), nil
}

func splitPrice(e *evaluation, args []any) error {
	count, err := e.occurrences(args[0].(string), args[1].(string))
	if err != nil {
		return err
	}
	if len(args) > 2 && args[2].(int) >= 0 { // Go makes room for that many, up to the text's length
		count = min(args[2].(int), len(args[0].(string)))
	}
	return e.spend(0, (count+1)*itemSize)
}

func replacePrice(e *evaluation, args []any) error {
	count, err := e.occurrences(args[0].(string), args[1].(string))
	if err != nil {
		return err
	}
	return e.spend(count/4, len(args[0].(string))+count*len(args[2].(string)))
}

func repeatPrice(e *evaluation, args []any) error {
	return e.spend(0, len(args[0].(string))*max(0, min(args[1].(int), maxMemory+1)))
}

func joinPrice(e *evaluation, args []any) error {
	items := args[0].([]any)
	for _, item := range items {
		if _, ok := item.(string); !ok {
			return fmt.Errorf("join needs an array of strings, but an item has the type %s; convert them with map(array, string(#))", typeName(item))
		}
	}
	if err := copying(1)(e, args); err != nil || len(args) == 1 {
		return err
	}
	return e.spend(0, len(items)*len(args[1].(string)))
}
