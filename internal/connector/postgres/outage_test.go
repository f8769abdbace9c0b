//go:build toolchains

package postgres_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/connectortest"
	"github.com/shamal-stream/shamal/internal/connector/postgres/postgrestest"
	"github.com/shamal-stream/shamal/internal/grant"
)

const waiting = "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type IN ('Lock', 'Timeout') AND query LIKE 'INSERT INTO \"@\"%'"

func TestOutagesLoseNothing(t *testing.T) {
	t.Parallel()
	tb := newTableAt(t, postgrestest.New(t), "n int")
	s := tb.open("columns: {n: n}")
	s.writeAll(`{"n":10}`)

	tb.Stop()
	s.wantOutage("connection refused")
	late := tb.open("columns: {n: n}")
	late.wantOutage("connection refused")
	tb.Start(t)
	s.replay(`{"n":11}`)
	late.replay(`{"n":12}`)

	// A restart between batches costs no replay.
	tb.sql("ALTER SYSTEM SET ssl = off")
	tb.Crash()
	tb.Start(t)
	s.writeAll(`{"n":13}`)
	tb.openAt(nil, tb.URL+"?sslmode=require", "columns: {n: n}, timeout: 1m").wantOutage("refused TLS")

	// A crash in the middle of a batch leaves none of it.
	tb.trigger("IF NEW.n = 2 THEN PERFORM pg_sleep(600); END IF")
	batch, done := connectortest.Batch(t, numbers(2)...), make(chan *connectortest.Output)
	go func() { done <- s.execute(batch) }()
	tb.await(waiting, "1")
	tb.Crash()
	wantFails(t, <-done, component.Unavailable, "cannot write to PostgreSQL", 1, 2)
	tb.Start(t)
	s.replay(`{"n":14}`)
	tb.want("SELECT n FROM @ ORDER BY n", "10", "11", "12", "13", "14")
}

func TestWhatIsNoRowsFaultWaitsForItsRemedy(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ fault, reason, remedy string }{
		{"ALTER TABLE @ RENAME TO @_gone", "(SQLSTATE 42P01); create it", "ALTER TABLE @_gone RENAME TO @"},
		{"ALTER TABLE @ RENAME n TO m", "(SQLSTATE 42703); add it", "ALTER TABLE @ RENAME m TO n"},
		{"ALTER TABLE @ DROP CONSTRAINT @_pkey", "a primary key or a unique index", "CREATE UNIQUE INDEX ON @ (n)"},
		{"REVOKE INSERT ON @ FROM @", "permission denied for table", "GRANT INSERT ON @ TO @"},
		{"ALTER TABLE @ ENABLE ROW LEVEL SECURITY", "row-level security", "CREATE POLICY p ON @ USING (true)"},
		{"ALTER TABLE @ ADD extra int NOT NULL", "add that column to columns", "ALTER TABLE @ ALTER extra SET DEFAULT 0"},
		{"ALTER ROLE @ SET default_transaction_read_only = on", "point url at the primary", "ALTER ROLE @ RESET ALL"},
		{"ALTER ROLE @ CONNECTION LIMIT 0", "too many connections", "ALTER ROLE @ CONNECTION LIMIT -1"},
		{"ALTER TABLE @ ADD id smallint GENERATED ALWAYS AS IDENTITY (START 32767)", "2200H", "ALTER TABLE @ ALTER id TYPE int"},
	} {
		tb := newTable(t, "n int PRIMARY KEY")
		tb.sql("CREATE ROLE @ LOGIN PASSWORD 'p'; GRANT INSERT, SELECT, UPDATE ON @ TO @;" + c.fault)
		s := tb.openAt(nil, "postgres://"+tb.name+":p@"+tb.Address+"/postgres", "columns: {n: n}, key: n, timeout: 1m")
		s.wantOutage(c.reason)
		tb.sql(c.remedy)
		s.replay(numbers(2)...)
		tb.want("SELECT n FROM @ ORDER BY n", "1", "2")
	}
}

// A trigger raises these, since a test cannot fill the disk.
func TestServersTroublesAreOutagesEvenAmongBadRows(t *testing.T) {
	t.Parallel()
	tb := newTable(t, "n int CHECK (n > 0), code text")
	tb.trigger("IF NEW.code IS NOT NULL THEN RAISE 'trouble' USING ERRCODE = NEW.code; END IF")
	for _, code := range []string{"08006", "25006", "40001", "40P01", "42883", "53100", "53200", "55P03", "57014", "57P01", "58030", "XX001"} {
		out := tb.open("columns: {n: n, code: code}").write(`{"n":1}`, `{"n":0}`, fmt.Sprintf(`{"n":2,"code":%q}`, code), `{"n":3}`)
		wantFails(t, out, component.Unavailable, "SQLSTATE "+code, 1, 2, 3, 4)
	}
	tb.want("TABLE @")
}

func TestRowThatAPolicyRefusesHoldsUpNoOther(t *testing.T) {
	tb := newTable(t, "n int")
	tb.sql("CREATE ROLE @ LOGIN PASSWORD 'p'; GRANT INSERT ON @ TO @; ALTER TABLE @ ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON @ USING (n <> 2)")
	s := tb.openAt(nil, "postgres://"+tb.name+":p@"+tb.Address+"/postgres", "columns: {n: n}, timeout: 1m")
	wantFails(t, s.write(numbers(3)...), component.Unavailable, "row-level security", 2)
	tb.want("SELECT n FROM @ ORDER BY n", "1", "3")
}

func TestLockedTableIsAnOutageAndNothingIsWrittenLater(t *testing.T) {
	t.Parallel()
	tb := newTable(t, "n int")
	release := tb.hold("LOCK @")
	s := tb.openAt(nil, tb.URL, "columns: {n: n}, timeout: 1s")
	s.wantOutage("time")
	tb.await(waiting, "0")
	release()
	s.replay(`{"n":3}`)
	tb.want("SELECT DISTINCT n FROM @", "3")
}

func TestSlowTableGetsSmallerTransactions(t *testing.T) {
	t.Parallel()
	tb := newTable(t, "n int PRIMARY KEY")
	tb.trigger("IF current_setting('my.second', true) = 'yes' THEN PERFORM pg_sleep(600); END IF; PERFORM set_config('my.second', 'yes', true)")
	tb.openAt(nil, tb.URL, "columns: {n: n}, key: n, timeout: 1s").replay(numbers(4)...)
	tb.want("SELECT count(*) FROM @", "4")
}

func TestStoppingCancelsTheStatementThroughTheGate(t *testing.T) {
	t.Parallel()
	tb := newTable(t, "n int")
	tb.trigger("PERFORM pg_sleep(600)")
	s := tb.openAt(&grant.Grants{Hosts: []string{tb.Address}}, tb.URL, "columns: {n: n}, timeout: 1h")
	batch, out, done := connectortest.Batch(t, numbers(1)...), &connectortest.Output{}, make(chan error)
	go func() { done <- s.Execute(batch, out) }()
	tb.await(waiting, "1")
	s.cancel()
	if err := <-done; !errors.Is(err, context.Canceled) || out.Acked != nil {
		t.Errorf("got %v and %+v", err, out)
	}
	tb.await(waiting, "0")
}

// relay passes on a server's answers until it is frozen, and counts the clients' open sockets.
type relay struct {
	frozen atomic.Bool
	open   atomic.Int32
}

func (r *relay) listen(t *testing.T, target string) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	var running sync.WaitGroup
	t.Cleanup(func() { listener.Close(); running.Wait() })
	running.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			r.open.Add(1)
			running.Go(func() {
				defer r.open.Add(-1)
				defer client.Close()
				if server, err := net.Dial("tcp", target); err == nil {
					defer server.Close()
					running.Go(func() { _, _ = io.Copy(unlessFrozen{r, client}, server) })
					_, _ = io.Copy(unlessFrozen{r, server}, client)
				}
			})
		}
	})
	return listener.Addr().String()
}

type unlessFrozen struct {
	*relay
	to io.Writer
}

func (w unlessFrozen) Write(b []byte) (int, error) {
	if w.frozen.Load() {
		return len(b), nil
	}
	return w.to.Write(b)
}

func TestHungServerTimesOutAndLeavesNoSocket(t *testing.T) {
	t.Parallel()
	tb, r := newTable(t, "n int PRIMARY KEY"), &relay{}
	url := fmt.Sprintf("postgres://%s:%s@%s/postgres", postgrestest.User, postgrestest.Password, r.listen(t, tb.Address))
	s := tb.openAt(nil, url, "columns: {n: n}, key: n, timeout: 1s")
	s.replay(`{"n":3}`)
	r.frozen.Store(true)
	s.wantOutage("did not answer in time")
	tb.openAt(nil, url, "columns: {n: n}, timeout: 100ms").wantOutage("did not answer in time")
	connectortest.Await(t, "the sockets to close", func() bool { return r.open.Load() == 0 })
	r.frozen.Store(false)
	s.replay(`{"n":4}`)
	tb.want("SELECT n FROM @ ORDER BY n", "3", "4")
}

// Before the commit nothing can have been written, and after it anything can.
func TestEndedSessionIsRetriedOnlyBeforeTheCommit(t *testing.T) {
	t.Parallel()
	for _, when := range []string{"IMMEDIATE", "DEFERRED"} {
		tb := newTable(t, "n int")
		s := tb.open("columns: {n: n}")
		s.writeAll(`{"n":0}`)
		tb.sql(`CREATE SEQUENCE @_calls; CREATE FUNCTION @_f() RETURNS trigger LANGUAGE plpgsql AS
			$$BEGIN IF nextval('@_calls') = 2 THEN PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(600); END IF; RETURN NEW; END$$;
			CREATE CONSTRAINT TRIGGER f AFTER INSERT ON @ DEFERRABLE INITIALLY ` + when + " FOR EACH ROW EXECUTE FUNCTION @_f()")
		if when == "DEFERRED" {
			s.wantOutage("57P01")
			s.replay(numbers(2)...)
		} else {
			s.writeAll(numbers(2)...)
		}
		tb.want("SELECT n FROM @ ORDER BY n", "0", "1", "2")
	}
}
