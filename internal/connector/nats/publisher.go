package nats

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/shamal-stream/shamal/internal/component"
)

// These are the server's codes, for which the client has no names.
const (
	codeMessageTooLarge jetstream.ErrorCode = 10054
	codeStoreFailed     jetstream.ErrorCode = 10077
	codeHeadersTooLarge jetstream.ErrorCode = 10097
)

// publisher matches a stream's acks to the messages of one shipment at a time. The client's
// own PublishAsync sends again behind the engine's back, and never hears of a forbidden subject.
type publisher struct {
	*link
	// tuplesChoose says that the subjects come from tuples. Waiting for a stream to take one
	// of those could hold up all the others for ever.
	tuplesChoose bool
	// A reply's subject is inbox and the number of its message. parcels[0] has the number first.
	inbox     string
	first     int
	parcels   []parcel
	waiting   int
	replies   chan *nats.Msg
	forbidden chan string
}

// parcel is a message that has been sent, with the tuple that waits for it.
type parcel struct {
	id      component.ID
	subject string
	size    int
	// unheard says that nothing listens on the subject.
	settled, unheard bool
}

func newPublisher(ctx context.Context, c *cluster, tuplesChoose bool) (_ *publisher, err error) {
	p := &publisher{tuplesChoose: tuplesChoose, replies: make(chan *nats.Msg, 2*shipmentCount), forbidden: make(chan string, shipmentCount)}
	if p.link, err = c.connect(ctx, p.noteForbidden); err != nil {
		return nil, err
	}
	p.inbox = p.NewInbox() + "."
	if _, err := p.ChanSubscribe(p.inbox+"*", p.replies); err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (p *publisher) noteForbidden(err error) bool {
	_, rest, _ := strings.Cut(err.Error(), "Permissions Violation for Publish to ")
	subject, err := strconv.Unquote(rest)
	if err != nil || checkTarget(subject) != nil {
		return false
	}
	select {
	case p.forbidden <- subject:
	default: // Its tuple times out.
	}
	return true
}

func (p *publisher) begin() {
	p.first, p.parcels, p.waiting = p.first+len(p.parcels), p.parcels[:0], 0
}

func (p *publisher) send(id component.ID, m *nats.Msg) error {
	m.Reply = p.inbox + strconv.Itoa(p.first+len(p.parcels))
	if err := p.PublishMsg(m); err != nil {
		return err
	}
	p.parcels = append(p.parcels, parcel{id: id, subject: m.Subject, size: bodySize(m)})
	p.waiting++
	return nil
}

// await returns once every message has had an answer, or with the outage.
func (p *publisher) await(ctx context.Context, out component.Output) error {
	for p.waiting > 0 {
		select {
		case reply := <-p.replies:
			p.hear(reply, out)
		case subject := <-p.forbidden:
			p.forbid(subject, out)
		case <-p.alive.Done():
			return context.Cause(p.alive)
		case <-ctx.Done():
			return p.explain(ctx.Err())
		}
	}
	return nil
}

func (p *publisher) hear(reply *nats.Msg, out component.Output) {
	number, err := strconv.Atoi(strings.TrimPrefix(reply.Subject, p.inbox))
	if number -= p.first; err != nil || number < 0 || number >= len(p.parcels) || p.parcels[number].settled || p.parcels[number].unheard {
		return
	}
	var ack struct {
		Stream string              `json:"stream"`
		Error  *jetstream.APIError `json:"error"`
	}
	switch sent := &p.parcels[number]; {
	case len(reply.Data) == 0 && reply.Header.Get(statusHeader) == statusNoResponders:
		sent.unheard = true
	case json.Unmarshal(reply.Data, &ack) != nil || ack.Stream == "":
		return // Any subscriber may answer, and only a stream's word counts.
	case ack.Error == nil:
		sent.settled = true
		out.Ack(sent.id)
	case isTooLarge(ack.Error):
		sent.fail(out, component.Reject, fmt.Sprintf("the message is %d bytes, and stream %.255q refuses it: %.200s; make it smaller, or raise the stream's max_msg_size", sent.size, ack.Stream, ack.Error.Description))
	default:
		sent.fail(out, component.Unavailable, fmt.Sprintf("stream %.255q cannot store the message: %.200s", ack.Stream, ack.Error.Description))
	}
	p.waiting--
}

func isTooLarge(err *jetstream.APIError) bool {
	return err.ErrorCode == codeMessageTooLarge || err.ErrorCode == codeHeadersTooLarge ||
		err.ErrorCode == codeStoreFailed && strings.HasSuffix(err.Description, " large")
}

func (p *publisher) forbid(subject string, out component.Output) {
	for i := range p.parcels {
		if sent := &p.parcels[i]; sent.subject == subject && !sent.settled {
			if !sent.unheard {
				p.waiting--
			}
			sent.fail(out, p.causeOfBadSubject(), fmt.Sprintf("the user may not publish to the subject %q; give it that permission", subject))
		}
	}
}

func (p *publisher) causeOfBadSubject() component.Cause {
	if p.tuplesChoose {
		return component.Reject
	}
	return component.Unavailable
}

// settleRest fails what no stream has answered. Silence does not tell a subject with no stream
// from a stream with no leader, or from a subscriber that never replies, so JetStream is asked.
func (p *publisher) settleRest(ctx context.Context, outage error, out component.Output) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	ctx, release := p.within(ctx)
	defer release()
	lookups := map[string]error{}
	for i := range p.parcels {
		sent := &p.parcels[i]
		if sent.settled {
			continue
		}
		err, asked := lookups[sent.subject]
		if !asked {
			_, err = p.js.StreamNameBySubject(ctx, sent.subject)
			lookups[sent.subject] = err
		}
		switch {
		case errors.Is(err, jetstream.ErrStreamNotFound):
			sent.fail(out, p.causeOfBadSubject(), fmt.Sprintf("no stream takes the subject %q; create one, or add the subject to one", sent.subject))
		case !sent.unheard:
			sent.fail(out, component.Unavailable, outage.Error())
		case err != nil:
			sent.fail(out, component.Unavailable, fmt.Sprintf("no stream answers on the subject %q: %v", sent.subject, p.explain(err)))
		default:
			sent.fail(out, component.Unavailable, fmt.Sprintf("the stream of the subject %q does not answer; it may have no leader", sent.subject))
		}
	}
}

func (sent *parcel) fail(out component.Output, cause component.Cause, reason string) {
	sent.settled = true
	out.Fail(sent.id, cause, reason)
}
