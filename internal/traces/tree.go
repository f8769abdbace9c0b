package traces

import (
	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/measure"
)

// Past these, children are counted and not listed.
const maxNodes, maxDepth = 1024, 64

// A walk lists each edge once, so events that form a cycle still make a tree.
type walk struct {
	hops  map[measure.ID]measure.Step
	seen  map[measure.ID]bool
	nodes []api.Node
}

// Tree joins a flight to those of the hops that are its own.
func Tree(f measure.Flight, hops []measure.Hop) []api.Node {
	w := walk{hops: map[measure.ID]measure.Step{}, seen: map[measure.ID]bool{}}
	for _, hop := range hops {
		if hop.Root == f.Root {
			w.hops[hop.Edge] = hop.Step
		}
	}
	w.visit(api.Node{Parent: -1, Sent: f.Start}, f.Step, 0)
	return w.nodes
}

func (w *walk) visit(n api.Node, s measure.Step, depth int) {
	n.Component, n.Task, n.Worker, n.Start, n.End = s.Component, s.Task, s.Worker, s.Start, s.End
	n.Outcome, n.Error, n.Tuple, n.More = s.Outcome, s.Error, s.Tuple, s.More
	index := len(w.nodes)
	w.nodes = append(w.nodes, n)
	for _, child := range s.Children {
		if w.seen[child.Edge] {
			continue
		}
		if len(w.nodes) == maxNodes || depth == maxDepth {
			w.nodes[index].More++
			continue
		}
		w.seen[child.Edge] = true
		step, recorded := w.hops[child.Edge]
		if !recorded {
			step = measure.Step{Component: child.Component, Task: child.Task, Worker: -1, Outcome: Unknown}
		}
		w.visit(api.Node{Parent: index, Edge: child.Edge, Sent: child.Sent}, step, depth+1)
	}
}
