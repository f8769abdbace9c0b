package postgres

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/shamal-stream/shamal/internal/component"
)

// lockSpace is the first half of the key of Shamal's advisory locks: "shml".
const lockSpace = 0x73686d6c

// transaction writes a run of tuples in three round trips: begin, the rows, and
// commit. The commit is apart so that none follows once the bolt has given up.
// It leaves nothing in the session, so a pooler may give the next one another.
type transaction struct {
	session *session
	table   *table
	maker   *rowMaker
	in      *component.Input
	run
	// refusals are by the tuple's index.
	refusals map[int]*refusal
	// committing says that the rows may have been written, whatever the error.
	committing bool
}

// run is the tuples from one index up to another.
type run struct {
	from, to int
	// wary gives each row a savepoint, so that the others outlast its refusal.
	wary bool
}

// stumble is the refusal of a row that had no savepoint, which undid the whole run.
type stumble struct {
	// at is the tuple's index, or atCommit for a deferred constraint.
	at int
	*refusal
}

const atCommit = -1

func (s *stumble) Error() string { return s.reason }

// opening starts a transaction. Its limits end one whose client has gone, and its
// lock is shared until a task has to take turns with the others that write the table.
func opening(t *table, timeout time.Duration, takeTurns bool) []string {
	lock := "pg_advisory_xact_lock_shared"
	if takeTurns {
		lock = "pg_advisory_xact_lock"
	}
	return []string{
		"BEGIN",
		fmt.Sprintf("SET LOCAL lock_timeout = %d", (timeout * 3 / 4).Milliseconds()),
		fmt.Sprintf("SET LOCAL idle_in_transaction_session_timeout = %d", (2 * timeout).Milliseconds()),
		fmt.Sprintf("SELECT pg_catalog.%s(%d, %d)", lock, lockSpace, crc32.ChecksumIEEE([]byte(t.name()))>>1),
	}
}

// write commits, or returns an error with the session idle or closed.
func (x *transaction) write(ctx context.Context, opening []string) error {
	err := x.begin(ctx, opening)
	if err == nil {
		err = x.insert(ctx)
	}
	if err == nil {
		return x.commit(ctx)
	}
	if !x.session.IsClosed() && x.session.Exec(ctx, "ROLLBACK").Close() != nil {
		x.session.close()
	}
	return err
}

// begin reads the columns' types each time, and they cannot change until the end.
func (x *transaction) begin(ctx context.Context, opening []string) error {
	p := x.session.StartPipeline(ctx)
	send(p, opening...)
	p.SendPrepare("", x.table.insert, nil)
	if err := p.Sync(); err != nil {
		return err
	}
	reply := receive(p)
	if err := errors.Join(reply.err, p.Close()); err != nil {
		return err
	}
	if len(reply.parameters) != len(x.table.columns) {
		return errStrangeAnswer
	}
	return x.session.learnForms(ctx, reply.parameters)
}

func (x *transaction) insert(ctx context.Context) error {
	p := x.session.StartPipeline(ctx)
	sent := x.sendRows(p)
	if err := p.Sync(); err != nil {
		return err
	}
	err := x.receiveRows(p, sent)
	if closing := p.Close(); err == nil {
		return closing
	}
	return err
}

// sendRows returns the indexes of the tuples that made a row.
func (x *transaction) sendRows(p *pgconn.Pipeline) (sent []int) {
	if x.wary {
		send(p, "SAVEPOINT good")
	}
	for i := x.from; i < x.to; i++ {
		values, err := x.maker.row(x.in.Tuple(i), x.session.forms)
		if err != nil {
			x.refusals[i] = &refusal{component.Reject, err.Error()}
			continue
		}
		if x.wary || sent == nil {
			p.SendQueryParams(x.table.insert, values, x.session.oids, nil, nil)
		} else {
			p.SendQueryPrepared("", values, nil, nil)
		}
		if sent = append(sent, i); x.wary {
			// After an error the server skips to the sync. So the savepoint moves only past a
			// good row, and the rollback undoes only a bad one, with no need to wait and see.
			send(p, "RELEASE good", "SAVEPOINT good")
			p.SendPipelineSync()
			send(p, "ROLLBACK TO good")
		}
	}
	return sent
}

func (x *transaction) receiveRows(p *pgconn.Pipeline, sent []int) error {
	if !x.wary {
		reply := receive(p)
		if refused := x.table.blame(reply.err); refused != nil && reply.done < len(sent) {
			return &stumble{sent[reply.done], refused}
		}
		return reply.err
	}
	for _, i := range sent {
		if err := receive(p).err; err != nil {
			if x.refusals[i] = x.table.blame(err); x.refusals[i] == nil {
				return err
			}
		}
	}
	return receive(p).err
}

func (x *transaction) commit(ctx context.Context) error {
	x.committing = true
	results, err := x.session.Exec(ctx, "COMMIT").ReadAll()
	if refused := x.table.blame(err); refused != nil {
		return &stumble{atCommit, refused}
	}
	if err == nil && (len(results) != 1 || results[0].CommandTag.String() != "COMMIT") {
		return errStrangeAnswer
	}
	return err
}

func send(p *pgconn.Pipeline, statements ...string) {
	for _, statement := range statements {
		p.SendQueryParams(statement, nil, nil, nil, nil)
	}
}

// reply is the server's answer to the requests up to a sync.
type reply struct {
	// done counts the statements that succeeded.
	done       int
	parameters []uint32
	err        error
}

func receive(p *pgconn.Pipeline) (r reply) {
	for {
		result, err := p.GetResults()
		switch result := result.(type) {
		case *pgconn.ResultReader:
			if _, err = result.Close(); err == nil {
				r.done++
			}
		case *pgconn.StatementDescription:
			r.parameters = result.ParamOIDs
		case *pgconn.PipelineSync:
			return r
		default:
			if err == nil {
				err = errStrangeAnswer
			}
		}
		if err == nil {
			continue
		}
		// A sync follows an error only if the session has survived it.
		r.err = err
		if e, ok := errors.AsType[*pgconn.PgError](err); !ok || e.SeverityUnlocalized != "ERROR" {
			return r
		}
	}
}
