package engine

import (
	"bytes"
	"context"
	"math"
	"sync"
)

// network joins workers in memory with the transport's promises: order and
// credit on a connection, and the loss of whatever was on one that is cut.
type network struct {
	mu      sync.Mutex
	changed sync.Cond
	workers []*Worker
	wires   map[[2]int]*wire
	fault   func(error)
}

// wire is one direction between two workers.
type wire struct {
	up         bool
	generation uint64
	frames     []frame
	backlog    map[int]int
	pumps      sync.WaitGroup
	// swallow drops frames without a word, as no real connection should.
	swallow bool
}

type frame struct {
	task    int
	payload []byte
}

const controlTask = -1

func newNetwork(workers int, fault func(error)) *network {
	n := &network{workers: make([]*Worker, workers), wires: map[[2]int]*wire{}, fault: fault}
	n.changed.L = &n.mu
	for from := range workers {
		for to := range workers {
			n.wires[[2]int{from, to}] = &wire{}
		}
	}
	return n
}

func (n *network) update(change func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	change()
	n.changed.Broadcast()
}

func (n *network) connect(a, b int) {
	for _, ends := range [][2]int{{a, b}, {b, a}} {
		n.update(func() {
			w := n.wires[ends]
			w.up, w.backlog = true, map[int]int{}
			w.generation++
		})
		n.workers[ends[0]].Up(ends[1])
	}
	for _, ends := range [][2]int{{a, b}, {b, a}} {
		n.wires[ends].pumps.Go(func() { n.pump(ends[0], n.workers[ends[1]], n.wires[ends]) })
	}
}

func (n *network) cut(a, b int) {
	both := [][2]int{{a, b}, {b, a}}
	n.update(func() {
		for _, ends := range both {
			n.wires[ends].up, n.wires[ends].frames = false, nil
		}
	})
	for _, ends := range both {
		n.wires[ends].pumps.Wait()
		n.workers[ends[1]].Down(ends[0])
	}
}

func (n *network) pump(from int, to *Worker, w *wire) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for w.up {
		if len(w.frames) == 0 {
			n.changed.Wait()
			continue
		}
		f, generation := w.frames[0], w.generation
		if w.frames = w.frames[1:]; w.swallow {
			w.backlog[f.task] = 0
			continue
		}
		n.mu.Unlock()
		var err error
		if f.task == controlTask {
			err = to.Control(from, f.payload)
		} else {
			err = to.Data(from, f.task, f.payload, generation)
		}
		if err != nil {
			n.fault(err)
		}
		n.mu.Lock()
	}
}

// port is one worker's Links.
type port struct {
	*network
	self int
}

func (p port) Send(ctx context.Context, peer, task int, parts ...[]byte) error {
	defer context.AfterFunc(ctx, func() { p.update(func() {}) })()
	p.update(func() {
		w := p.wires[[2]int{p.self, peer}]
		for ctx.Err() == nil && (!w.up || w.backlog[task] >= p.workers[p.self].Window()) {
			p.changed.Wait()
		}
		if ctx.Err() == nil {
			payload := bytes.Join(parts, nil)
			w.backlog[task] += len(payload)
			w.frames = append(w.frames, frame{task, payload})
		}
	})
	return ctx.Err()
}

func (p port) Control(peer int, payload []byte) {
	p.update(func() {
		w := p.wires[[2]int{p.self, peer}]
		w.frames = append(w.frames, frame{controlTask, bytes.Clone(payload)})
	})
}

func (p port) Release(peer, task int, receipt uint64, size int) {
	p.update(func() {
		if w := p.wires[[2]int{peer, p.self}]; w.generation == receipt {
			w.backlog[task] -= size
		}
	})
}

func (p port) Backlog(peer, task int) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	if w := p.wires[[2]int{p.self, peer}]; w.up {
		return w.backlog[task]
	}
	return math.MaxInt
}
