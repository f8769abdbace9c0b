package web

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/setting"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/internal/tuple"
)

const (
	// RelayTimeout is how long replies may take to reach their spout.
	RelayTimeout = 10 * time.Second
	// MaxRelaySize bounds a call of RelayMethod.
	MaxRelaySize = maxSize + 2*parcelSize
	// A parcel is sent once it has parcelSize bytes, counting replyOverhead for each reply.
	parcelSize    = 1 << 20
	replyOverhead = 64 + maxTicketSize

	noTicket = "the tuple has no field " + requestField + " from an http spout, which names its caller; have each bolt between the two copy that field, unchanged, into what it emits"
	tooMuch  = "the replies to this request pass the spout's max_reply; raise that, or send fewer messages in one request"
)

func defineReply(config *setting.Config) (component.Definition, error) {
	t, self := config.Topology, config.Component
	called := slices.ContainsFunc(t.Components, func(c topology.Component) bool {
		return IsSpout(&c) && leadsTo(t, c.Name, func(c *topology.Component) bool { return c.Name == self.Name })
	})
	if !called {
		return component.Definition{}, t.ErrorAt(self.Path("uses"), "%s has nobody to reply to; put it downstream of an http spout", self.Label())
	} else if t.Ackers == 0 {
		return component.Definition{}, t.ErrorAt(self.Path("uses"), "%s needs tracking, which tells when all the replies are in; remove ackers: 0", self.Label())
	}
	open := func(ctx context.Context, task component.Task) (component.Bolt, error) {
		return &replier{ctx: ctx, supervisor: task.Supervisor}, nil
	}
	return component.Definition{Description: component.Description{Kind: component.KindBolt}, OpenBolt: open, WholeBatches: true}, nil
}

// replier is a task of the reply bolt.
type replier struct {
	component.Stateless
	ctx        context.Context
	supervisor component.Supervisor
	edited     []byte
}

// parcel is replies for one task of a spout.
type parcel struct {
	ids     []component.ID
	replies []reply
	size    int
}

func (b *replier) Execute(in *component.Input, out component.Output) error {
	parcels := map[Task]*parcel{}
	for i := range in.Len() {
		to, one, refusal := b.read(in.Tuple(i))
		if refusal != "" {
			out.Fail(in.ID(i), component.Reject, refusal)
			continue
		}
		if flights, ok := out.(component.Flights); ok {
			one.Flight = flights.Flight(in.ID(i))
		}
		if parcels[to] == nil {
			parcels[to] = new(parcel)
		}
		p := parcels[to]
		p.ids, p.replies = append(p.ids, in.ID(i)), append(p.replies, one)
		if p.size += len(one.Text) + replyOverhead; p.size >= parcelSize {
			b.deliver(to, p, out)
			delete(parcels, to)
		}
	}
	for to, p := range parcels {
		b.deliver(to, p, out)
	}
	return nil
}

func (b *replier) read(t []byte) (to Task, one reply, refusal string) {
	value, _ := tuple.Field(t, requestField)
	text, _ := tuple.String(value)
	caller, ok := parseTicket(text)
	if !ok {
		return to, one, noTicket
	}
	b.edited = appendEdited(b.edited[:0], t, "", nil)
	text, err := tuple.AppendJSON(nil, b.edited)
	if err != nil {
		return to, one, "cannot write the tuple as JSON: " + err.Error()
	} else if len(text) > maxSize {
		return to, one, fmt.Sprintf("the reply is %d bytes as JSON, and the limit is %d; return less", len(text), maxSize)
	}
	return caller.Task, reply{Request: caller.request, Message: caller.message, Text: text}, ""
}

func (b *replier) deliver(to Task, p *parcel, out component.Output) {
	tooLarge, err := b.relay(to, p.replies)
	for i, id := range p.ids {
		switch _, refused := slices.BinarySearch(tooLarge, i); {
		case err != nil:
			out.Fail(id, component.Unavailable, fmt.Sprintf("cannot reach task %d of spout %q: %v", to.Index, to.Spout, err))
		case refused:
			out.Fail(id, component.Reject, tooMuch)
		default:
			out.Ack(id)
		}
	}
}

func (b *replier) relay(to Task, replies []reply) (tooLarge []int, err error) {
	list, err := msgpack.Marshal(replies)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(b.ctx, RelayTimeout)
	defer cancel()
	answer, err := b.supervisor.Call(ctx, RelayMethod, append([]byte(to.String()+"\n"), list...))
	if err != nil || len(answer) == 0 {
		return nil, err
	}
	err = msgpack.Unmarshal(answer, &tooLarge)
	return tooLarge, err
}
