package filespout_test

import (
	"fmt"
	"os"
	"path/filepath"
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
