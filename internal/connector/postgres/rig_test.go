//go:build toolchains

package postgres_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/connectortest"
	"github.com/shamal-stream/shamal/internal/connector/postgres/postgrestest"
	"github.com/shamal-stream/shamal/internal/grant"
)

var (
	shared = sync.OnceValues(postgrestest.Launch)
	tables atomic.Int32
)

// table is one test's own.
type table struct {
	*postgrestest.Server
	t    testing.TB
	name string
}

func newTable(t testing.TB, columns string) *table {
	t.Helper()
	server, err := shared()
	must(t, err)
	return newTableAt(t, server, columns)
}

func newTableAt(t testing.TB, server *postgrestest.Server, columns string) *table {
	t.Helper()
	tb := &table{server, t, fmt.Sprint("t", tables.Add(1))}
	tb.sql("CREATE TABLE @ (" + columns + ")")
	return tb
}

// sql puts the table's name for each @.
func (tb *table) sql(statements string) []string {
	tb.t.Helper()
	return tb.SQL(tb.t, strings.ReplaceAll(statements, "@", tb.name))
}

func (tb *table) want(query string, rows ...string) {
	tb.t.Helper()
	if got := tb.sql(query); !slices.Equal(got, rows) {
		tb.t.Errorf("%s gave %q, want %q", query, got, rows)
	}
}

func (tb *table) await(query string, rows ...string) {
	tb.t.Helper()
	connectortest.Await(tb.t, fmt.Sprintf("%s to give %q", query, rows), func() bool { return slices.Equal(tb.sql(query), rows) })
}

// hold runs statements in a transaction that lasts until release.
func (tb *table) hold(statements string) (release func()) {
	conn, err := tb.Connect(tb.t.Context())
	must(tb.t, err)
	must(tb.t, conn.Exec(tb.t.Context(), "BEGIN; "+strings.ReplaceAll(statements, "@", tb.name)).Close())
	release = func() { _ = conn.Close(context.Background()) }
	tb.t.Cleanup(release)
	return release
}

// trigger runs a body before each row.
func (tb *table) trigger(body string) {
	tb.sql("CREATE FUNCTION @_f() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN " + body + "; RETURN NEW; END$$;" +
		"CREATE TRIGGER f BEFORE INSERT ON @ FOR EACH ROW EXECUTE FUNCTION @_f()")
}

// sink is an open bolt.
type sink struct {
	component.Bolt
	t      testing.TB
	cancel context.CancelFunc
	logs   *observer.ObservedLogs
}

func (tb *table) open(config string) *sink { return tb.openAt(nil, tb.URL, "timeout: 1m, "+config) }

func (tb *table) openAt(grants *grant.Grants, url, config string) *sink {
	tb.t.Helper()
	return open(tb.t, grants, fmt.Sprintf("url: %q, table: %s, %s", url, tb.name, config))
}

func open(t testing.TB, grants *grant.Grants, config string) *sink {
	t.Helper()
	d, err := connectortest.Define(t.TempDir(), grants, connectortest.BoltFile("postgres", "{"+config+"}"))
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	core, logs := observer.New(zap.InfoLevel)
	task := connectortest.Task()
	task.Log = zap.New(core)
	b, err := d.OpenBolt(ctx, task)
	t.Cleanup(cancel)
	must(t, err)
	t.Cleanup(func() { must(t, b.Close()) })
	return &sink{b, t, cancel, logs}
}

// execute checks that each tuple is settled once.
func (s *sink) execute(in *component.Input) *connectortest.Output {
	s.t.Helper()
	out := &connectortest.Output{}
	if err := s.Execute(in, out); err != nil {
		s.t.Error(err)
	}
	ids := slices.Clone(out.Acked)
	for _, fail := range out.Fails {
		ids = append(ids, fail.ID)
	}
	if slices.Sort(ids); len(ids) != in.Len() || len(slices.Compact(ids)) != in.Len() {
		s.t.Errorf("%d tuples got %d acks and %d fails", in.Len(), len(out.Acked), len(out.Fails))
	}
	return out
}

func (s *sink) write(objects ...string) *connectortest.Output {
	s.t.Helper()
	return s.execute(connectortest.Batch(s.t, objects...))
}

func (s *sink) writeAll(objects ...string) {
	s.t.Helper()
	if fails := s.write(objects...).Fails; fails != nil {
		s.t.Errorf("%d tuples failed, and the first is %+v", len(fails), fails[0])
	}
}

// replay writes each tuple until it is acked, as the engine would.
func (s *sink) replay(objects ...string) {
	s.t.Helper()
	connectortest.Await(s.t, "the acks", func() bool {
		var again []string
		for _, fail := range s.write(objects...).Fails {
			if fail.Cause != component.Unavailable {
				s.t.Errorf("got %+v, want only outages", fail)
			}
			again = append(again, objects[fail.ID-1])
		}
		objects = again
		return again == nil
	})
}

// wantOutage returns the reason.
func (s *sink) wantOutage(reason string) string {
	s.t.Helper()
	out := s.write(numbers(2)...)
	wantFails(s.t, out, component.Unavailable, reason, 1, 2)
	return out.Fails[0].Reason
}

func wantFails(t testing.TB, out *connectortest.Output, cause component.Cause, reason string, ids ...component.ID) {
	t.Helper()
	if len(out.Fails) != len(ids) {
		t.Fatalf("%d tuples failed, want %d with %q: %.999v", len(out.Fails), len(ids), reason, fmt.Sprint(out.Fails))
	}
	for i, fail := range out.Fails {
		if fail.ID != ids[i] || fail.Cause != cause || !strings.Contains(fail.Reason, reason) {
			t.Fatalf("got %+v, want tuple %d to be %v with %q", fail, ids[i], cause, reason)
		}
	}
}

// numbers are tuples whose n is their id.
func numbers(count int) (objects []string) {
	for n := range count {
		objects = append(objects, fmt.Sprintf(`{"n":%d}`, n+1))
	}
	return objects
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
