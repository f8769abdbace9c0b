// Package shamal writes Shamal's spouts and bolts in Go.
//
// A guest is a main package that calls [Register] from init with a [Bolt], a
// [RichBolt] or a [Spout]. Its main function never runs. `shamal build` makes
// the module, and package shamaltest runs the same component under `go test`.
//
// Nothing here is safe for concurrent use: calls to a component never overlap,
// and other goroutines run only while a call does. Write this package's structs
// with field names, because fields will be added.
//
// The package knows the guest ABI and nothing of the engine behind it. It
// imports only the standard library, and none of its large packages.
package shamal
