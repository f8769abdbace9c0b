package console

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// NewLogger returns a logger whose lines are meant for a person:
//
//	14:02:11.204 WARN  split[2]: instance replaced restarts=1: out of memory
//
// The fields "component" and "task" lead the line, and "error" ends it. Further
// lines of a message are indented, so that none can pass for an entry.
func NewLogger(w io.Writer, level zapcore.LevelEnabler) *zap.Logger {
	return zap.New(&lineCore{LevelEnabler: level, to: zapcore.Lock(zapcore.AddSync(w))},
		zap.ErrorOutput(zapcore.AddSync(io.Discard)))
}

type lineCore struct {
	zapcore.LevelEnabler
	to     io.Writer
	fields []zapcore.Field
}

func (c *lineCore) With(fields []zapcore.Field) zapcore.Core {
	return &lineCore{c.LevelEnabler, c.to, slices.Concat(c.fields, fields)}
}

func (c *lineCore) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if c.Enabled(entry.Level) {
		return checked.AddCore(entry, c)
	}
	return checked
}

func (c *lineCore) Sync() error { return nil }

func (c *lineCore) Write(entry zapcore.Entry, fields []zapcore.Field) error {
	var parts lineParts
	for _, field := range slices.Concat(c.fields, fields) {
		values := zapcore.NewMapObjectEncoder()
		field.AddTo(values)
		for _, key := range slices.Sorted(maps.Keys(values.Fields)) {
			parts.add(key, fmt.Sprint(values.Fields[key]))
		}
	}
	text := strings.ReplaceAll(strings.TrimRight(parts.around(entry.Message), "\n"), "\n", "\n    ")
	line := fmt.Appendf(nil, "%s %-5s ", entry.Time.Format("15:04:05.000"), entry.Level.CapitalString())
	_, err := c.to.Write(append(appendEscaped(line, []byte(text)), '\n'))
	return err
}

// lineParts sorts an entry's fields by where they are shown.
type lineParts struct{ component, task, pairs, cause string }

func (p *lineParts) add(key, value string) {
	switch key {
	case "component":
		p.component = value
	case "task":
		p.task = value
	case "error":
		p.cause = ": " + value
	default:
		if value == "" || strings.ContainsAny(value, " \t\n\"=") {
			value = strconv.Quote(value)
		}
		p.pairs += " " + key + "=" + value
	}
}

func (p *lineParts) around(message string) string {
	subject := p.component
	if p.task != "" {
		subject += "[" + p.task + "]"
	}
	if subject != "" {
		subject += ": "
	}
	return subject + message + p.pairs + p.cause
}
