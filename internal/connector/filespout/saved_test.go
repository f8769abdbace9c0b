package filespout_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/connectortest"
)

// readFile gives a file's tuples, then its dead letters, then what stopped it. It also resumes after each tuple.
func readFile(t *testing.T, config, text string) string {
	t.Helper()
	dir := t.TempDir()
	check(os.WriteFile(filepath.Join(dir, "in"), []byte(text), 0o600))
	d := must(connectortest.Define(dir, nil, connectortest.SpoutFile("file", "{path: in, "+config+"}")))
	read := func(cursor []byte) (*connectortest.SpoutOutput, error) {
		task, out := connectortest.Task(), new(connectortest.SpoutOutput)
		task.Cursor = cursor
		spout := must(d.OpenSpout(t.Context(), task))
		defer spout.Close()
		_, err := spout.Next(1000, out)
		return out, err
	}
	out, err := read(nil)
	var records []string
	for i, m := range out.Messages {
		records = append(records, connectortest.JSON(m.Tuple))
		rest, _ := read(m.Cursor)
		equal(t, rest.Messages, out.Messages[i+1:])
	}
	for _, bad := range out.Bad {
		records = append(records, bad.Origin+": "+bad.Reason)
	}
	if err != nil {
		records = append(records, fmt.Sprint("fatal ", component.IsFatal(err), " ", err))
	}
	return strings.Join(records, " ")
}

func wantParts(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("got %s\nwant %s", got, part)
		}
	}
}

const cleanRows = `{"a":"é","b":1.5} {"a":"y","b":2.0}`

func TestCSVNeedsNoSettingWhereTheFileIsClear(t *testing.T) {
	for _, text := range []string{
		"a,b\né,1.5\ny,2\n", "\uFEFFa;b\r\né;1.5\r\n;\r\ny;2\r\n\r\n", "\t\na\tb\né\t1.5\ny\t2", ";;\n\"a\";\"b\"\n\"é\";1.5\ny;2\n", "a|b\né|1.5\ny|2\n",
		"sep=;\r\na;b\r\né;1.5\r\ny;2\r\n", "\uFEFF\"sep=:\"\na:b\né:1.5\ny:2\n", "a; b\né; 1.5\ny; 2\n",
	} {
		equal(t, readFile(t, "format: csv, types: {b: float}", text), cleanRows)
	}
}

func TestAmbiguousCSVNamesTheSettingThatFixesIt(t *testing.T) {
	for _, c := range []struct{ text, cause, setting string }{
		{"Sales\na,b\né,1.5\ny,2\n", `in:1: "Sales" looks like a title above the header on line 2`, "skip_rows: 1"},
		{"Sales\nMade \"today\n\na;b\né;1.5\ny;2\n", "looks like a title", "skip_rows: 3"},
		{"sep=;\nSales;\n;\na;b\né;1.5\ny;2\n", "looks like a title", "skip_rows: 3"},
		{"a;b\né;1,5\ny;2\n", `in:2: column "b" has the type float, but holds "1,5"`, `decimal: ","`},
		{"a,b\n\xe9,1.5\ny,2\n", "in:2: the line is not UTF-8", "encoding: windows-1252"},
		{strings.Join(strings.Split("a,b\n?,1.5\ny,2\n", ""), "\x00") + "\x00", "as UTF-16 does", "encoding: utf-16le"},
	} {
		const config = "format: csv, types: {b: float}, "
		text := strings.Replace(c.text, "?", "\xe9", 1)
		wantParts(t, readFile(t, config, text), c.cause, c.setting)
		equal(t, readFile(t, config+c.setting, text), cleanRows)
	}
	equal(t, readFile(t, "format: csv, delimiter: ';'", "a;b,c,d\n1;2\n"), `{"a":"1","b,c,d":"2"}`)
	equal(t, readFile(t, "format: csv, skip_rows: 0", "a\nx;y\nz;w\n"), `{"a":"x;y"} {"a":"z;w"}`)
}

func TestRaggedRowsAreNotTakenForATable(t *testing.T) {
	wantParts(t, readFile(t, "format: csv", "a,b\nx,y,z\nx,y,z\n1,2\n3\n"), `{"a":"1","b":"2"} in:2: the row's count`, "in:3: the row's count", "in:5: the row's count")
}

func TestNumbersAndTimes(t *testing.T) {
	const ambiguous = "set date_order: day-first or month-first"
	for _, c := range [][4]string{
		{"float", `decimal: ","`, "-1.234,5", ":-1234.5}"}, {"float", `decimal: ","`, "1.5", `set decimal: "."`}, {"int", `decimal: ","`, "1.234", ":1234}"},
		{"float", "", "1,234", "if that is a decimal comma, or"}, {"float", `decimal: "."`, "1,234", ":1234.0}"}, {"float", "", "1,234.5", ":1234.5}"},
		{"float", "", "−1\u00a0234.5", ":-1234.5}"}, {"float", `decimal: "."`, "1,23", "decimal comma"}, {"float", "", "1.234", ":1.234}"},
		{"time", "", "2019-03-23 20:21:09", `:"2019-03-23T20:21:09Z"}`}, {"time", "", "2019-03-23T20:21:09.5+01:00", "T19:21:09.5Z"},
		{"time", "", "2019/3/23 20:21 -0530", "2019-03-24T01:51:00Z"}, {"time", "", "Mar 23, 2019 8:21 pm", "2019-03-23T20:21:00Z"},
		{"time", "", "23.03.2019", "2019-03-23T00:00:00Z"}, {"time", "", "01/02/2024", ambiguous}, {"time", "", "23/03/19", ambiguous},
		{"time", "date_order: day-first", "01/02/2024 7:05", "2024-02-01T07:05:00Z"}, {"time", "date_order: month-first", "1/2/24 12:05:01 AM", "2024-01-02T00:05:01Z"},
		{"time", "date_order: month-first", "23/03/2019", "no date when date_order is month-first"},
		{"int", "", "4.0", ":4}"}, {"int", "", "4.000", "sets thousands apart"}, {"time", "", "44928", "format the column as dates"},
		{"time", "", "2019-02-30", "write a real date"}, {"time", "", "2019-03-23 20:21:09 EST", "write a real date"}, {"time", "", " ", ":null}"},
	} {
		wantParts(t, readFile(t, fmt.Sprintf("format: csv, types: {v: %s}, %s", c[0], c[1]), "k;v\n1;"+c[2]+"\n"), c[3])
	}
}

func TestDamagedGzipSaysSo(t *testing.T) {
	whole := gzipped("a\nb\n")
	for size := 2; size < len(whole); size++ {
		wantParts(t, readFile(t, "", whole[:size]), "fatal true in:", "cut off")
	}
	flipped := []byte(whole)
	flipped[len(flipped)-6] ^= 1
	wantParts(t, readFile(t, "", string(flipped)), "fatal true in:3: the gzip data is corrupt")
	wantParts(t, readFile(t, "", whole+"this is not another member"), `{"line":"b"} fatal true in:3: the gzip data is corrupt`)
}
