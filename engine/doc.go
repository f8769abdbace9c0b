// Package engine runs one worker's share of a topology: it routes tuples
// between tasks, tracks their trees, and replays the messages that fail.
//
// It knows no WebAssembly, sockets or storage. Components, links to other
// workers, positions and dead letters are given to it as interfaces.
//
// Along the data's path: a spoutTask hands messages to a launcher, which keeps
// them in a source and stages their tuples in an emitter. The emitter sends
// batches to each executor's inbox, here or through Links. A boltTask executes
// them, stages its own tuples likewise, and sends reports to the shard that
// holds each root's ledger. The shard's verdict releases the message from its
// source, or queues it for replay.
package engine
