// Package web has the spout that takes HTTP requests, the bolt that answers them,
// and the bolt that sends them. It opens no port: requests reach the spout through
// the worker's supervisor, and their credentials have been checked by then.
package web

import (
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/setting"
	"github.com/shamal-stream/shamal/internal/tuple"
)

// BuiltIns are those of this package.
var BuiltIns = []setting.BuiltIn{
	{Name: spoutName, Kind: component.KindSpout, Settings: spoutSettings, Define: defineSpout},
	{Name: replyName, Kind: component.KindBolt, Define: defineReply},
	{Name: "http", Kind: component.KindBolt, Settings: senderSettings, Define: defineSender},
}

const spoutName, replyName = "http", "reply"

// requestField ties a tuple to the request that waits for its replies.
const requestField = "_request"

// maxSize bounds each setting that is a size.
const maxSize = 8 << 20

func sizeSetting(config *setting.Config, name string) (int, error) {
	text := config.Text(name)
	size, err := humanize.ParseBytes(text)
	if err != nil || strings.Contains(text, ",") || size < 1 || size > maxSize {
		return 0, config.Errorf(name, "%s is %.40q; write a size such as 64KiB, of at most 8MiB", name, text)
	}
	return int(size), nil
}

// appendEdited appends t without its requestField, and with a last field of text unless name is "".
func appendEdited(dst, t []byte, name string, text []byte) []byte {
	count := 0
	for field := range tuple.Fields(t) {
		if string(field) != requestField {
			count++
		}
	}
	if name != "" {
		count++
	}
	dst = tuple.AppendMapHeader(dst, count)
	for field, value := range tuple.Fields(t) {
		if string(field) != requestField {
			dst = append(tuple.AppendString(dst, field), value...)
		}
	}
	if name != "" {
		dst = tuple.AppendString(tuple.AppendString(dst, name), text)
	}
	return dst
}
