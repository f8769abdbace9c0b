package expression

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

var operators = map[string]operation{
	"+": calculating("+"), "-": calculating("-"), "*": calculating("*"), "/": calculating("/"),
	"%": calculating("%"), "**": calculating("**"), "^": calculating("**"),
	"<": ordering(-1, -1), "<=": ordering(-1, 0), ">": ordering(1, 1), ">=": ordering(0, 1),
	"==": func(e *evaluation, args []any) (any, error) { return e.equal(args[0], args[1]) },
	"!=": func(e *evaluation, args []any) (any, error) {
		same, err := e.equal(args[0], args[1])
		return !same, err
	},
	"in":         in,
	"..":         function{"int, int", makeRange}.checked(".."),
	"contains":   searching("contains", strings.Contains),
	"startsWith": searching("startsWith", strings.HasPrefix),
	"endsWith":   searching("endsWith", strings.HasSuffix),
}

func calculating(operator string) operation {
	return func(e *evaluation, args []any) (any, error) { return e.arithmetic(operator, args[0], args[1]) }
}

func ordering(least, most int) operation {
	return func(e *evaluation, args []any) (any, error) {
		sign, err := e.compare(args[0], args[1])
		return least <= sign && sign <= most, err
	}
}

func (e *evaluation) compare(a, b any) (int, error) {
	if sign, ok := compareNumbers(a, b); ok {
		return sign, e.spend(1, 0)
	}
	if typeName(a) == typeName(b) {
		switch x := a.(type) {
		case string:
			return strings.Compare(x, b.(string)), e.spend(1+min(len(x), len(b.(string)))/bytesPerStep, 0)
		case time.Time:
			return x.Compare(b.(time.Time)), e.spend(1, 0)
		case time.Duration:
			return cmp.Compare(x, b.(time.Duration)), e.spend(1, 0)
		}
	}
	return 0, fmt.Errorf("cannot compare %s with %s%s", typeName(a), typeName(b), hint(a, b))
}

// equal pays for a, since it looks at no more of b than that.
func (e *evaluation) equal(a, b any) (bool, error) {
	if _, err := e.weigh(a, 0); err != nil {
		return false, err
	}
	return same(a, b), nil
}

func same(a, b any) bool {
	if sign, ok := compareNumbers(a, b); ok {
		return sign == 0
	}
	switch x := a.(type) {
	case []any:
		y, ok := b.([]any)
		return ok && slices.EqualFunc(x, y, same)
	case map[string]any:
		y, ok := b.(map[string]any)
		return ok && maps.EqualFunc(x, y, same)
	case opaque:
		y, ok := b.(opaque)
		return ok && bytes.Equal(x, y)
	case time.Time:
		y, ok := b.(time.Time)
		return ok && x.Equal(y)
	}
	return a == b
}

func in(e *evaluation, args []any) (any, error) {
	switch within := args[1].(type) {
	case nil:
		return false, nil
	case []any:
		for _, item := range within {
			if found, err := e.equal(item, args[0]); found || err != nil {
				return found, err
			}
		}
		return false, nil
	case map[string]any:
		key, isText := args[0].(string)
		_, found := within[key]
		return isText && found, e.spend(len(key)/bytesPerStep, 0)
	}
	return nil, fmt.Errorf("in needs an array or a map on its right, not %s; for text, use contains", typeName(args[1]))
}

// searchCost is the worst case, in which most places nearly match.
func searchCost(text, part string) int { return (1 + len(text)/bytesPerStep) * (1 + len(part)/64) }

func searching(name string, test func(text, part string) bool) operation {
	checked := function{"string, string", func(e *evaluation, args []any) (any, error) {
		text, part := args[0].(string), args[1].(string)
		err := e.spend(searchCost(text, part), 0)
		return err == nil && test(text, part), err
	}}.checked(name)
	return func(e *evaluation, args []any) (any, error) {
		if args[0] == nil || args[1] == nil {
			return false, nil
		}
		return checked(e, args)
	}
}

func makeRange(e *evaluation, args []any) (any, error) {
	from, to := args[0].(int), args[1].(int)
	if to < from {
		return []any{}, nil
	}
	count := int(min(uint(to-from), maxMemory)) + 1
	if err := e.spend(0, count*itemSize); err != nil {
		return nil, err
	}
	items := make([]any, count)
	for i := range items {
		items[i] = from + i
	}
	return items, nil
}

func makeArray(e *evaluation, args []any) (any, error) {
	return append([]any{}, args...), e.spend(0, (1+len(args))*itemSize)
}

func makeMap(e *evaluation, args []any) (any, error) {
	entries := make(map[string]any, len(args)/2)
	for pair := range slices.Chunk(args, 2) {
		key, ok := pair[0].(string)
		if !ok {
			return nil, fmt.Errorf("a map's key must be a string, not %s; convert it with string()", typeName(pair[0]))
		}
		if err := e.spend(len(key)/bytesPerStep, entrySize); err != nil {
			return nil, err
		}
		entries[key] = pair[1]
	}
	return entries, e.spend(0, mapSize)
}

// member uses no reflection, through which the library would reach a value's methods.
func member(e *evaluation, args []any) (any, error) {
	switch from := args[0].(type) {
	case nil:
		return nil, nil
	case map[string]any:
		if key, ok := args[1].(string); ok {
			return from[key], e.spend(len(key)/bytesPerStep, 0)
		} else if args[1] == nil {
			return nil, nil
		}
	case []any:
		if i, ok := args[1].(int); ok {
			if i < 0 {
				i += len(from)
			}
			if i < 0 || i >= len(from) {
				return nil, nil
			}
			return from[i], nil
		}
	}
	return nil, fmt.Errorf("cannot look up %s in %s; a map takes a string, and an array an int", typeName(args[1]), typeName(args[0]))
}

// slice counts characters in a string, where the library would cut one in two.
func slice(e *evaluation, args []any) (any, error) {
	switch whole := args[0].(type) {
	case nil:
		return nil, nil
	case []any:
		from, to, err := sliceBounds(args[1], args[2], len(whole))
		return whole[from:to], err
	case string:
		if err := e.spend(len(whole)/bytesPerStep, 0); err != nil {
			return nil, err
		}
		from, to, err := sliceBounds(args[1], args[2], utf8.RuneCountInString(whole))
		rest := whole[offsetOf(whole, from):]
		return rest[:offsetOf(rest, to-from)], err
	}
	return nil, fmt.Errorf("only a string or an array can be sliced, not %s", typeName(args[0]))
}

func offsetOf(text string, characters int) int {
	for offset := range text {
		if characters == 0 {
			return offset
		}
		characters--
	}
	return len(text)
}

func sliceBounds(first, last any, length int) (from, to int, err error) {
	bounds := [2]int{0, length}
	for i, bound := range [2]any{first, last} {
		n, ok := bound.(int)
		switch {
		case ok && n < 0:
			bounds[i] = max(0, length+n)
		case ok:
			bounds[i] = min(n, length)
		case bound != nil:
			return 0, 0, fmt.Errorf("a slice's bound must be an int, not %s", typeName(bound))
		}
	}
	return min(bounds[0], bounds[1]), bounds[1], nil
}
