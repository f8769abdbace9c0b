package expression

import (
	"errors"
	"fmt"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/setting"
	"github.com/shamal-stream/shamal/internal/tuple"
)

// mapping is what the map bolt does to a tuple.
type mapping struct {
	names    []string
	programs []*program
	// changed has, for each name of the input that is not kept as it is, its index in names, or dropped.
	changed map[string]int
	dropAll bool
}

const dropped = -1

func defineMap(config *setting.Config) (component.Definition, error) {
	c := newCompiler()
	m := &mapping{changed: map[string]int{}, dropAll: config.Bool("drop_all")}
	var problems []error
	fields, _ := tuple.Field(config.Component.Config, "fields")
	for key := range tuple.Fields(fields) { // TextMap has lost the file's order
		name := string(key)
		p, err := c.compileSetting(config, config.TextMap("fields")[name], "fields", name)
		m.changed[name] = len(m.names)
		m.names, m.programs, problems = append(m.names, name), append(m.programs, p), append(problems, err)
		if c.size > maxSize {
			break
		}
	}
	for _, name := range config.TextList("drop") {
		if i, ok := m.changed[name]; ok && i != dropped {
			problems = append(problems, config.Errorf("drop", "%.80q is in both fields and drop; remove it from one", name))
		}
		m.changed[name] = dropped
	}
	if len(m.names) == 0 && (m.dropAll || len(m.changed) == 0) {
		problems = append(problems, config.Errorf("fields", "the built-in map needs fields; add config: {fields: {NAME: EXPRESSION}}"))
	}
	if err := errors.Join(problems...); err != nil {
		return component.Definition{}, err
	}
	if m.dropAll {
		return c.definition(m.names, m.apply), nil
	}
	return c.definition(nil, m.apply), nil
}

func (m *mapping) apply(e *evaluation) (_ []byte, err error) {
	const longestHeader = 5
	e.result = append(e.result[:0], make([]byte, longestHeader)...)
	e.written = append(e.written[:0], make([]bool, len(m.names))...)
	result, written, count := e.result, e.written, 0
	if !m.dropAll {
		for name, value := range tuple.Fields(e.input) {
			switch i, changed := m.changed[string(name)]; {
			case !changed:
				result = append(tuple.AppendString(result, name), value...)
			case i == dropped || written[i]:
				continue
			default:
				if result, err = m.appendField(result, e, i); err != nil {
					return nil, err
				}
				written[i] = true
			}
			count++
		}
	}
	for i := range m.names {
		if !written[i] {
			if result, err = m.appendField(result, e, i); err != nil {
				return nil, err
			}
			count++
		}
	}
	e.result = result
	header := tuple.AppendMapHeader(make([]byte, 0, longestHeader), count)
	result = result[longestHeader-len(header):]
	copy(result, header)
	if len(result) > e.maxSize {
		return nil, fmt.Errorf("the result is %d bytes, and the limit is %d; drop some fields", len(result), e.maxSize)
	}
	return result, nil
}

func (m *mapping) appendField(dst []byte, e *evaluation, i int) ([]byte, error) {
	p := m.programs[i]
	var value any
	var err error
	if p.copies == noField {
		if value, err = e.run(p); err != nil {
			return nil, err
		}
	} else if raw := e.fields[p.copies].raw; raw != nil {
		value = opaque(raw)
	}
	if dst, err = e.encode(tuple.AppendString(dst, m.names[i]), value, 1); err != nil {
		return nil, fmt.Errorf("%s: %w", p.label, err)
	}
	return dst, nil
}
