package cases

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/shamal-stream/shamal/internal/tuple"
)

// canonical writes a checked value so that two are equal when their texts are.
// It is JSON with sorted keys, and YAML for what JSON would blur, so a line of a
// diff can be pasted into a case.
func canonical(value []byte) string {
	switch code := value[0]; {
	case tuple.IsMap(value):
		return canonicalMap(value)
	case tuple.IsArray(value):
		var items []string
		for item := range tuple.Items(value) {
			items = append(items, canonical(item))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case code == msgpcode.Float || code == msgpcode.Double:
		f, _ := msgpack.NewDecoder(bytes.NewReader(value)).DecodeFloat64()
		return canonicalFloat(f)
	case msgpcode.IsBin(code):
		return "!!binary " + asJSON(value)
	case msgpcode.IsExt(code):
		// A case cannot write an extension, so it stands for its JSON.
		if plain, err := tuple.FromJSON(nil, []byte(asJSON(value))); err == nil {
			return canonical(plain)
		}
	}
	if text, ok := tuple.String(value); ok && !utf8.Valid(text) {
		return "(not UTF-8) " + strconv.Quote(string(text))
	}
	return asJSON(value)
}

func asJSON(value []byte) string {
	text, _ := tuple.AppendJSON(nil, value) // It fails only on what tuple.Check refuses.
	return string(text)
}

func canonicalMap(value []byte) string {
	// tuple.Fields would stop at a key that is not a string.
	decoder := msgpack.NewDecoder(bytes.NewReader(value))
	count, _ := decoder.DecodeMapLen()
	pairs := make([]string, count)
	for i := range pairs {
		key, _ := decoder.DecodeRaw()
		child, _ := decoder.DecodeRaw()
		if _, isText := tuple.String(key); !isText {
			key = tuple.AppendString(nil, strings.Trim(asJSON(key), `"`))
		}
		pairs[i] = canonical(key) + ": " + canonical(child)
	}
	slices.Sort(pairs)
	return "{" + strings.Join(pairs, ", ") + "}"
}

func canonicalFloat(f float64) string {
	switch {
	case math.IsNaN(f):
		return ".nan"
	case math.IsInf(f, 1):
		return ".inf"
	case math.IsInf(f, -1):
		return "-.inf"
	case f == 0:
		return "0"
	case f == math.Trunc(f) && f >= -1<<63 && f < 1<<64:
		return strconv.FormatFloat(f, 'f', 0, 64)
	}
	return asJSON(tuple.AppendFloat(nil, f))
}

const (
	maxShownSize  = 1000
	maxShownLines = 40
)

func clip(text string) string {
	if len(text) <= maxShownSize {
		return text
	}
	return fmt.Sprintf("%s... (%d bytes)", strings.ToValidUTF8(text[:maxShownSize], ""), len(text))
}

// listing puts the first lines each on a line of its own, under what came before.
func listing(lines []string) string {
	var text strings.Builder
	for _, line := range lines[:min(len(lines), maxShownLines)] {
		text.WriteString("\n" + clip(line))
	}
	if more := len(lines) - maxShownLines; more > 0 {
		fmt.Fprintf(&text, "\n... and %d more lines", more)
	}
	return text.String()
}

func (c *Case) showInput(number int) string {
	return fmt.Sprintf("input %d %s", number, clip(canonical(c.inputs[number-1].tuple)))
}
