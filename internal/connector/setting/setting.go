// Package setting lets a built-in declare its config once, and checks a
// component against that. It knows no particular built-in.
package setting

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/grant"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/internal/tuple"
)

// BuiltIn is what a component's `uses` names.
type BuiltIn struct {
	Name     string
	Kind     component.Kind
	Settings []Setting
	// Define checks what Settings cannot, and keeps nothing open. It also runs where
	// a topology is only checked, and there text may still be as topology.HasSecret says.
	Define func(*Config) (component.Definition, error)
}

// Setting declares one key of a built-in's config.
type Setting struct {
	Name     string
	Type     Type
	Required bool
	// Default has the Go type that Config gives for Type, or is nil.
	Default any
	// Choices, if set, are the only values of a Text, or within a TextMap.
	Choices []string
	Help    string
}

// Type is the form of a setting's value.
type Type string

// The types. Integers and numbers are never negative.
const (
	Text     Type = "text"
	Bool     Type = "boolean"
	Integer  Type = "integer"
	Number   Type = "number"
	Duration Type = "duration"
	// TextList also takes one text alone.
	TextList Type = "list of text"
	TextMap  Type = "map of text"
	Map      Type = "map"
)

// Config is a component's checked settings, with their defaults.
type Config struct {
	Topology  *topology.Topology
	Component *topology.Component
	// Gate is the built-in's only way to files and hosts.
	Gate   *grant.Gate
	values map[string]any
}

// Text returns a Text setting.
func (c *Config) Text(name string) string { return get[string](c, name) }

// Bool returns a Bool setting.
func (c *Config) Bool(name string) bool { return get[bool](c, name) }

// Integer returns an Integer setting.
func (c *Config) Integer(name string) int64 { return get[int64](c, name) }

// Number returns a Number setting.
func (c *Config) Number(name string) float64 { return get[float64](c, name) }

// Duration returns a Duration setting.
func (c *Config) Duration(name string) time.Duration { return get[time.Duration](c, name) }

// TextList returns a TextList setting.
func (c *Config) TextList(name string) []string { return get[[]string](c, name) }

// TextMap returns a TextMap setting.
func (c *Config) TextMap(name string) map[string]string { return get[map[string]string](c, name) }

// Map returns a Map setting as msgpack, or nil.
func (c *Config) Map(name string) []byte { return get[[]byte](c, name) }

func get[T any](c *Config, name string) T {
	value, _ := c.values[name].(T)
	return value
}

// Given reports whether the file has the setting.
func (c *Config) Given(name string) bool {
	value, ok := tuple.Field(c.Component.Config, name)
	return ok && !tuple.IsNil(value)
}

// Errorf returns an error at the line of a setting.
func (c *Config) Errorf(name, format string, args ...any) error {
	return c.Topology.ErrorAt(c.Component.Path("config", name), "%s: %s", c.Component.Label(), fmt.Sprintf(format, args...))
}

// Read checks a component's config against what its built-in declares.
func Read(t *topology.Topology, c *topology.Component, settings []Setting) (*Config, error) {
	r := reader{Config: &Config{Topology: t, Component: c, values: map[string]any{}}}
	names := make([]string, len(settings))
	for i, s := range settings {
		names[i], r.values[s.Name] = s.Name, s.Default
	}
	misspelt := map[string]bool{}
	for key, value := range tuple.Fields(c.Config) {
		name := string(key)
		if i := slices.Index(names, name); i < 0 {
			r.report([]string{name}, "the built-in %s has no setting %.80q; %s", c.Uses, name, topology.Hint(name, names))
			misspelt[topology.Suggest(name, names)] = true
		} else if !tuple.IsNil(value) {
			r.values[name] = r.read(&settings[i], value)
		}
	}
	for _, s := range settings {
		if s.Required && !r.Given(s.Name) && !misspelt[s.Name] {
			r.report([]string{s.Name}, "the built-in %s needs a %s; add config: {%[2]s: ...}", c.Uses, s.Name)
		}
	}
	return r.Config, r.problems.Err()
}

type reader struct {
	*Config
	problems topology.Problems
}

func (r *reader) path(keys []string) []string { return append(r.Component.Path("config"), keys...) }

func (r *reader) report(keys []string, format string, args ...any) {
	r.problems.At(r.Topology, r.path(keys), "%s: %s", r.Component.Label(), fmt.Sprintf(format, args...))
}

func (r *reader) refuse(keys []string, value []byte, remedy string) {
	shown, _ := tuple.AppendJSON(nil, value)
	if typed, ok := r.Topology.TextAt(r.path(keys)); ok {
		shown = []byte(typed)
	}
	r.report(keys, "%.80s is %.80s; %s", strings.Join(keys, "."), shown, remedy)
}

func (r *reader) read(s *Setting, value []byte) any {
	keys := []string{s.Name}
	switch s.Type {
	case Text:
		return r.text(s, keys, value)
	case Bool:
		var b bool
		if msgpack.Unmarshal(value, &b) != nil {
			r.refuse(keys, value, "write true or false")
		}
		return b
	case Integer:
		return r.integer(keys, value)
	case Number:
		f, ok := number(value)
		if !ok {
			r.refuse(keys, value, "write a number that is 0 or more, in plain digits and without quotes")
		}
		return f
	case Duration:
		return r.duration(keys, value)
	case TextList:
		return r.textList(s, value)
	}
	if !tuple.IsMap(value) {
		r.refuse(keys, value, "write a map, such as {key: value}")
		return nil
	}
	if s.Type == Map {
		return value
	}
	texts := map[string]string{}
	for key, child := range tuple.Fields(value) {
		texts[string(key)] = r.text(s, []string{s.Name, string(key)}, child)
	}
	return texts
}

func (r *reader) text(s *Setting, keys []string, value []byte) string {
	text, ok := r.Topology.TextAt(r.path(keys))
	if raw, isString := tuple.String(value); isString {
		text, ok = string(raw), true
	}
	switch {
	case s.Choices != nil && !slices.Contains(s.Choices, text):
		r.refuse(keys, value, topology.Hint(text, s.Choices))
	case !ok || text == "":
		r.refuse(keys, value, "write some text, in quotes if it starts with a symbol")
	}
	return text
}

func (r *reader) textList(s *Setting, value []byte) (texts []string) {
	if !tuple.IsArray(value) {
		return []string{r.text(s, []string{s.Name}, value)}
	}
	for item := range tuple.Items(value) {
		texts = append(texts, r.text(s, []string{s.Name, strconv.Itoa(len(texts))}, item))
	}
	if s.Required && len(texts) == 0 {
		r.refuse([]string{s.Name}, value, "write at least one")
	}
	return texts
}

func (r *reader) duration(keys []string, value []byte) time.Duration {
	text, isText := tuple.String(value)
	if !isText {
		text, _ = tuple.AppendJSON(nil, value)
	}
	d, err := topology.ParseDuration(string(text))
	if err != nil {
		r.refuse(keys, value, err.Error())
	} else if d < 0 {
		r.refuse(keys, value, "write a duration that is 0s or more")
	}
	return d
}

// integer also takes a whole float, such as 1e6.
func (r *reader) integer(keys []string, value []byte) int64 {
	var n int64
	if msgpack.Unmarshal(value, &n) == nil && n >= 0 {
		return n
	}
	f, ok := number(value)
	if !ok || f != math.Trunc(f) || f > 1<<53 {
		r.refuse(keys, value, fmt.Sprintf("write a whole number from 0 to %d, in plain digits and without quotes", int64(math.MaxInt64)))
	}
	return int64(f)
}

func number(value []byte) (float64, bool) {
	var f float64
	err := msgpack.Unmarshal(value, &f)
	return f, err == nil && f >= 0 && !math.IsInf(f, 0)
}
