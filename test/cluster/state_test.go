package cluster_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shamal-stream/shamal/internal/api"
)

// tallied is a topology that counts the lines of a file that it follows, by their last digit.
type tallied struct {
	*site
	name  string
	lines int
}

func (s *site) tallied(name, module string) *tallied {
	s.write(name+".in", "")
	s.write(name+".yaml", fmt.Sprintf(`name: %[1]s
workers: 2
spouts: {in: {uses: file, config: {path: %[1]s.in, format: jsonl, follow: true}}}
bolts:
  tally: {module: %[2]q, env: {STATE: "1"}, config: {do: tally}, parallelism: 2, inputs: [{from: in, grouping: fields, fields: [n]}]}
`, name, module))
	return &tallied{site: s, name: name}
}

// feed adds ten lines for each key, and returns the counts once none is below the truth.
func (c *tallied) feed() (highest int) {
	c.t.Helper()
	var text strings.Builder
	for n := range 100 {
		fmt.Fprintf(&text, "{\"n\": %d}\n", n%10)
	}
	c.appendTo(c.name+".in", text.String())
	c.lines += 100
	for key := range 10 {
		awaitAnswer(c.site, fmt.Sprintf("/topologies/%s/state/tally?key=%d", c.name, key), "the count to catch up", func(state api.KeyState) bool {
			var count int
			if len(state.Cells) == 1 {
				_, _ = fmt.Sscan(string(state.Cells[0].Value), &count)
			}
			highest = max(highest, count)
			return count >= c.lines/10
		})
	}
	return highest
}

func stateOutlivesUpgradesAndRebalancesAndNotAKill(s *site) {
	c := s.tallied("tallied", "guest")
	segments := func() []string {
		paths, _ := filepath.Glob(s.path("*/blobs/tenants/default/state/*/[0-9]*"))
		return paths
	}
	s.run("state", "hold", "1h")
	var held []string
	for _, change := range [][]string{
		{"deploy", s.path("tallied.yaml")},
		{"deploy", s.path("tallied.yaml"), "--set=bolts.tally.config.version=2"},
		{"rebalance", c.name, "--workers=3", "--parallelism=tally=5"},
		{"rollback", c.name},
	} {
		s.run(change...)
		if highest := c.feed(); highest != c.lines/10 {
			s.t.Fatalf("after %v a count is %d, want %d", change, highest, c.lines/10)
		}
		held = append(held, segments()...)
	}
	s.says(s.run("state", "get", c.name, "tally", "3").stdout, `{"size":40}`)
	s.says(s.failsWith(1, "state", "get", c.name, "tally", "none"), "no state for the key")
	if gone := slices.DeleteFunc(slices.Clone(held), func(path string) bool { return slices.Contains(segments(), path) }); len(held) == 0 || len(gone) > 0 {
		s.t.Fatalf("of the held segments %v, these are gone: %v", held, gone)
	}
	s.says(s.failsWith(2, "state", "hold", "25h"), "from 0s to 24h")
	s.run("state", "hold", "0s")
	s.run("rebalance", c.name, "--workers=1")
	c.feed()
	s.await("the held segments to be deleted", func() bool { return !slices.Contains(segments(), held[0]) })
	s.run("kill", c.name)
	s.await("the segments to be deleted", func() bool { return len(segments()) == 0 })
}

func (s *site) appendTo(name, text string) {
	file, err := os.OpenFile(s.path(name), os.O_WRONLY|os.O_APPEND, 0)
	s.must(err)
	defer file.Close()
	_, err = file.WriteString(text)
	s.must(err)
}
