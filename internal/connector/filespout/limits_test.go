package filespout_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/shamal-stream/shamal/internal/connector/connectortest"
	"github.com/shamal-stream/shamal/internal/grant"
)

func TestAPatternThatLinksMultiplyIsRefused(t *testing.T) {
	dir := t.TempDir()
	for i := range 120 {
		check(os.Symlink(".", filepath.Join(dir, fmt.Sprint(i))))
	}
	tenant := &grant.Grants{Paths: []string{dir}}
	for _, c := range []struct {
		grants        *grant.Grants
		pattern, want string
	}{
		{nil, "*/*/*", "matches over 100000 files or directories; narrow the pattern"},
		{tenant, "*/*/*", "matches over 100000 files or directories; narrow the pattern"},
		{tenant, "*/*/*.log", "looks at over 1000000 names; narrow the pattern"},
	} {
		_, err := connectortest.Define(dir, c.grants, connectortest.SpoutFile("file", fmt.Sprintf("{path: %q}", c.pattern)))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.pattern, err, c.want)
		}
	}
}

func TestARowOfMillionsOfValuesIsADeadLetterInLittleMemory(t *testing.T) {
	dir := t.TempDir()
	quoted := strings.Repeat(";", 100_000)
	rows := "a;b\n" + "1" + strings.Repeat(";", 4<<20) + "\n" + `"` + quoted + "\n" + quoted + "\";2\n"
	check(os.WriteFile(filepath.Join(dir, "in"), []byte(rows), 0o600))
	d := must(connectortest.Define(dir, nil, connectortest.SpoutFile("file", "{path: in, format: csv}")))
	spout, out := must(d.OpenSpout(t.Context(), connectortest.Task())), new(connectortest.SpoutOutput)
	defer spout.Close()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	must(spout.Next(10, out))
	runtime.ReadMemStats(&after)
	if used := (after.TotalAlloc - before.TotalAlloc) >> 20; used > 100 {
		t.Errorf("a row of 4 MiB took %d MiB", used)
	}
	if len(out.Bad) != 1 || out.Bad[0].Origin != "in:2" || !strings.Contains(out.Bad[0].Reason, "over 65536 values") {
		t.Errorf("got %d dead letters, and want one that gives the limit on values", len(out.Bad))
	}
	if len(out.Messages) != 1 || connectortest.JSON(out.Messages[0].Tuple) != `{"a":"`+quoted+`\n`+quoted+`","b":"2"}` {
		t.Errorf("the row with delimiters in quotes gave %d tuples, or another", len(out.Messages))
	}
}
