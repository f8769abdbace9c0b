// Package tuple reads and writes tuples, which are msgpack maps of field name
// to value, as bytes. It never decodes one into Go values, and knows nothing
// of topologies or tracking.
package tuple
