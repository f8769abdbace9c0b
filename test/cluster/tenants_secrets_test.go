package cluster_test

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/secret"
)

const hiddenValue, hiddenName = "kumquat-7f3a9c1e", "${secret:KEY}"

// secretCaller deploys a guest that sends its secret to an endpoint, and returns what waits for a value to arrive there.
func (c customer) secretCaller(topology string) (awaitValue func(string)) {
	var heard atomic.Value
	e := c.endpoint(func(_ http.ResponseWriter, r *http.Request) { heard.Store(r.FormValue("key")) })
	c.update("--allow-host", e.address)
	c.run("deploy", c.errandFile(topology, fmt.Sprintf(`G: "%s/?key=%s"`, e.url, hiddenName)), "--set", "spouts.numbers.config.rate=5")
	return func(want string) {
		heard.Store("")
		c.await("the guest to send its secret", func() bool { return heard.Load() == want })
	}
}

func secretReachesOnlyItsGuest(s *site, server *daemon) {
	c := s.customer("secrets", "--allow-path", "secrets")
	c.setSecret(hiddenValue)
	c.secretCaller("calls")(hiddenValue)
	s.says(c.failsWith(1, "secret", "delete", "KEY"), "in use by calls")

	c.run("deploy", c.errandFile("blurts", `R: "it is `+hiddenName+`"`), "--set", "spouts.numbers.config.count=1")
	c.awaitState("blurts", api.StateFinished)
	c.awaitLogged("blurts", "it is "+hiddenName)
	s.says(c.listLetters("blurts", 1)[0].Error, "it is "+hiddenName)

	// The first is refused by its name, the second when it is checked, and the third when a worker opens it.
	s.must(os.Symlink("nowhere/out.jsonl", c.path(hiddenValue+".link")))
	commands := []string{"list --json", "secret list --json", "tenant audit --json", "dead-letters list blurts --json"}
	for i, text := range []string{reachers[1].text("../" + hiddenName + "/out"), reachers[0].text(hiddenName), reachers[1].text(hiddenName + ".link")} {
		name := fmt.Sprint("fails", i)
		o := c.try("deploy", c.write(name+".yaml", "name: "+name+"\n"+text))
		s.says(o.stderr, hiddenName)
		s.omits("the error of "+name, o.stdout+o.stderr, hiddenValue)
		commands = append(commands, "status --json "+name, "logs "+name)
	}
	for _, command := range append(commands, "status --json calls", "logs calls", "status --json blurts", "logs blurts") {
		o := c.try(strings.Fields(command)...)
		s.omits(command, o.stdout+o.stderr, hiddenValue)
	}

	files := []string{s.path(server.name + ".log")}
	for _, pid := range membersOf(server.cmd.Process.Pid) {
		files = append(files, fmt.Sprintf("/proc/%d/cmdline", pid), fmt.Sprintf("/proc/%d/environ", pid))
	}
	for _, dir := range []string{s.path(server.name), cacheDir} {
		// Files come and go meanwhile.
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				files = append(files, path)
			}
			return nil
		})
	}
	var placeholders []string
	for _, path := range files {
		text, _ := os.ReadFile(path)
		s.omits(path, path+string(text), hiddenValue)
		s.omits(path, string(text), c.token)
		if strings.Contains(string(text), "it is "+hiddenName) {
			placeholders = append(placeholders, path)
		}
	}
	if !slices.ContainsFunc(placeholders, func(path string) bool { return strings.Contains(path, "logs") }) {
		s.t.Errorf("the search did not reach the topology's log; it found the secret's name in %v", placeholders)
	}
}

func runHidesASecret(s *site) {
	s.dir, s.env = s.path("local"), []string{"KEY=" + hiddenValue}
	blurts := s.errandFile("blurts", `R: "it is `+hiddenName+`"`)
	s.must(os.Symlink("nowhere/out.jsonl", s.path(hiddenValue+".link")))
	for _, args := range [][]string{
		{blurts, "--set", "spouts.numbers.config.count=1"},
		{s.write("missing.yaml", "name: missing\n"+reachers[0].text(hiddenName))},
		{s.write("closed.yaml", "name: closed\n"+reachers[1].text(hiddenName+".link"))},
	} {
		o := s.try(append([]string{"run"}, args...)...)
		s.says(o.stderr, hiddenName)
		s.omits("the output of "+args[0], o.stdout+o.stderr, hiddenValue)
	}
}

// usageAndSecretsOutlastTheServer needs the server to itself.
func usageAndSecretsOutlastTheServer(s *site, server *daemon) {
	c := s.customer("billed", "--allow-path", "billed")
	restart := func(end func()) {
		end()
		s.serve(server)
		c.urls = s.urls
	}
	process := func(name string, count int) {
		c.run("deploy", c.errandFile(name, "P: pass"), "--set", "workers=2", "--set", "spouts.numbers.config.rate=0", "--set", fmt.Sprint("spouts.numbers.config.count=", count))
		c.awaitState(name, api.StateFinished)
	}
	// Each number is a tuple of 4 bytes, for each of two bolts.
	billed := func(messages int64) api.Consumption {
		s.t.Helper()
		u := listed[api.Usage](c.site, "tenant", "usage")[0].Consumption
		if u.Messages != messages || u.Tuples != 2*messages || u.Bytes != 8*messages || u.Replays != 0 || u.CPUSeconds <= 0 || u.MemoryByteSeconds <= 0 {
			s.t.Errorf("the usage of %d messages is %+v", messages, u)
		}
		return u
	}
	process("first", 100)
	restart(server.stop) // Nothing has asked for the usage, which would have stored it.
	billed(100)
	process("second", 23)
	before := billed(123)
	restart(server.kill)
	if after := billed(123); after.CPUSeconds < before.CPUSeconds {
		s.t.Errorf("the usage was %+v, and after kill -9 is %+v", before, after)
	}
	if earlier := listed[api.Usage](s, "tenant", "usage", c.name, "--from", "3h", "--to", "2h"); earlier[0].Consumption != (api.Consumption{}) {
		s.t.Errorf("before it existed it used %+v", earlier)
	}

	c.setSecret(hiddenValue)
	awaitValue := c.secretCaller("calls")
	right, wrong := s.read(server.name+"/secret.key"), string(secret.NewKey())
	server.line = append(server.line, "--secret-key-file", s.write("keys", wrong))
	restart(server.stop)
	c.awaitStatus("calls", "the wrong key to be named", func(status api.Status) bool {
		return strings.Contains(status.Reason, `no key in this machine's --secret-key-file opens the secret "KEY"`)
	})
	s.write("keys", wrong+right)
	restart(server.stop)
	awaitValue(hiddenValue)
}
