package cluster_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/shamal-stream/shamal/internal/api"
)

// The server has this in its environment, and no tenant may learn it.
const serversVariable, serversValue = "OF_THE_SERVER", "for-the-operator-alone"

// TestTenantsOfOneServer shares a server between tests that each have tenants of their own.
func TestTenantsOfOneServer(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	// The shell leaves the server a descriptor, as a careless service manager might.
	server := s.daemon("server", "server", "--listen", "127.0.0.1:0", "--check-timeout", "1h", "--memory", "64GiB")
	server.line = append([]string{"/bin/sh", "-c", `exec "$@" 9>inherited`, "sh"}, server.line...)
	server.env = append(server.env, serversVariable+"="+serversValue)
	s.serve(server)
	all := map[string]func(*site){
		"each sees only its own":              eachSeesOnlyItsOwn,
		"tokens have roles and end":           tokensHaveRolesAndEnd,
		"a name used again has nothing":       nameUsedAgainHasNothing,
		"no path is granted by default":       noPathIsGrantedByDefault,
		"no path leads out of a grant":        noPathLeadsOutOfAGrant,
		"a path is revoked and granted again": pathIsRevokedAndGrantedAgain,
		"a host is granted and revoked":       hostIsGrantedAndRevoked,
		"the server lends nothing of its own": serverLendsNothingOfItsOwn,
		"a secret reaches only its guest":     func(s *site) { secretReachesOnlyItsGuest(s, server) },
		"run hides a secret":                  runHidesASecret,
		"deploys are held to quotas":          deploysAreHeldToQuotas,
		"storage is held to its quota":        storageIsHeldToItsQuota,
		"the log is held to its rate":         logIsHeldToItsRate,
		"requests are held to their rate":     requestsAreHeldToTheirRate,
		"a throttled guest does not time out": throttledGuestDoesNotTimeOut,
	}
	if runtime.GOOS == "linux" { // These read /proc.
		all["workers are walled"] = func(s *site) { workersAreWalled(s, server) }
		all["a spinning guest is slowed"] = spinningGuestIsSlowed
		all["built-ins are slowed"] = builtInsAreSlowed
	}
	var tests errgroup.Group
	tests.SetLimit(6)
	for name, test := range all {
		tests.Go(func() error {
			t.Run(name, func(t *testing.T) { test(s.in(t)) })
			return nil
		})
	}
	s.must(tests.Wait())
	t.Run("usage and secrets outlast the server", func(t *testing.T) { usageAndSecretsOutlastTheServer(s.in(t), server) })
}

// customer is the site as one tenant sees it, from the directory of its name.
type customer struct {
	*site
	name     string
	operator *site
}

// customer creates a tenant. Its topologies end with the test.
func (s *site) customer(name string, flags ...string) customer {
	s.t.Helper()
	c := customer{s.in(s.t), name, s}
	c.dir = s.path(name)
	s.must(os.MkdirAll(c.dir, 0o755))
	c.token = s.printedToken(s.run(append([]string{"tenant", "create", name}, flags...)...))
	s.t.Cleanup(func() {
		var left api.Topologies
		if c.get("/topologies", &left) == nil {
			for _, t := range left.Topologies {
				s.run("kill", t.Name, "--now", "--tenant", name)
			}
		}
	})
	return c
}

func (s *site) printedToken(o outcome) string {
	s.t.Helper()
	token := strings.TrimSpace(o.stdout)
	if o.stdout != token+"\n" || len(strings.Fields(token)) != 1 || strings.Contains(o.stderr, token) {
		s.t.Fatalf("the token is not alone on stdout: %+v", o)
	}
	return token
}

func (c customer) update(flags ...string) {
	c.t.Helper()
	c.operator.run(append([]string{"tenant", "update", c.name}, flags...)...)
}

// setSecret sets the secret KEY.
func (c customer) setSecret(value string) {
	c.t.Helper()
	cmd := c.command(c.t.Context(), "secret", "set", "KEY")
	cmd.Stdin = strings.NewReader(value + "\n")
	if output, err := cmd.CombinedOutput(); err != nil {
		c.t.Fatalf("secret set: %v\n%s", err, output)
	}
}

// errandFile is numberedFile with testdata/errand.wat between, as the bolt `step`. errand is its variable, as YAML.
func (s *site) errandFile(name, errand string) string {
	return s.write(name+".yaml", fmt.Sprintf(`name: %[1]s
spouts: {numbers: {uses: generate, config: {rate: 50}}}
bolts:
  step: {module: %[2]q, env: {%[3]s}, inputs: [{from: numbers}]}
  out: {uses: file, config: {path: %[1]s.jsonl}, inputs: [{from: step}]}
`, name, errandModule(), errand))
}

func errandModule() string {
	return filepath.Join(repoRoot, "test", "cluster", "testdata", "errand.wasm")
}

// listed runs a command with --json.
func listed[T any](s *site, args ...string) (items []T) {
	s.t.Helper()
	s.must(json.Unmarshal([]byte(s.run(append(args, "--json")...).stdout), &items))
	return items
}

// omits requires that a part is not in a text.
func (s *site) omits(where, text, part string) {
	s.t.Helper()
	if at := strings.Index(text, part); at >= 0 {
		s.t.Errorf("%q is in %s: %q", part, where, text[max(0, at-200):min(len(text), at+200)])
	}
}

// furnish gives a tenant one of each thing, all with the tenant's name or a mark in them.
func (c customer) furnish(mark string) {
	c.setSecret("secret-of-" + c.name)
	c.run("deploy", c.errandFile("same", "R: "+mark), "--set", "spouts.numbers.config.count=1", "--set", "spouts.numbers.config.fields.mark="+mark)
	c.awaitState("same", api.StateFinished)
	c.awaitLogged("same", mark)
}

func eachSeesOnlyItsOwn(s *site) {
	ash, elm := s.customer("ash", "--allow-path", "ash"), s.customer("elm", "--allow-path", "elm")
	ash.furnish("mark-of-ash")
	before := elm.failsWith(1, "status", "same")
	elm.furnish("mark-of-elm")
	for _, pair := range [][2]customer{{ash, elm}, {elm, ash}} {
		own, other := pair[0], pair[1]
		for _, command := range []string{"logs same", "dead-letters list same --json", "tenant usage", "tenant audit --json", "tenant show", "status same --json"} {
			shown := own.run(strings.Fields(command)...).stdout
			s.says(shown, own.name)
			s.omits(command, shown, other.name)
		}
	}
	s.says(s.run("logs", "same", "--tenant", "elm").stdout, "mark-of-elm")
	s.isAbsent("same")

	elm.run("kill", "same")
	elm.run("module", "delete", "same.step")
	elm.run("secret", "delete", "KEY")
	s.says(ash.run("list").stdout+ash.run("module", "list").stdout+ash.run("secret", "list").stdout, "finished", "same.step", "KEY")
	if after := elm.failsWith(1, "status", "same"); after != before {
		s.t.Errorf("another's topology is %q, and one that is gone is %q", before, after)
	}
	s.says(elm.failsWith(1, "list", "--tenant", "ash"), `there is no tenant "ash"`)
	s.says(elm.failsWith(1, "tenant", "usage", "nobody"), `there is no tenant "nobody"`)
	s.says(elm.failsWith(1, "tenant", "update", "elm", "--allow-path", "/"), "only the cluster's operator")
}

func tokensHaveRolesAndEnd(s *site) {
	c := s.customer("roles")
	made, viewer := c.run("token", "create", "--role", "viewer", "--name", "a dashboard", "--expires", "30d"), c.in(s.t)
	viewer.token = s.printedToken(made)
	tokens := listed[api.Token](c.site, "token", "list")
	if len(tokens) != 2 || tokens[1].Name != "a dashboard" || tokens[1].Expires.Sub(tokens[1].Created).Hours() < 29*24 {
		s.t.Fatalf("the tokens are %+v", tokens)
	}
	s.says(made.stderr, tokens[1].ID)
	viewer.run("list")
	s.says(viewer.failsWith(1, "kill", "any"), "the role deployer")
	c.run("token", "revoke", tokens[1].ID)
	s.says(viewer.failsWith(1, "list"), "revoked")
	var actions []string
	for _, entry := range listed[api.AuditEntry](s, "tenant", "audit", c.name, "--from", "1h") {
		actions = append(actions, entry.Action)
	}
	if want := []string{"create-tenant", "create-token", "revoke-token"}; !slices.Equal(actions, want) {
		s.t.Errorf("the audit log has %v, want %v", actions, want)
	}
}

func nameUsedAgainHasNothing(s *site) {
	old := s.customer("again", "--allow-path", "again", "--workers", "3")
	old.furnish("mark-of-the-old")
	s.says(s.failsWith(1, "tenant", "delete", old.name), "shamal kill same --tenant again")
	old.run("kill", "same")
	old.listLetters("same", 1)
	s.run("tenant", "delete", old.name)
	if billed := listed[api.Usage](s, "tenant", "usage", old.name); billed[0].Messages != 1 {
		s.t.Errorf("the operator's last bill is %+v", billed)
	}

	c := s.customer("again")
	s.says(old.failsWith(1, "list"), "does not know the token")
	for command, want := range map[string]int{"list": 0, "module list": 0, "secret list": 0, "token list": 1, "tenant audit": 1} {
		if items := listed[any](c.site, strings.Fields(command)...); len(items) != want {
			s.t.Errorf("%s has %v", command, items)
		}
	}
	if usage := listed[api.Usage](c.site, "tenant", "usage", "--from", "1h"); usage[0].Consumption != (api.Consumption{}) {
		s.t.Errorf("its usage is %+v", usage)
	}
	s.says(c.failsWith(1, "dead-letters", "list", "same"), "no topology")
	s.says(c.failsWith(2, "deploy", c.numberedFile("same")), "--allow-path")
	c.update("--allow-path", c.dir)
	c.deployNumbered("same").awaitFlow()
	s.omits("the log", c.run("logs", "same").stdout, "mark-of-the-old")
	c.listLetters("same", 0)
	c.run("deactivate", "same")
	emitted := c.status("same").Spouts["numbers"].Emitted
	for _, asker := range []*site{c.site, s} {
		if usage := listed[api.Usage](asker, "tenant", "usage", c.name); usage[0].Messages != emitted {
			s.t.Errorf("after %d messages of its own, its usage is %+v", emitted, usage)
		}
	}
}
