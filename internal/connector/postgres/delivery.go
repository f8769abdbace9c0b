package postgres

import (
	"errors"

	"github.com/shamal-stream/shamal/internal/component"
)

// Limits on one transaction.
const (
	shipmentRows = 1024
	shipmentSize = 4 << 20
	// waryRows keeps within the 64 subtransactions that a session can have before it slows the others down.
	waryRows = 60
)

// delivery settles one batch's tuples, in order.
type delivery struct {
	bolt *bolt
	in   *component.Input
	out  component.Output
	// next is the first tuple that is not settled.
	next int
	// stopped is the error of an Output that takes no more.
	stopped error
}

// writeUpTo settles the tuples before end, or returns the outage. It pays for
// savepoints only from a bad row on, and until a run has none.
func (d *delivery) writeUpTo(end int) error {
	for wary := false; d.next < end; {
		r := d.nextRun(end, wary)
		refusals, err := d.bolt.commit(d.in, r)
		s, stumbled := errors.AsType[*stumble](err)
		switch {
		case err == nil:
			wary = wary && len(refusals) > 0
			err = d.settle(r, refusals)
		case !stumbled:
		case r.to-r.from == 1:
			err = d.settle(r, map[int]*refusal{r.from: s.refusal})
		case s.at == atCommit:
			// The server does not say which row it was, so halve the run.
			if err = d.writeUpTo((r.from + r.to) / 2); err == nil {
				err = d.writeUpTo(r.to)
			}
		case s.at-r.from >= waryRows:
			wary, err = true, d.writeUpTo(s.at)
		default:
			wary, err = true, nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *delivery) nextRun(end int, wary bool) run {
	if end = min(end, d.next+d.bolt.rows); wary {
		end = min(end, d.next+waryRows)
	}
	r := run{from: d.next, to: d.next, wary: wary}
	for size := 0; r.to < end && size < shipmentSize; r.to++ {
		size += len(d.in.Tuple(r.to))
	}
	return r
}

func (d *delivery) settle(r run, refusals map[int]*refusal) error {
	for ; d.next < r.to; d.next++ {
		if refused := refusals[d.next]; refused != nil {
			d.out.Fail(d.in.ID(d.next), refused.cause, refused.reason)
		} else {
			d.out.Ack(d.in.ID(d.next))
		}
	}
	if d.next < d.in.Len() {
		d.stopped = d.out.Flush()
	}
	return d.stopped
}
