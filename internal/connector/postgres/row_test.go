//go:build toolchains

package postgres_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/shamal-stream/shamal/internal/component"
)

func TestValuesReachTheirColumns(t *testing.T) {
	type list = []any
	type object = map[string]any
	const rejected = "rejected: "
	moment := time.Date(2026, 1, 31, 12, 0, 0, 123456000, time.UTC)
	types := newTable(t, "")
	types.sql("CREATE DOMAIN doc AS jsonb; CREATE DOMAIN blob AS bytea; CREATE DOMAIN blobs AS blob[]; CREATE TYPE mood AS ENUM ('ok')")
	defer types.sql("DROP TYPE doc, blob, blobs, mood CASCADE")
	for columnType, cases := range map[string][]struct {
		value any
		want  string
	}{
		"bigint": {
			{math.MaxInt64, "9223372036854775807"}, {math.MinInt64, "-9223372036854775808"}, {3.0, "3"}, {float64(1 << 62), "4611686018427387904"},
			{"42", "42"}, {nil, "NULL"}, {2.5, rejected + "invalid input"}, {uint64(1 << 63), rejected + "out of range"}, {true, rejected + "invalid input"},
		},
		"numeric": {
			{uint64(math.MaxUint64), "18446744073709551615"}, {0.1, "0.1"}, {1e-7, "0.0000001"}, {1e22, "10000000000000000000000"},
			{"12345678901234567890.123456789012", "12345678901234567890.123456789012"}, {math.NaN(), "NaN"},
		},
		"numeric(4,2)": {{12.95, "12.95"}, {123, rejected + "overflow"}},
		"float8":       {{math.Pi, "3.141592653589793"}, {float32(1.5), "1.5"}, {math.Inf(-1), "-Infinity"}, {math.Inf(1), "Infinity"}, {5e-324, "5e-324"}},
		"boolean":      {{true, "t"}, {"false", "f"}, {1, "t"}},
		"text DEFAULT 'unused'": {
			{"", ""}, {"NULL\\ é🙂\n", "NULL\\ é🙂\n"}, {7, "7"}, {false, "false"}, {[]byte("raw"), "raw"}, {object{"a": list{1}}, `{"a":[1]}`}, {nil, "NULL"},
			{"a\x00", rejected + "has a NUL"}, {"\xff", rejected + "not UTF-8"}, {[]byte{0xff}, rejected + "not UTF-8"},
		},
		"bytea": {{[]byte{0, 0xff, '\\'}, `\x00ff5c`}, {[]byte{}, `\x`}, {"\\x00\x00", `\x5c78303000`}, {1, rejected + "neither bytes nor text"}},
		"timestamptz": {
			{"2026-01-31T14:00:00.5+02:00", "2026-01-31 12:00:00.5+00"}, {"2019-03-23 20:21:09", "2019-03-23 20:21:09+00"},
			{moment, "2026-01-31 12:00:00.123456+00"}, {20260131, rejected + "unit is not known"}, {"2026-02-30T00:00:00Z", rejected + "out of range"},
		},
		"timestamp": {{"2026-01-31T14:00:00+02:00", "2026-01-31 12:00:00"}, {"2019-03-23 20:21:09", "2019-03-23 20:21:09"}, {moment, "2026-01-31 12:00:00.123456"}},
		"date":      {{"2026-01-31T00:00:00Z", "2026-01-31"}, {moment, "2026-01-31"}},
		"jsonb": {
			{object{"a": list{uint64(math.MaxUint64), nil, "é"}}, `{"a": [18446744073709551615, null, "é"]}`}, {"{}", `"{}"`}, {1.5, "1.5"}, {nil, "NULL"},
			{object{"a": list{"\xff"}}, rejected + "not UTF-8"}, {object{"\x00": 1}, rejected + "has a NUL"},
		},
		"json":    {{list{1, "a"}, `[1,"a"]`}},
		"int[]":   {{list{}, "{}"}, {list{1, nil, 3.0}, "{1,NULL,3}"}, {list{list{1}, list{2}}, "{{1},{2}}"}, {"{4}", "{4}"}, {list{list{1}, 2}, rejected + "malformed array"}},
		"text[]":  {{list{"", "NULL", `a","b\`, "{}"}, `{"","NULL","a\",\"b\\","{}"}`}, {list{"\x00"}, rejected + "has a NUL"}},
		"jsonb[]": {{list{list{1}, "a"}, `{[1],"\"a\""}`}},
		"doc":     {{"a", `"a"`}},
		"blobs":   {{list{[]byte{1}}, `{"\\x01"}`}},
		"mood":    {{"ok", "ok"}, {"cross", rejected + "invalid input value for enum"}},
		"uuid":    {{"A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"}},
	} {
		t.Run(columnType, func(t *testing.T) {
			tb := newTable(t, "id int, absent int, v "+columnType)
			s := tb.open("columns: {id: id, absent: absent, v: v}")
			var rows []string
			for id, c := range cases {
				data, err := msgpack.Marshal(object{"id": id, "v": c.value})
				must(t, err)
				out := s.execute(&component.Input{First: 1, Data: data, Ends: []uint32{uint32(len(data))}})
				if reason, bad := strings.CutPrefix(c.want, rejected); bad {
					wantFails(t, out, component.Reject, reason, 1)
				} else {
					wantFails(t, out, component.Reject, "")
					rows = append(rows, fmt.Sprintf("%d|NULL|%s", id, c.want))
				}
			}
			tb.want("SELECT * FROM @ ORDER BY id", rows...)
		})
	}
}

func TestLargeTuplesGoInSeveralTransactions(t *testing.T) {
	tb := newTable(t, "v text, xact xid8 DEFAULT pg_current_xact_id()")
	large := `{"v":"` + strings.Repeat("x", 3<<20) + `"}`
	tb.open("columns: {v: v}").writeAll(large, large, large, `{"v":""}`)
	tb.want("SELECT count(v), sum(length(v)), count(DISTINCT xact) FROM @", "4|9437184|2")
}

func TestAFieldThatNoTupleHasHadIsReportedOnce(t *testing.T) {
	tb := newTable(t, "id int, total int, note text, blank text")
	s := tb.open("columns: {id: id, total: totl, note: note, blank: blank}")
	s.writeAll(`{"id":1,"total":5,"blank":null}`, `{"id":2,"total":6,"note":"optional"}`)
	s.writeAll(`{"id":3,"total":7}`)
	tb.want("SELECT count(*), count(total), count(note) FROM @", "3|0|1")
	const want = `column "total" gets NULL, since no tuple so far has had the field "totl"; did you mean "total"?`
	if logs := s.logs.All(); len(logs) != 1 || logs[0].Message != want {
		t.Errorf("the log has %v, want %q", logs, want)
	}
}
