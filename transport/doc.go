// Package transport joins workers in a mesh of framed, flow-controlled TCP
// connections. It moves opaque bytes, and knows nothing of topologies, tuples
// or tracking.
//
// Each pair of workers shares one connection, which the higher index dials and
// dials again. Frames arrive in the order they were queued, at most once: what
// a dying connection held is lost, and [Handler.Down] says so. Data needs
// credit, kept for each destination task, so that a slow task holds up only its
// own senders. Control frames need none.
//
// Both ends prove a shared secret before any frame passes. Without
// [Config.TLS], frames are neither encrypted nor signed, so the network between
// workers must be trusted not to read or alter them.
package transport
