// Package tuple reads and writes tuples, which are msgpack maps of field name
// to value, as bytes. It never decodes one into Go values, and knows nothing
// of topologies or tracking.
//
// Every function is safe on any bytes and for concurrent use. Elements aside,
// they allocate only to grow dst or to report an error. What the readers return
// aliases their input.
package tuple
