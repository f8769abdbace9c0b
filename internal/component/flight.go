package component

// Flights is an Output that can tell one attempt at a message from another. It is never shown to a guest.
type Flights interface {
	// Flight is the same for all the tuples of one attempt, and differs after a
	// replay. It is 0 for a tuple that is in no tree, or in several.
	Flight(id ID) uint64
}
