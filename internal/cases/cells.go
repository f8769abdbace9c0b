package cases

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/internal/tuple"
)

var keyStateKeys = []topology.Key{{Name: "key"}, {Name: "cells"}}

// givenState is all of a bolt's cells, as a case writes them.
type givenState struct {
	at   topology.Value
	keys []keyState
}

// keyState is the cells of one key. Both are tuples.
type keyState struct{ key, cells []byte }

func (k keyState) String() string {
	return fmt.Sprintf("{key: %s, cells: %s}", canonical(k.key), canonical(k.cells))
}

func keysOf(c *topology.Component) (keys [][]string) {
	for _, in := range c.Inputs {
		keys = append(keys, in.Fields)
	}
	return keys
}

func (r *reader) readState(v topology.Value) *givenState {
	given := &givenState{at: v}
	if r.subject == nil || r.subject.Spout || r.subject.Uses != "" {
		v.Report("%s is for a case whose component is a bolt with a module; name one, or remove it", v.Key())
		return nil
	}
	fields, lines := r.subject.Inputs[0].Fields, map[string]int{}
	for _, item := range v.Items() {
		s := item.Section("an item of "+v.Key(), keyStateKeys, nil)
		var named []string
		for _, entry := range s.Get("key").Entries() {
			named = append(named, entry.Key())
		}
		switch hasCells := len(s.Get("cells").Entries()) > 0; {
		case s.Broken():
			continue
		case !slices.Equal(slices.Sorted(slices.Values(named)), slices.Sorted(slices.Values(fields))):
			s.Get("key").Report("the key has the fields %.200q, but %s is grouped by %.200q; give a value for each of those", named, r.subject.Label(), fields)
			continue
		case !hasCells:
			item.Report("the item has no cells; give some, as in cells: {n: 1}, or leave the key out")
			continue
		}
		k := keyState{tuple.AppendMapHeader(nil, 0), s.Get("cells").Msgpack()}
		if len(named) > 0 {
			k.key = s.Get("key").Msgpack()
		}
		if tuple.Check(k.key) != nil {
			continue // That has been reported.
		}
		if line, taken := lines[canonical(k.key)]; taken {
			item.Report("the item on line %d has the same key; give all of a key's cells in one", line)
		}
		given.keys, lines[canonical(k.key)] = append(given.keys, k), item.Line()
	}
	return given
}

// checkState compares a bolt's case with whether the bolt keeps state.
func (c *Case) checkState(stateful bool) {
	given := []*givenState{c.initial}
	for _, st := range c.steps {
		given = append(given, st.state)
		for _, f := range st.feeds {
			source := slices.Index(inputsOf(c.subject), f.from)
			for i := f.first; i < f.end && stateful; i++ {
				fields := c.subject.Inputs[source].Fields
				if _, missing := tuple.KeyHash(c.inputs[i].tuple, fields); missing >= 0 {
					f.at.Report("input %d has no field %.80q, by which %s keeps its state; add it", i+1, fields[missing], c.subject.Label())
					break
				}
			}
		}
	}
	for _, g := range given {
		if g != nil && !stateful {
			g.at.Report("%s keeps no state; declare that in its code, or remove %s", c.subject.Label(), g.at.Key())
		}
	}
}

// store puts the cells where the host would.
func (g *givenState) store(state component.State, fields []string) error {
	for _, k := range g.keys {
		prefix, _ := component.AppendCellKey(nil, k.key, fields)
		if err := state.Begin(0); err != nil {
			return err
		}
		for name, value := range tuple.Fields(k.cells) {
			if err := state.Put(slices.Concat(prefix, name), value, 0); err != nil {
				return err
			}
		}
	}
	return nil
}

// showState returns a line for each key that has cells.
func showState(state component.State, fields []string) (lines []string, err error) {
	header := len(component.AppendGroup(nil, 0)) + 1
	var values, cells []byte
	count := 0
	endKey := func() {
		if count == 0 {
			return
		}
		key, i := tuple.AppendMapHeader(nil, len(fields)), 0
		for value := range tuple.Items(values) {
			key, i = append(tuple.AppendString(key, fields[i]), value...), i+1
		}
		lines = append(lines, keyState{key, append(tuple.AppendMapHeader(nil, count), cells...)}.String())
	}
	err = state.Scan(component.AppendGroup(nil, 0), component.AppendGroup(nil, tuple.KeyGroups), func(key, value []byte) bool {
		nameAt := header + tuple.ValueSize(key[header:])
		if !bytes.Equal(values, key[header:nameAt]) {
			endKey()
			values, cells, count = bytes.Clone(key[header:nameAt]), nil, 0
		}
		cells, count = append(tuple.AppendString(cells, key[nameAt:]), value...), count+1
		return true
	})
	endKey()
	return lines, err
}

func (v *verdict) compareState(want *givenState, state component.State, fields []string) {
	if want == nil {
		return
	}
	got, err := showState(state, fields)
	if err != nil {
		v.fail(want.at.Line(), "reading the state: %v", err)
		return
	}
	var wanted []string
	for _, k := range want.keys {
		wanted = append(wanted, k.String())
	}
	if lines := unorderedDiff(wanted, got); lines != nil {
		v.fail(want.at.Line(), "the state differs %s%s", legend, listing(lines))
	}
}
