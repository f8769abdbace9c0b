package engine

import (
	"fmt"
	"slices"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/topology"
)

// plan numbers a topology's tasks and places them. Every worker derives the
// same one, so frames can name components and tasks by number.
type plan struct {
	nodes []*node
	tasks []placedTask
	// spoutTasks are the first of the tasks.
	spoutTasks int
}

type placedTask struct {
	node   *node
	worker int
}

// node is a component in the graph.
type node struct {
	*topology.Component
	definition component.Definition
	index      int
	firstTask  int
	executors  []placedExecutor
	// subscribers has, for each of the component's streams, who reads it.
	subscribers [][]subscription
	// upstream and downstream list each neighbour once.
	upstream, downstream []*node
	// timed says that a window is downstream, so that its tuples need stamps.
	timed bool
}

// stamped reports whether a bolt's input has stamps.
func (n *node) stamped() bool { return n.timed || n.definition.Windowed }

// placedExecutor runs the component's tasks from first up to end.
type placedExecutor struct {
	worker, first, end int
}

type subscription struct {
	bolt *node
	// input indexes bolt.Inputs.
	input int
}

// Hosts reports whether a worker runs any task of the named component.
func Hosts(t *topology.Topology, worker int, name string) bool {
	return slices.ContainsFunc(place(t).nodes, func(n *node) bool { return n.Name == name && n.tasksOn(worker) > 0 })
}

// place deals executors to workers in turn, which spreads each component.
func place(t *topology.Topology) *plan {
	p := &plan{}
	dealt := 0
	for i := range t.Components {
		n := &node{Component: &t.Components[i], index: i, firstTask: len(p.tasks)}
		for e := range n.Parallelism {
			executor := placedExecutor{dealt % t.Workers, e * n.Tasks / n.Parallelism, (e + 1) * n.Tasks / n.Parallelism}
			n.executors = append(n.executors, executor)
			for range executor.end - executor.first {
				p.tasks = append(p.tasks, placedTask{n, executor.worker})
			}
			dealt++
		}
		p.nodes = append(p.nodes, n)
		if n.Spout {
			p.spoutTasks = len(p.tasks)
		}
	}
	return p
}

func newPlan(t *topology.Topology, definitions map[string]component.Definition) (*plan, error) {
	p := place(t)
	if len(p.tasks) > maxTasks {
		return nil, fmt.Errorf("the topology has %d tasks, and the limit is %d", len(p.tasks), maxTasks)
	}
	byName := map[string]*node{}
	for _, n := range p.nodes {
		var defined bool
		if n.definition, defined = definitions[n.Name]; !defined {
			return nil, fmt.Errorf("%s has no definition", n)
		}
		n.subscribers = make([][]subscription, len(n.definition.Streams))
		for i, input := range n.Inputs {
			from := byName[input.From]
			if from == nil {
				return nil, fmt.Errorf("%s reads %q, which does not come before it", n, input.From)
			}
			if err := from.subscribe(n, i); err != nil {
				return nil, err
			}
		}
		byName[n.Name] = n
	}
	for _, n := range slices.Backward(p.nodes) {
		n.timed = slices.ContainsFunc(n.downstream, (*node).stamped)
	}
	return p, nil
}

func (n *node) subscribe(bolt *node, input int) error {
	name := bolt.Inputs[input].Stream
	stream := slices.IndexFunc(n.definition.Streams, func(s component.Stream) bool { return s.Name == name })
	if stream < 0 {
		return fmt.Errorf("%s reads stream %q, which %s does not have", bolt, name, n)
	}
	n.subscribers[stream] = append(n.subscribers[stream], subscription{bolt, input})
	if !slices.Contains(bolt.upstream, n) {
		bolt.upstream = append(bolt.upstream, n)
		n.downstream = append(n.downstream, bolt)
	}
	return nil
}

func (n *node) String() string {
	if n.Spout {
		return fmt.Sprintf("spout %q", n.Name)
	}
	return fmt.Sprintf("bolt %q", n.Name)
}

func (n *node) tasksOn(worker int) (count int) {
	for _, e := range n.executors {
		if e.worker == worker {
			count += e.end - e.first
		}
	}
	return count
}

// directTasks says how many tasks a direct emit can choose from, by stream name.
func (n *node) directTasks() map[string]int {
	counts := map[string]int{}
	for stream, subscribers := range n.subscribers {
		name := n.definition.Streams[stream].Name
		for _, s := range subscribers {
			if s.bolt.Inputs[s.input].Grouping == topology.Direct && (counts[name] == 0 || s.bolt.Tasks < counts[name]) {
				counts[name] = s.bolt.Tasks
			}
		}
	}
	return counts
}

// budget shares out the quarter of worker_memory that the host may fill with
// tuples. The rest is for guests, compiled code and the collector's slack.
type budget struct {
	// window is what one worker may have queued for one task.
	window int
	// bulkWindow is the same for a Bulk bolt, from its own worker.
	bulkWindow int
	// pending is what one task may keep for replay.
	pending int
	// spare is the size of the largest message buffer that is kept for reuse.
	spare int
	// copies bounds one emit to many tasks, each of which gets its own.
	copies int
}

const (
	minWindow = 16 << 10
	// A longer queue adds delay and falls out of the processor's cache.
	maxWindow = 256 << 10
	// Half of this is in one round trip, while the other half fills.
	maxBulkWindow = 3 << 19
)

func (p *plan) budget(t *topology.Topology, worker int) budget {
	half := int(t.WorkerMemory / 8)
	boltTasks, localSpoutTasks := 0, 0
	for _, n := range p.nodes {
		if n.Spout {
			localSpoutTasks += n.tasksOn(worker)
		} else {
			boltTasks += n.Tasks
		}
	}
	// Each worker hosts its share of the bolt tasks and hears from every worker,
	// so it has about boltTasks windows. Bolts that finish share one more budget.
	pending := max(half/(localSpoutTasks+1), minWindow)
	return budget{
		window:     min(max(half/max(boltTasks, 1), minWindow), maxWindow),
		bulkWindow: min(max(half/max(boltTasks, 1), minWindow), maxBulkWindow),
		pending:    pending,
		copies:     half,
		spare:      max(pending/t.MaxPending, messageOverhead),
	}
}
