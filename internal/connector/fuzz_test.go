package connector

import (
	"slices"
	"testing"
)

// Whatever a file holds, it gives valid tuples, dead letters or an error, and the same after any of its cursors.
func FuzzFile(f *testing.F) {
	configs := []string{"format: lines", "format: jsonl", "format: csv", "format: csv, types: {a: float, b: time}", "format: csv, encoding: windows-1252"}
	for i, text := range []string{"a\r\n\nb", "{\"a\":1}\n[\n", "\ufeffa;b\r\n1;\"x\"\"\ny\"\r\n2\r\n", "a,b\n1.5,2020-01-31\nx,13/01/2020\n", "a\tb\n\xe9\t2\n"} {
		f.Add(text, uint8(i), uint8(0))
	}
	f.Add("\xff\xfea\x00\n\x00b\x00", uint8(0), uint8(0))
	p := newProject(f, nil)
	f.Fuzz(func(t *testing.T, text string, config, resume uint8) {
		p.write("in", text)
		d := p.fileSpout("{path: in, " + configs[int(config)%len(configs)] + "}")
		whole, err := drain(t, d, task(0, 1, nil))
		if err != nil || len(whole.records) == 0 {
			return
		}
		at := int(resume) % len(whole.records)
		if rest, err := drain(t, d, task(0, 1, whole.cursors[at])); err != nil || !slices.Equal(rest.records, whole.records[at+1:]) {
			t.Fatalf("after record %d of %q come %q, %v", at, whole.records, rest.records, err)
		}
	})
}
