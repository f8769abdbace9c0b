package topology

import (
	"strconv"
	"strings"

	"github.com/shamal-stream/shamal/internal/tuple"
)

// appendConfig writes a value of `config` as msgpack.
func appendConfig(s *section, dst []byte, n *node) []byte {
	return encoder{s.reporter, s.owner + "config", func(text *node) { checkSecrets(s, text) }}.append(dst, n)
}

// encoder writes nodes as msgpack.
type encoder struct {
	*reporter
	// holder names the value in a message.
	holder    string
	checkText func(*node)
}

func (c encoder) append(dst []byte, n *node) []byte {
	switch n.kind {
	case kindMap:
		dst = tuple.AppendMapHeader(dst, len(n.entries))
		for _, e := range n.entries {
			dst = c.append(tuple.AppendString(dst, e.key), e.value)
		}
		return dst
	case kindList:
		dst = tuple.AppendArrayHeader(dst, len(n.items))
		for _, item := range n.items {
			dst = c.append(dst, item)
		}
		return dst
	case kindString:
		if n.binary != nil {
			return tuple.AppendBytes(dst, n.binary)
		}
		c.checkText(n)
		return tuple.AppendString(dst, n.text)
	case kindBool:
		return tuple.AppendBool(dst, strings.EqualFold(n.text, "true"))
	case kindInteger, kindFloat:
		if out, ok := appendNumber(dst, n); ok {
			return out
		}
		c.report(n.at, "%s holds %s, which does not fit in 64 bits; put it in quotes to pass it as text", c.holder, n)
	}
	return tuple.AppendNil(dst)
}

var namedFloats = strings.NewReplacer(".inf", "inf", ".nan", "nan")

func appendNumber(dst []byte, n *node) ([]byte, bool) {
	if n.kind == kindFloat {
		f, err := strconv.ParseFloat(namedFloats.Replace(strings.ToLower(n.text)), 64)
		return tuple.AppendFloat(dst, f), err == nil
	}
	if n.text[0] == '-' {
		i, err := strconv.ParseInt(n.text, 0, 64)
		return tuple.AppendInt(dst, i), err == nil
	}
	u, err := strconv.ParseUint(strings.TrimPrefix(n.text, "+"), 0, 64)
	return tuple.AppendUint(dst, u), err == nil
}
