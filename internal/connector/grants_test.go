package connector

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/grant"
)

// tenantProject grants in/, and not out/.
func tenantProject(t *testing.T) (project, *grant.Gate) {
	p := newProject(t, map[string]string{"in/a.txt": "1\n2\n", "in/b.txt": "3\n", "out/secret.txt": "hush\n"})
	return p, grant.NewGate(&grant.Grants{Paths: []string{p.path("in")}})
}

func (p project) flag(dir string) string { return "`--allow-path '" + p.path(dir) + "'`" }

func mentions(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want %s", err, part)
		}
	}
}

func TestAMissingGrantIsAnErrorAtItsLine(t *testing.T) {
	p, gate := tenantProject(t)
	check(os.Symlink("../out", p.path("in/dir")))
	check(os.Symlink("../out/secret.txt", p.path("in/link.log")))
	check(syscall.Mkfifo(p.path("in/fifo"), 0o600))
	for path, want := range map[string]string{
		"out/secret.txt": p.flag("out"), "out/secrte.txt": p.flag("out"), "out/*": p.flag("out"), "in/../out/secret.txt": p.flag("out"),
		"in/dir/secret.txt": p.flag("out"), "in/link.log": p.flag("out"), "in/*.log": p.flag("out"), "in/*/*.txt": p.flag("out"),
		"in/fifo": "not a regular file", "-": "no stdin", "/dev/stdin": "no stdin",
	} {
		_, err := p.defineBehind(gate, spoutFile("file", `{path: "`+path+`"}`))
		mentions(t, err, `.t.yaml:4: spout "s"`, want)
	}
	for _, path := range []string{"out/secret.txt", "out/new", "in/../out/new", "in/dir/new", "in/link.log"} {
		_, err := p.defineBehind(gate, boltFile("file", "{path: "+path+"}"))
		mentions(t, err, `.t.yaml:5: bolt "b"`, p.flag("out"))
	}
}

func TestASpoutIsCheckedAsItReads(t *testing.T) {
	p, gate := tenantProject(t)
	d := must(p.defineBehind(gate, spoutFile("file", `{path: "in/*.txt"}`)))
	equal(t, len(must(drain(t, d, task(0, 1, nil))).records), 3)

	check(os.Remove(p.path("in/b.txt")))
	check(os.Symlink("../out/secret.txt", p.path("in/b.txt")))
	out, err := drain(t, d, task(0, 1, nil))
	mentions(t, err, p.flag("out"))
	equal(t, out.records, []string{`{"line":"1"}`, `{"line":"2"}`})

	spout, out := openSpout(t, d, task(0, 1, nil)), new(emitted)
	must(spout.Next(1, out))
	gate.Set(&grant.Grants{})
	_, err = spout.Next(1, out)
	mentions(t, err, p.flag("in"))
	equal(t, out.records, []string{`{"line":"1"}`})
}

func TestABoltIsCheckedAtEachWrite(t *testing.T) {
	p, gate := tenantProject(t)
	d := must(p.defineBehind(gate, boltFile("file", "{path: in/new/deep/log}")))
	bolt, out := must(d.OpenBolt(t.Context(), task(0, 1, nil))), new(verdicts)
	defer bolt.Close()
	check(bolt.Execute(batchOf(`{"n":1}`), out))
	gate.Set(&grant.Grants{})
	check(bolt.Execute(batchOf(`{"n":2}`), out))
	_, err := d.OpenBolt(t.Context(), task(0, 1, nil))
	mentions(t, err, p.flag("in/new/deep"))
	gate.Set(&grant.Grants{Paths: []string{p.path("in")}})
	check(bolt.Execute(batchOf(`{"n":3}`), out))
	equal(t, p.read("in/new/deep/log"), "{\"n\":1}\n{\"n\":3}\n")

	check(os.RemoveAll(p.path("in/new")))
	check(os.Symlink("../out", p.path("in/new")))
	check(bolt.Execute(batchOf(`{"n":4}`), out))
	equal(t, out.causes, []component.Cause{component.Unavailable, component.Unavailable})
	equal(t, len(must(os.ReadDir(p.path("out")))), 1)
}

func TestDiscardingNeedsNoGrant(t *testing.T) {
	p, gate := tenantProject(t)
	bolt := must(must(p.defineBehind(gate, boltFile("file", "{path: /dev/null}"))).OpenBolt(t.Context(), task(0, 1, nil)))
	defer bolt.Close()
	out := new(verdicts)
	check(bolt.Execute(batchOf(`{"n":1}`), out))
	equal(t, out.acked, 1)
}
