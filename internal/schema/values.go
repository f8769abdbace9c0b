package schema

import (
	"encoding/json"
	"fmt"
	"maps"

	"github.com/dustin/go-humanize"

	"github.com/shamal-stream/shamal/internal/connector/setting"
	"github.com/shamal-stream/shamal/internal/topology"
)

const (
	durationPattern = `^\+?( *([0-9]+\.?[0-9]*|\.[0-9]+) *(ns|us|µs|μs|ms|s|m|h|d))+ *$`
	sizePattern     = `^([0-9]+\.?[0-9]*|\.[0-9]+) *([kKmMgGtT][iI]?)?[bB]? *$`
)

// optional allows a key with no value, which the file's reader takes as absent.
func optional(types ...string) object { return object{"type": append(types, "null")} }

// scalars are what the file's reader takes as text: 8080 and true need no quotes.
func scalars() []string { return []string{"string", "number", "boolean"} }

func with(schema, more object) object {
	maps.Copy(schema, more)
	return schema
}

func choose(schema object, choices []string) object {
	if choices == nil {
		return schema
	}
	var values []any
	for _, choice := range choices {
		values = append(values, choice)
	}
	return with(schema, object{"enum": append(values, nil)})
}

func closed(properties object) object {
	return with(optional("object"), object{"properties": properties, "additionalProperties": false})
}

func section(keys []topology.Key) object {
	properties := object{}
	for _, key := range keys {
		value := with(keyValue(key), object{"description": key.Help})
		if key.Default != "" && key.Type == topology.TypeInteger {
			value["default"] = json.Number(key.Default)
		} else if key.Default != "" {
			value["default"] = key.Default
		}
		properties[key.Name] = value
	}
	return closed(properties)
}

func keyValue(key topology.Key) object {
	switch key.Type {
	case topology.TypeText:
		return choose(with(optional(scalars()...), object{"minLength": 1}), key.Choices)
	case topology.TypeInteger:
		return with(optional("integer"), object{"minimum": json.Number(key.Min), "maximum": json.Number(key.Max)})
	case topology.TypeDuration:
		return with(optional("string"), object{"pattern": durationPattern})
	case topology.TypeSize:
		least, _ := humanize.ParseBytes(key.Min)
		most, _ := humanize.ParseBytes(key.Max)
		return with(optional("string", "number"), object{"pattern": sizePattern, "minimum": least, "maximum": most})
	case topology.TypeTextList:
		return with(optional("array"), object{"items": object{"type": scalars()}})
	case topology.TypeTextMap:
		return with(optional("object"), object{"additionalProperties": object{"type": scalars()}})
	case topology.TypeSection:
		return addRules(key, section(key.Keys))
	case topology.TypeSectionList:
		return with(optional("array"), object{"items": addRules(key, section(key.Keys))})
	case topology.TypeSectionMap:
		return with(optional("object"), object{
			"propertyNames": object{"pattern": topology.NamePattern}, "additionalProperties": addRules(key, section(key.Keys)),
		})
	case topology.TypeAnyMap:
	}
	return optional("object")
}

// builtIn is the schema of a component that uses a built-in with these settings.
func builtIn(settings []setting.Setting) object {
	properties := object{}
	config := closed(properties)
	schema := object{"properties": object{"config": config}}
	for _, s := range settings {
		value := with(settingValue(s), object{"description": s.Help})
		if s.Type == setting.Duration && s.Default != nil {
			value["default"] = fmt.Sprint(s.Default)
		} else if s.Default != nil {
			value["default"] = s.Default
		}
		properties[s.Name] = value
		if s.Required {
			require(config, s.Name)
			schema["required"] = []string{"config"}
		}
	}
	return schema
}

func settingValue(s setting.Setting) object {
	switch s.Type {
	case setting.Text:
		return choose(with(optional(scalars()...), object{"minLength": 1}), s.Choices)
	case setting.Bool:
		return optional("boolean")
	case setting.Integer:
		return with(optional("integer"), object{"minimum": 0})
	case setting.Number:
		return with(optional("number"), object{"minimum": 0})
	case setting.Duration:
		return with(optional("string"), object{"pattern": durationPattern})
	case setting.TextList:
		return with(optional(append(scalars(), "array")...), object{"items": object{"type": scalars()}})
	case setting.TextMap:
		return with(optional("object"), object{"additionalProperties": choose(object{"type": scalars()}, s.Choices)})
	case setting.Map:
	}
	return optional("object")
}
