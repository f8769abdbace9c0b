package connector

import (
	"compress/gzip"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/grant"
	"github.com/shamal-stream/shamal/internal/topology"
)

func wantFatal(t *testing.T, err error, want string) {
	t.Helper()
	if !component.IsFatal(err) || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want a fatal error with %q", err, want)
	}
}

func wantPrefixes(t *testing.T, got, want []string) {
	t.Helper()
	cut := make([]string, len(got))
	for i := range got {
		if cut[i] = got[i]; i < len(want) && strings.HasPrefix(got[i], want[i]) {
			cut[i] = want[i]
		}
	}
	equal(t, cut, want)
}

var samples = []struct {
	config, text string
	want         []string
}{
	{"", "one\n\n té \n", []string{`{"line":"one"}`, `{"line":""}`, `{"line":" té "}`}},
	{"format: jsonl", "{\"a\":18446744073709551615}\n\n \n{\"a\":\n[1]\n{\"b\":\"é\"}\n", []string{
		`{"a":18446744073709551615}`, "in:4: the line is not valid JSON", "in:5: the line is JSON but not an object", `{"b":"é"}`,
	}},
	{"format: csv, types: {n: int, f: float, b: bool}", "\ns, n,f,b,,\n\"x,\"\"é\",007,1.5,TRUE,,\n,,,,,\n\n y,,,\nshort\nz,1.5,,\na\"b,1,1,1\nz,1,\"1,5\",0\nz,1,1,1,extra\nlast,-1,2,0\n", []string{
		`{"s":"x,\"é","n":7,"f":1.5,"b":true}`, `{"s":" y","n":null,"f":null,"b":null}`,
		"in:7: the row's count of values is 1, but the header's is 4", `in:8: column "n" has the type int, but holds "1.5"`,
		"in:9: the row has a stray or unclosed quote", `in:10: column "f" has the type float`, "in:11: the row's count of values is 5",
		`{"s":"last","n":-1,"f":2.0,"b":false}`,
	}},
	{"format: csv", "a, \"b\"\n1, \"x, y\"\n", []string{`{"a":"1","b":"x, y"}`}},
	{`format: csv, delimiter: '\t'`, "a\tb\n1,2\t3\n", []string{`{"a":"1,2","b":"3"}`}},
}

func gzipped(text string) string {
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	must(w.Write([]byte(text)))
	check(w.Close())
	return packed.String()
}

func savedForms(text string) map[string]string {
	wide := []byte{0xFF, 0xFE}
	for _, unit := range utf16.Encode([]rune(text)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	return map[string]string{
		"clean": text, "bom": "\uFEFF" + text, "utf-16": string(wide),
		"gzip": gzipped(text), "two members": gzipped(text[:3]) + gzipped(text[3:]) + "\x00\x00", "gzip of utf-16": gzipped(string(wide)),
		"crlf": strings.ReplaceAll(text, "\n", "\r\n"), "no last newline": strings.TrimSuffix(text, "\n"),
	}
}

// readAndResume also checks that each cursor leads to exactly the records after it.
func readAndResume(t *testing.T, d component.Definition, index, count int) *emitted {
	t.Helper()
	all := must(drain(t, d, task(index, count, nil)))
	for i, cursor := range all.cursors {
		rest := must(drain(t, d, task(index, count, cursor)))
		equal(t, fmt.Sprint(rest.records, rest.cursors, rest.done), fmt.Sprint(all.records[i+1:], all.cursors[i+1:], all.total))
	}
	return all
}

func TestFilesReadAndResumeTheSameHoweverTheyWereSaved(t *testing.T) {
	for _, sample := range samples {
		for form, text := range savedForms(sample.text) {
			t.Run(form, func(t *testing.T) {
				d := newProject(t, map[string]string{"in": text}).fileSpout("{path: in, " + sample.config + "}")
				out := readAndResume(t, d, 0, 1)
				wantPrefixes(t, out.records, sample.want)
				equal(t, out.total, int64(len(text)))
			})
		}
	}
}

func TestQuotedValuesKeepTheirLineEnds(t *testing.T) {
	d := newProject(t, map[string]string{"in": "a,b\r\n\"x\r\n\r\ny\",\"z\n\"\r\n1,2\r\n\"open,1\r\n3,4\r\n"}).fileSpout("{path: in, format: csv}")
	out := readAndResume(t, d, 0, 1)
	wantPrefixes(t, out.records, []string{`{"a":"x\r\n\r\ny","b":"z\n"}`, `{"a":"1","b":"2"}`, "in:7: the row has a stray or unclosed quote"})
	equal(t, []string{d.Origin(out.cursors[0]), d.Origin(out.cursors[1])}, []string{"in:2", "in:6"})
	equal(t, out.raw, []string{"\"open,1\r\n3,4"})
}

func TestHeaderThatCannotBeRightStopsTheRun(t *testing.T) {
	for text, want := range map[string]string{
		"a;n;x,y\n1;2;3\n": `in:1: the header has both ";" and "," between its names; set delimiter: ";"`,
		"\nsep=,\na\tn\n":  `in:3: the header looks separated by "\t", but the delimiter is ","; set delimiter: "\t"`,
		"a,n\r1,2\r":       "lines end with CR alone",
		"n,a,n\n":          `the name "n" twice`,
		"caf\xe9,n\n":      "not UTF-8",
		"a,N\n":            `types names the column "n", which the header lacks; did you mean "N"?`,
		"Report,,\na,n,\n": "is a title above the header, set skip_rows",
	} {
		d := newProject(t, map[string]string{"in": text}).fileSpout("{path: in, format: csv, types: {n: int}}")
		_, err := drain(t, d, task(0, 1, nil))
		wantFatal(t, err, want)
	}
}

func TestLineThatIsNotUTF8IsRejectedAlone(t *testing.T) {
	for format, want := range map[string]int{"lines": 3, "jsonl": 3, "csv": 2} {
		d := newProject(t, map[string]string{"in": "{}\ncaf\xe9\n{}\n"}).fileSpout("{path: in, format: " + format + "}")
		out := must(drain(t, d, task(0, 1, nil)))
		equal(t, len(out.records), want)
		wantPrefixes(t, out.records[want-2:], []string{"in:2: the line is not UTF-8; save the file as UTF-8", "{"})
		equal(t, out.raw, []string{"caf\xe9"})
	}
}

func TestLinesThatEndWithCRAloneAreNotTakenForOne(t *testing.T) {
	for text, want := range map[string]string{"a\rb\r": "in:1: lines end with CR alone", "10%\r100%\n": `{"line":"10%\r100%"}`} {
		d := newProject(t, map[string]string{"in": text}).fileSpout("{path: in}")
		wantPrefixes(t, must(drain(t, d, task(0, 1, nil))).records, []string{want})
	}
}

func TestTopologyCannotReadItsOwnOutput(t *testing.T) {
	p := newProject(t, map[string]string{"in.jsonl": "", "t.yaml": boltFile("file", "{path: ./out.jsonl}")})
	for pattern, refused := range map[string]bool{"*.jsonl": true, "out.jsonl": true, "in*": false} {
		top := must(topology.Load(p.path("t.yaml"), []string{"spouts.s.uses=file", "spouts.s.config.path=" + pattern}))
		_, err := Define(top, &top.Components[0], grant.NewGate(nil))
		equal(t, strings.Contains(fmt.Sprint(err), "would read its own output"), refused)
	}
}

func TestLongLineIsRejectedWithoutBeingHeld(t *testing.T) {
	const size = 16 << 20
	p := newProject(t, map[string]string{"in": "{}\n" + strings.Repeat("x", size) + "\r\n{}\n"})
	for format, what := range map[string]string{"lines": "line", "jsonl": "line", "csv": "row"} {
		d, small := p.fileSpout("{path: in, format: "+format+"}"), task(0, 1, nil)
		small.MaxTupleSize = 100_000
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		out := must(drain(t, d, small))
		runtime.ReadMemStats(&after)
		wantPrefixes(t, out.records[len(out.records)-2:], []string{"in:2: the " + what + " is 16777216 bytes, and the limit is 100000", "{"})
		if used := after.TotalAlloc - before.TotalAlloc; used > size/8 {
			t.Errorf("%s allocated %d bytes", format, used)
		}
	}
}

func TestLinesAroundTheBuffersSizeAndTheLimit(t *testing.T) {
	const limit, overhead = 2 << 16, 11
	for _, size := range []int{1<<16 - 2, 1<<16 - 1, 1 << 16, limit - overhead, limit - overhead + 1, limit, limit + 1} {
		for _, end := range []string{"", "\n", "\r\n"} {
			line, limited := strings.Repeat("x", size), task(0, 1, nil)
			limited.MaxTupleSize = limit
			want := `{"line":"` + line + `"}`
			if size > limit {
				want = fmt.Sprint("in:1: the line is ", size)
			} else if size+overhead > limit {
				want = fmt.Sprint("in:1: the tuple is ", size+overhead)
			}
			d := newProject(t, map[string]string{"in": line + end}).fileSpout("{path: in}")
			wantPrefixes(t, must(drain(t, d, limited)).records, []string{want})
		}
	}
}

func TestTasksShareOutSortedFiles(t *testing.T) {
	p := newProject(t, map[string]string{"in/c": "c1\nc2", "in/a": "a1", "in/b": "b1", "in/.swp": "x", "in/dir/x": "x"})
	d := p.fileSpout("{path: in/*}")
	first := readAndResume(t, d, 0, 2)
	equal(t, first.records, []string{`{"line":"a1"}`, `{"line":"c1"}`, `{"line":"c2"}`})
	equal(t, d.Origin(first.cursors[2]), "in/c:2")
	equal(t, readAndResume(t, d, 1, 2).records, []string{`{"line":"b1"}`})
	equal(t, readAndResume(t, d, 3, 4).records, nil)
	equal(t, d.Streams[0].Fields, []string{"line"})
}

func TestResumeNoticesChangedInput(t *testing.T) {
	p := newProject(t, map[string]string{"b.txt": "one\ntwo\nthree\n"})
	resume := func(cursor []byte) (*emitted, error) {
		return drain(t, p.fileSpout("{path: '*.txt'}"), task(0, 1, cursor))
	}
	cursor := must(resume(nil)).cursors[1]

	p.write("b.txt", "one\ntwo\n")
	p.write("c.txt", "later")
	equal(t, must(resume(cursor)).records, []string{`{"line":"later"}`})

	_, err := resume(append([]byte{9}, cursor[1:]...))
	wantFatal(t, err, "another version")

	p.write("b.txt", "one\ntwo")
	_, err = resume(cursor)
	wantFatal(t, err, "reading b.txt: the file has shrunk")

	p.write("a.txt", "earlier")
	_, err = resume(cursor)
	wantFatal(t, err, "the files that path matches")
}

func TestFileCutWhileItIsReadIsNoticed(t *testing.T) {
	p := newProject(t, map[string]string{"in": strings.Repeat("line\n", 100_000)})
	spout := openSpout(t, p.fileSpout("{path: in}"), task(0, 1, nil))
	must(spout.Next(1, discard{}))
	check(os.Truncate(p.path("in"), 0))
	_, err := spout.Next(200_000, discard{})
	wantFatal(t, err, "the file has shrunk")
}

type discard struct{ component.SpoutOutput }

func (discard) Emit(*component.Message) error { return nil }
func (discard) Progress(int64, int64)         {}

func TestLinesAndNumbersCostNoAllocation(t *testing.T) {
	p := newProject(t, map[string]string{"in": strings.Repeat("a line of some words\n", 50_000)})
	for _, d := range []component.Definition{p.fileSpout("{path: in}"), must(p.define(spoutFile("generate", "{}")))} {
		spout := openSpout(t, d, task(0, 1, nil))
		var out component.SpoutOutput = discard{}
		equal(t, testing.AllocsPerRun(20, func() { must(spout.Next(2000, out)) }), 0)
	}
}

func BenchmarkFileSpout(b *testing.B) {
	const rows = 100_000
	for format, line := range map[string]string{
		"lines": "the quick brown fox jumps over the lazy dog again\n",
		"jsonl": `{"page":"/index.html","user":12345,"total":12.95}` + "\n",
		"csv":   "2019-03-23 20:21:09,1,1.6,12.95,yellow,Manhattan\n",
	} {
		b.Run(format, func(b *testing.B) {
			d := newProject(b, map[string]string{"in": strings.Repeat(line, rows)}).fileSpout("{path: in, format: " + format + "}")
			for b.Loop() {
				spout := must(d.OpenSpout(b.Context(), task(0, 1, nil)))
				must(spout.Next(rows+1, discard{}))
				check(spout.Close())
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows), "ns/line")
		})
	}
}
