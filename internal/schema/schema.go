// Package schema describes the topology file as a JSON Schema, for editors. It
// knows the keys and the built-ins' settings as they are declared, and nothing
// of the graph or of modules, which only `shamal validate` can check.
package schema

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector"
	"github.com/shamal-stream/shamal/internal/topology"
)

// object is a schema, or a map of them.
type object = map[string]any

// JSON returns the schema, in draft 7 because every editor reads that.
func JSON() ([]byte, error) {
	file := section(topology.Keys())
	file["$schema"], file["title"] = "http://json-schema.org/draft-07/schema#", "Shamal topology"
	property(file, "name")["pattern"] = topology.NamePattern
	text, err := json.MarshalIndent(require(file, "spouts"), "", "  ")
	return append(text, '\n'), err
}

// addRules adds to a key's schema what ties the keys of its sections to each other.
func addRules(key topology.Key, section object) object {
	switch key.Name {
	case "spouts":
		return componentRules(section, component.KindSpout, key.Keys)
	case "bolts":
		return require(componentRules(section, component.KindBolt, key.Keys), "inputs")
	case "build":
		section["if"], section["then"] = object{"type": "object"}, eitherOf("lang", "command")
	case "time":
		section["if"], section["then"] = object{"type": "object"}, given("field")
	case "autoscale":
		section["if"], section["then"] = object{"type": "object"}, given("max")
	case "inputs":
		section["if"] = has("grouping", topology.Fields, topology.PartialKey)
		section["then"] = object{"required": []string{"fields"}, "properties": object{"fields": object{"type": "array", "minItems": 1}}}
		section["else"] = without("fields")
		return require(section, "from")
	}
	return section
}

func componentRules(section object, kind component.Kind, keys []topology.Key) object {
	var moduleOnly []string
	for _, key := range keys {
		if key.ModuleOnly {
			moduleOnly = append(moduleOnly, key.Name)
		}
	}
	builtIns := connector.Settings(kind)
	names := slices.Sorted(maps.Keys(builtIns))
	choose(property(section, "uses"), names)
	rules := []object{eitherOf("uses", "module"), {"if": given("uses"), "then": without(moduleOnly...)}}
	for _, name := range names {
		rules = append(rules, object{"if": has("uses", name), "then": builtIn(builtIns[name])})
	}
	section["type"], section["allOf"] = "object", rules
	return section
}

func property(section object, name string) object {
	return section["properties"].(object)[name].(object)
}

// require makes a key necessary, with a value that is not empty.
func require(section object, name string) object {
	names, _ := section["required"].([]string)
	section["type"], section["required"] = "object", append(names, name)
	value := property(section, name)
	types, _ := value["type"].([]string)
	value["type"] = slices.DeleteFunc(types, func(t string) bool { return t == "null" })
	switch types[0] {
	case "object":
		value["minProperties"] = 1
	case "array":
		value["minItems"] = 1
	}
	return section
}

// given matches a section where the key has a value. One with none is as good as absent.
func given(name string) object {
	return object{"required": []string{name}, "properties": object{name: object{"not": object{"type": "null"}}}}
}

func has(name string, values ...any) object {
	return object{"required": []string{name}, "properties": object{name: object{"enum": values}}}
}

func eitherOf(a, b string) object { return object{"oneOf": []object{given(a), given(b)}} }

func without(names ...string) object {
	properties := object{}
	for _, name := range names {
		properties[name] = object{"type": "null"}
	}
	return object{"properties": properties}
}
