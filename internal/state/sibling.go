package state

// Sibling returns another task's table in the same memory, for a tool that runs a whole topology.
func (s Scratch) Sibling(bolt string, from, to int) *Table { return s.store.Table(bolt, from, to) }
