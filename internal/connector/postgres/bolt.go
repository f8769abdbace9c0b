package postgres

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/setting"
	"github.com/shamal-stream/shamal/internal/grant"
)

const (
	firstWait   = 50 * time.Millisecond
	longestWait = 2 * time.Second
	// maxTries is for a transaction that the server rolls back in favour of others.
	maxTries = 4
)

// bolt writes all that is queued and waits for the commits, while the next batch
// gathers. So it holds no tuple between calls, and the batches grow with the load.
type bolt struct {
	component.Stateless
	ctx      context.Context
	config   *setting.Config
	endpoint *endpoint
	table    *table
	timeout  time.Duration
	maker    rowMaker
	session  *session
	log      *zap.Logger
	// begun says that the task has had a tuple.
	begun bool

	// takeTurns is set by a deadlock. Sorting rows by key would also avoid those, but
	// only the server knows which keys are equal, and their rows must stay in order.
	takeTurns bool
	// rows is the most for a transaction. It falls when the server is too slow for so many.
	rows int

	// outage is the answer to every batch until retryAt.
	outage  error
	retryAt time.Time
	wait    time.Duration
}

// openBolt does not connect, so that a topology can start during an outage.
func openBolt(ctx context.Context, config *setting.Config, task component.Task) (component.Bolt, error) {
	e, endpointErr := newEndpoint(config)
	t, tableErr := newTable(config)
	_, tlsErr := config.TLS()
	if grant.Refused(tlsErr) {
		tlsErr = nil
	}
	if err := errors.Join(endpointErr, tableErr, tlsErr); err != nil {
		return nil, component.Fatal(err)
	}
	return &bolt{
		ctx: ctx, config: config, endpoint: e, table: t, timeout: config.Duration("timeout"),
		maker: rowMaker{columns: t.columns}, rows: shipmentRows, log: task.Log,
	}, nil
}

func (b *bolt) Execute(in *component.Input, out component.Output) error {
	if !b.begun && in.Len() > 0 {
		b.begun = true
		warnOfAbsent(b.log, b.table.columns, in)
	}
	d := delivery{bolt: b, in: in, out: out}
	if !time.Now().Before(b.retryAt) {
		b.note(d.writeUpTo(in.Len()))
	}
	if err := errors.Join(d.stopped, b.ctx.Err()); err != nil {
		return err
	}
	for i := d.next; i < in.Len(); i++ {
		out.Fail(in.ID(i), component.Unavailable, b.outage.Error())
	}
	return nil
}

func (b *bolt) note(err error) {
	if err == nil {
		b.outage, b.wait = nil, 0
		return
	}
	b.outage = fmt.Errorf("cannot write to PostgreSQL at %s: %s", b.endpoint.address, explain(err))
	b.wait = min(max(2*b.wait, firstWait), longestWait)
	b.retryAt = time.Now().Add(b.wait - rand.N(b.wait/4))
}

// commit writes a run, and returns the rows that were left out. It tries again only what surely was not written.
func (b *bolt) commit(in *component.Input, r run) (map[int]*refusal, error) {
	for try := 1; ; try++ {
		reused := b.session != nil
		if err := b.connect(); err != nil {
			return nil, err
		}
		x := transaction{session: b.session, table: b.table, maker: &b.maker, in: in, run: r, refusals: map[int]*refusal{}}
		err := b.attempt(&x)
		// A session may have ended while it was idle, which is no outage.
		stale := reused && b.session.IsClosed() && !x.committing && !isTimeout(err) && b.ctx.Err() == nil
		_, stumbled := errors.AsType[*stumble](err)
		if isContention(err) {
			b.takeTurns = true
		} else if err != nil && !stumbled {
			// The next session may reach another server, as after a failover.
			b.disconnect()
		}
		if err == nil || try == maxTries || !stale && !isContention(err) {
			return x.refusals, err
		}
	}
}

func (b *bolt) attempt(x *transaction) error {
	ctx, cancel := context.WithTimeout(b.ctx, b.timeout)
	defer cancel()
	start := time.Now()
	err := x.write(ctx, opening(b.table, b.timeout, b.takeTurns))
	if count := x.to - x.from; isTimeout(err) {
		b.rows = max(count/4, 1)
	} else if err == nil && count == b.rows && time.Since(start) < b.timeout/4 {
		b.rows = min(2*b.rows, shipmentRows)
	}
	return err
}

func (b *bolt) connect() (err error) {
	if b.session == nil {
		ctx, cancel := context.WithTimeout(b.ctx, b.timeout)
		defer cancel()
		b.session, err = connect(ctx, b.config, b.endpoint)
	}
	return err
}

func (b *bolt) disconnect() {
	if b.session != nil {
		b.session.close()
		b.session = nil
	}
}

func (b *bolt) Close() error {
	b.disconnect()
	return nil
}
