package expression

import (
	"fmt"
	"unicode/utf8"
)

func length(e *evaluation, args []any) (any, error) {
	switch v := args[0].(type) {
	case string:
		return utf8.RuneCountInString(v), e.spend(len(v)/bytesPerStep, 0)
	case []any:
		return len(v), nil
	case map[string]any:
		return len(v), nil
	}
	return nil, fmt.Errorf("len needs a string, an array or a map, not %s%s", typeName(args[0]), hint(args[0]))
}

// indexing counts characters, as len and slices do.
func indexing(find func(text, part string) int) operation {
	return func(e *evaluation, args []any) (any, error) {
		text, part := args[0].(string), args[1].(string)
		if err := e.spend(2*searchCost(text, part), 0); err != nil {
			return nil, err
		}
		if offset := find(text, part); offset >= 0 {
			return utf8.RuneCountInString(text[:offset]), nil
		}
		return -1, nil
	}
}

func abs(e *evaluation, args []any) (any, error) {
	if f, _ := asFloat(args[0]); f < 0 {
		return e.arithmetic("-", 0, args[0])
	}
	return args[0], nil
}

func rounding(round func(float64) float64) operation {
	return func(_ *evaluation, args []any) (any, error) {
		if f, ok := args[0].(float64); ok {
			return round(f), nil
		}
		return args[0], nil
	}
}

func extreme(direction int) operation {
	return func(e *evaluation, args []any) (best any, err error) {
		if items, ok := args[0].([]any); ok && len(args) == 1 {
			args = items
		}
		for i, item := range args {
			sign := direction
			if i > 0 {
				if sign, err = e.compare(item, best); err != nil {
					return nil, err
				}
			}
			if sign == direction {
				best = item
			}
		}
		return best, nil
	}
}

func mean(e *evaluation, args []any) (any, error) {
	items, total := args[0].([]any), 0.0
	for _, item := range items {
		f, ok := asFloat(item)
		if !ok {
			return nil, fmt.Errorf("mean needs numbers, but an item has the type %s", typeName(item))
		}
		total += f
	}
	return total / float64(max(1, len(items))), e.spend(len(items), 0)
}

// flatten copies each item once, where the library would for each level above it.
func flatten(e *evaluation, args []any) (any, error) {
	if err := copying(1)(e, args); err != nil {
		return nil, err
	}
	return appendFlat([]any{}, args[0]), nil
}

func appendFlat(dst []any, value any) []any {
	items, ok := value.([]any)
	if !ok {
		return append(dst, value)
	}
	for _, item := range items {
		dst = appendFlat(dst, item)
	}
	return dst
}

// uniq compares encodings, because comparing every pair would soon pass the limit.
func uniq(e *evaluation, args []any) (any, error) {
	kept, seen := []any{}, map[string]bool{}
	for _, item := range args[0].([]any) {
		key := item
		if f, ok := item.(float64); ok && same(f, int(f)) {
			key = int(f)
		}
		encoded, err := e.encode(nil, key, 1)
		if err == nil {
			err = e.spend(0, entrySize+itemSize+2*len(encoded))
		}
		if err != nil {
			return nil, err
		}
		if !seen[string(encoded)] {
			seen[string(encoded)], kept = true, append(kept, item)
		}
	}
	return kept, nil
}

func listing(pick func(key string, value any) any) operation {
	return func(e *evaluation, args []any) (any, error) {
		entries := args[0].(map[string]any)
		keys, err := e.sortedKeys(entries)
		items := make([]any, len(keys))
		for i, key := range keys {
			items[i] = pick(key, entries[key])
		}
		return items, err
	}
}
