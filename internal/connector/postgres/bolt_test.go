//go:build toolchains

package postgres_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/connectortest"
)

const transactions = "SELECT count(DISTINCT xact) FROM @"

func TestBatchIsWrittenInOrderInFewTransactions(t *testing.T) {
	tb := newTable(t, "id serial, n int, xact xid8 DEFAULT pg_current_xact_id()")
	tb.open("columns: {n: n}").writeAll(numbers(3000)...)
	tb.want("SELECT count(*), bool_and(id = n) FROM @", "3000|t")
	tb.want(transactions, "3")
}

func TestConflicts(t *testing.T) {
	const all = "columns: {page: p, minute: m, views: v, note: note}, "
	for config, want := range map[string][]string{
		all + "key: [page, minute]":                          {"a|1|NULL|last", "a|2|1|other"},
		all + "key: [minute, page], greatest: views":         {"a|1|9|last", "a|2|1|other"},
		all + "key: [page, minute], on_conflict: ignore":     {"a|1|5|first", "a|2|1|other"},
		all + "on_conflict: ignore":                          {"a|1|5|first", "a|2|1|other"},
		"columns: {page: p, minute: m}, key: [page, minute]": {"a|1|NULL|NULL", "a|2|NULL|NULL"},
	} {
		tb := newTable(t, "page text, minute int, views int, note text, PRIMARY KEY (page, minute)")
		s := tb.open(config)
		s.writeAll(`{"p":"a","m":1,"v":5,"note":"first"}`, `{"p":"a","m":2,"v":1,"note":"other"}`, `{"p":"a","m":1,"v":9}`)
		s.writeAll(`{"p":"a","m":1,"v":7,"note":"old"}`, `{"p":"a","m":"01","note":"last"}`)
		tb.want("SELECT * FROM @ ORDER BY minute", want...)
	}
}

func TestNamesAndValuesStayText(t *testing.T) {
	tb := newTable(t, "")
	tb.sql(`CREATE SCHEMA "My @"; CREATE TABLE "My @"."a""; --" ("select" text PRIMARY KEY, "Größe"" $1" text)`)
	s := open(t, nil, fmt.Sprintf(`url: %q, table: 'My %s.a"; --', columns: {select: user.id, 'Größe" $1': a.b}, key: select, greatest: 'Größe" $1'`, tb.URL, tb.name))
	s.writeAll(`{"user":{"id":"'); --"},"a.b":"$2\\"}`)
	tb.want(`TABLE "My @"."a""; --"`, `'); --|$2\`)
}

func TestRefusedRowIsRejectedAlone(t *testing.T) {
	tb := newTable(t, "n int NOT NULL UNIQUE CHECK (n > 0), short varchar(2), long text UNIQUE, words tsvector, parent int REFERENCES @ (n), "+
		"later int REFERENCES @ (n) DEFERRABLE INITIALLY DEFERRED")
	tb.trigger("IF NEW.n = 13 THEN RAISE 'unlucky'; ELSIF NEW.n = 14 THEN RAISE 'mine' USING ERRCODE = 'U0001'; END IF")
	s := tb.open("columns: {n: n, short: short, long: long, words: words, parent: parent, later: later}")
	var noise strings.Builder
	for random := rand.New(rand.NewPCG(1, 2)); noise.Len() < 9000; {
		fmt.Fprintf(&noise, "%x", random.Uint64())
	}
	for bad, reason := range map[string]string{
		`{"n":1}`:    "Key (n)=(1) already exists (SQLSTATE 23505)",
		`{"n":-1}`:   "violates check constraint",
		`{"n":null}`: "violates not-null constraint",
		`{"n":"x"}`:  `column "n": PostgreSQL refused the row: invalid input syntax for type integer: "x"`,
		`{"n":"` + strings.Repeat("x", 1<<20) + `"}`: "xxx (SQLSTATE 22P02)",
		`{"n":3,"short":"abc"}`:                      "value too long",
		`{"n":3,"long":"` + noise.String() + `"}`:    "index row",
		`{"n":3,"words":"'"}`:                        "syntax error in tsvector",
		`{"n":3,"parent":9}`:                         "violates foreign key",
		`{"n":3,"later":9}`:                          "violates foreign key",
		`{"n":13}`:                                   "unlucky",
		`{"n":14}`:                                   "mine",
		`{"m":3}`:                                    "none of the fields",
	} {
		tb.sql("DELETE FROM @")
		out := s.write(`{"n":1}`, bad, `{"n":2}`)
		wantFails(t, out, component.Reject, reason, 2)
		if size := len(out.Fails[0].Reason); size > 1200 {
			t.Errorf("the reason has %d bytes", size)
		}
		wantFails(t, s.write(bad), component.Reject, reason, 1)
		tb.want("SELECT n FROM @ ORDER BY n", "1", "2")
	}
}

func TestTupleWithoutItsKeyIsRejected(t *testing.T) {
	s := newTable(t, "k int UNIQUE, n int").open("columns: {k: k, n: n}, key: k")
	wantFails(t, s.write(`{"n":1}`, `{"k":1}`), component.Reject, `no field "k" for the key`, 1)
}

func TestManyBadRowsCostLittleAndGoodOnesAreWrittenOnce(t *testing.T) {
	const count = 1500
	random := rand.New(rand.NewPCG(6, 6))
	for _, share := range []float64{0.001, 0.01, 0.5, 1} {
		tb := newTable(t, "id serial, n int, v int CHECK (v = 0), xact xid8 DEFAULT pg_current_xact_id()")
		var objects, good []string
		var bad []component.ID
		for n := 1; n <= count; n++ {
			value := "0"
			if random.Float64() < share || n == count/2 {
				value, bad = []string{"1", `"x"`, `"\u0000"`}[random.IntN(3)], append(bad, component.ID(n))
			} else {
				good = append(good, strconv.Itoa(n))
			}
			objects = append(objects, fmt.Sprintf(`{"n":%d,"v":%s}`, n, value))
		}
		wantFails(t, tb.open("columns: {n: n, v: v}").write(objects...), component.Reject, "", bad...)
		tb.want("SELECT n FROM @ ORDER BY id", good...)
		tb.want(fmt.Sprintf("SELECT (%s) <= %d, (SELECT last_value FROM @_id_seq) <= %d", transactions, min(count/40, 3*len(bad)+2), 2*count), "t|t")
	}
}

func TestTasksThatDeadlockTakeTurns(t *testing.T) {
	t.Parallel()
	tb := newTable(t, "k int PRIMARY KEY, n int")
	// Each task writes its first key and then waits at 0, so both hold what the other needs.
	tb.trigger("IF NEW.k < 0 THEN PERFORM pg_advisory_xact_lock_shared(TG_RELID::bigint); END IF")
	release := tb.hold("SELECT pg_advisory_xact_lock('@'::regclass::bigint)")
	var tasks sync.WaitGroup
	for task := 1; task <= 2; task++ {
		s := tb.open("columns: {k: k, n: n}, key: k, greatest: n")
		tasks.Go(func() {
			row := func(key int) string { return fmt.Sprintf(`{"k":%d,"n":%d}`, key, task) }
			s.writeAll(row(task), row(-task), row(3-task))
		})
	}
	tb.await("SELECT count(*) FROM pg_locks WHERE objid = '@'::regclass AND NOT granted", "2")
	release()
	tasks.Wait()
	tb.want("SELECT * FROM @ ORDER BY k", "-2|2", "-1|1", "1|2", "2|2")
}

func TestTasksUpsertTheSameKeysInAnyOrder(t *testing.T) {
	t.Parallel()
	tb := newTable(t, "k int PRIMARY KEY, n int")
	var tasks sync.WaitGroup
	for task := range uint64(3) {
		s := tb.open("columns: {k: k, n: n}, key: k, greatest: n")
		tasks.Go(func() {
			random := rand.New(rand.NewPCG(task, 0))
			for round := range 10 {
				var objects []string
				for _, key := range random.Perm(100) {
					objects = append(objects, fmt.Sprintf(`{"k":%d,"n":%d}`, key, round))
				}
				s.replay(objects...)
			}
		})
	}
	tasks.Wait()
	tb.want("SELECT count(*), min(n) FROM @", "100|9")
}

func TestChangedColumnTypeIsNoticed(t *testing.T) {
	tb := newTable(t, "v text")
	s := tb.open("columns: {v: v}")
	s.writeAll(`{"v":[1,2]}`)
	tb.sql("ALTER TABLE @ ALTER v TYPE int[] USING '{}'")
	s.writeAll(`{"v":[1,2]}`)
	tb.want("SELECT v FROM @ ORDER BY v", "{}", "{1,2}")
}

func BenchmarkUpsert(b *testing.B) {
	s := newTable(b, "n int PRIMARY KEY, m int").open("columns: {n: n, m: n}, key: n")
	in := connectortest.Batch(b, numbers(4096)...)
	for b.Loop() {
		if fails := s.execute(in).Fails; fails != nil {
			b.Fatal(fails[0])
		}
	}
	b.ReportMetric(float64(b.N*in.Len())/b.Elapsed().Seconds(), "rows/s")
}
