package shamal

import "math"

// RichBolt is a bolt that anchors, acks and fails for itself, at once or in a
// later call. Only Execute is required, and the rest is as for [Bolt].
type RichBolt struct {
	Fields   []string
	Streams  []Stream
	Stateful bool

	Open func(task *Task) error
	// Request is as for [Bolt], but Execute runs once the response has come. A
	// request that gets none fails its tuple, which is then not executed.
	Request func(in Tuple) (*Request, error)
	// Execute takes one tuple, which may be kept. One that is neither acked nor
	// failed times out. Read its fields here: a bad field in a tuple kept from
	// earlier rejects that tuple, but also stops the instance.
	Execute func(in Tuple, out *RichOutput)
	Tick    func(out *RichOutput) error
	// Drain must emit and settle what the bolt holds, because upstream waits for it.
	Drain  func(out *RichOutput) error
	Finish func(out *RichOutput) error
	Close  func(task *Task) error
}

func (b RichBolt) bind(task *Task) role {
	e := &executor{task: task, rich: b.Execute, settler: RichOutput{Task: task, batchFirst: noBatch}}
	if b.Request != nil {
		e.rich = (&lookahead{task: task, request: b.Request}).rich(b.Execute)
	}
	r := role{kind: "bolt", fields: b.Fields, streams: b.Streams, stateful: b.Stateful, open: b.Open, close: b.Close}
	if b.Execute == nil {
		r.missing = "Execute"
	}
	r.serve = serveBolt(e, &e.settler, b.Tick, b.Drain, b.Finish)
	return r
}

const noBatch = math.MaxUint64

// RichOutput is where a [RichBolt] emits and settles. Every emit starts with
// Anchor or Unanchored, so that tracking is never dropped by accident.
type RichOutput struct {
	*Task
	// batchFirst is the first id of the batch being executed, or noBatch.
	batchFirst uint64
	// response answers the current tuple's request, if any.
	response *Response
}

// Anchor starts an emit that joins the trees of these unsettled tuples.
func (o *RichOutput) Anchor(anchors ...Tuple) Route {
	r := newRoute(o.Task)
	r.anchors = anchors
	return r
}

// Unanchored starts an emit that joins no tree. In Finish it starts one, and
// in the Tick and Drain of a Stateful bolt.
func (o *RichOutput) Unanchored() Route { return newRoute(o.Task) }

// Ack reports that the bolt is done with these tuples.
func (o *RichOutput) Ack(tuples ...Tuple) {
	for i := range tuples {
		id := o.settle(&tuples[i])
		if id >= o.batchFirst {
			o.out.ack(id)
			continue
		}
		// Only acks of the current batch may share a record.
		o.out.writeAcks()
		o.out.ack(id)
		o.out.writeAcks()
	}
}

// Fail fails a tuple's tree with err as the reason; see [Reject] and [Unavailable].
func (o *RichOutput) Fail(in Tuple, err error) { o.out.fail(o.settle(&in), err) }

// Extend starts a tuple's `message_timeout` again, and flushes.
func (o *RichOutput) Extend(in Tuple) { o.out.extend(in.inputID()) }

func (o *RichOutput) settle(in *Tuple) uint64 {
	id := in.inputID()
	if id == o.current {
		o.current = 0
	}
	return id
}
