package topology

// Value is a part of another YAML file that is read by the topology file's
// rules and limits, and may also hold !!binary. Its methods report what is wrong
// and go on with an empty result; Err has all that was reported in the file.
type Value struct {
	file  *reporter
	entry entry
}

// ReadValue reads a whole file. Its error holds one *Error or several.
func ReadValue(path string) (Value, error) {
	data, err := readFile(path)
	if err != nil {
		return Value{}, &Error{File: path, Message: err.Error()}
	}
	r := &reporter{file: path, allowBinary: true}
	return Value{r, entry{value: readNodes(r, data)}}, r.Err()
}

// Err joins the faults that have been reported anywhere in the file.
func (v Value) Err() error { return v.file.Err() }

// Report records a fault at the value's line.
func (v Value) Report(format string, args ...any) { v.file.report(v.entry.at, format, args...) }

// Line is where the value, or its key, was written.
func (v Value) Line() int { return v.entry.at.Line }

// Key is the value's key in its map, or that of its list.
func (v Value) Key() string { return v.entry.key }

// String shows the value in a message.
func (v Value) String() string { return v.entry.value.String() }

// IsList reports whether the value is a list.
func (v Value) IsList() bool { return v.entry.value.kind == kindList }

// IsMap reports whether the value is a map.
func (v Value) IsMap() bool { return v.entry.value.kind == kindMap }

// Items returns the values of a list.
func (v Value) Items() []Value {
	if !v.IsList() && v.entry.value.kind != kindNull {
		v.Report("%s is %s; write a list, with a dash before each item or within [...]", clip(v.Key(), 80), v)
	}
	var items []Value
	for _, item := range v.entry.value.items {
		items = append(items, Value{v.file, entry{v.Key(), item.at, item}})
	}
	return items
}

// Entries returns the values of a map, in order.
func (v Value) Entries() []Value {
	if !v.IsMap() && v.entry.value.kind != kindNull {
		v.Report("%s is %s; write a map, such as {key: value}", clip(v.Key(), 80), v)
	}
	var entries []Value
	for _, e := range v.entry.value.entries {
		entries = append(entries, Value{v.file, e})
	}
	return entries
}

// Msgpack encodes the value.
func (v Value) Msgpack() []byte {
	return encoder{v.file, clip(v.Key(), 80), func(*node) {}}.append(nil, v.entry.value)
}

// Quantity reads the value as the integer, duration or size that key declares.
func (v Value) Quantity(key Key) int64 {
	n, err := key.quantity(v.entry.value)
	if err != nil {
		v.Report("%s holds %s; %v", key.Name, v, err)
	}
	return n
}

// Section is a map that is read by its declared keys.
type Section struct{ s *section }

// Section refuses keys that are not declared or have no value. Keys in
// elsewhere get the reason given there, which starts with "but".
func (v Value) Section(label string, keys []Key, elsewhere map[string]string) Section {
	s := v.file.section(v.entry, label, "", keys, elsewhere)
	for _, e := range v.entry.value.entries {
		if e.value.kind == kindNull && !s.broken {
			s.report(e.at, "%s has no value; give one (an empty list is []), or remove it", clip(e.key, 80))
			s.broken = true
		}
	}
	return Section{s}
}

// Broken reports whether a fault was found that may be why a key is missing.
func (s Section) Broken() bool { return s.s.broken }

// Has reports whether the key was given.
func (s Section) Has(name string) bool { return s.s.has(name) }

// Get returns a key's value, or an empty one at the section's own line.
func (s Section) Get(name string) Value { return Value{s.s.reporter, s.s.get(name)} }

// Text reads a key of TypeText.
func (s Section) Text(name string) string { return s.s.text(name) }

// Quantity reads an integer, a duration or a size. With no value or default it is 0.
func (s Section) Quantity(name string) int64 { return s.s.quantity(name, 0) }
