//go:build toolchains

package postgres_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/shamal-stream/shamal/internal/connector/postgres/postgrestest"
	"github.com/shamal-stream/shamal/internal/grant"
)

// newWitness makes a table whose rows say how they came.
func newWitness(t *testing.T) *table {
	tb := newTable(t, "n int, how text")
	tb.trigger("NEW.how = concat_ws(' ', system_user, current_setting('application_name'), (SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()))")
	return tb
}

func TestWaysToConnect(t *testing.T) {
	tb := newWitness(t)
	const password = `p@ss/w%rd #?é`
	tb.SQL(t, fmt.Sprintf("CREATE ROLE %s SUPERUSER LOGIN; CREATE ROLE odd SUPERUSER LOGIN PASSWORD '%s'", postgrestest.CertificateUser, password))
	defer tb.sql("DROP ROLE odd, " + postgrestest.CertificateUser)
	as := func(user string) string { return "postgresql://" + user + "@" + tb.Address + "/postgres" }
	authority := fmt.Sprintf("tls_ca: %q", tb.Certificate)
	for _, c := range []struct{ url, config, want string }{
		{tb.URL, "", "scram-sha-256:tester shamal t"},
		{tb.URL, "tls: false", "scram-sha-256:tester shamal f"},
		{tb.URL + "?sslmode=disable&application_name=mine", "", "scram-sha-256:tester mine f"},
		{tb.URL + "?sslmode=require&channel_binding=require", "", "scram-sha-256:tester shamal t"},
		{tb.URL, authority, "scram-sha-256:tester shamal t"},
		{tb.URL + "?sslmode=verify-ca", authority + ", tls_server_name: elsewhere", "scram-sha-256:tester shamal t"},
		{as("odd"), fmt.Sprintf("password: %q", password), "scram-sha-256:odd shamal t"},
		{as("odd:p%40ss%2Fw%25rd%20%23%3F%C3%A9"), "", "scram-sha-256:odd shamal t"},
		{as(postgrestest.CertificateUser), fmt.Sprintf("%s, tls_cert: %q, tls_key: %q", authority, tb.Certificate, tb.Key), "cert:CN=certified shamal t"},
	} {
		tb.openAt(nil, c.url, "columns: {n: n}, timeout: 1m, "+c.config).writeAll(numbers(1)...)
		tb.want("DELETE FROM @ RETURNING how", c.want)
	}
}

func TestFailingToConnectIsAnOutageThatHidesThePassword(t *testing.T) {
	tb := newTable(t, "n int")
	for _, c := range []struct{ url, config, reason string }{
		{strings.Replace(tb.URL, postgrestest.Password, "not-"+postgrestest.Password, 1), "", "(SQLSTATE 28P01); check the user and the password"},
		{tb.URL + "2", "", `database "postgres2" does not exist`},
		{tb.URL, "tls: true", "unknown authority"},
		{tb.URL + "?sslmode=verify-ca", "", "unknown authority"},
		{tb.URL + "?sslmode=verify-full", "", "unknown authority"},
		{tb.URL + "?sslmode=require", fmt.Sprintf("tls_ca: %q, tls_server_name: elsewhere", tb.Certificate), "elsewhere"},
		{tb.URL + "?sslmode=disable&channel_binding=require", "", "channel binding"},
	} {
		reason := tb.openAt(nil, c.url, "columns: {n: n}, timeout: 1m, "+c.config).wantOutage(c.reason)
		if strings.Contains(reason, postgrestest.Password) || strings.Contains(reason, "unused") || !strings.Contains(reason, tb.Address) {
			t.Errorf("the reason is %q", reason)
		}
	}
	tb.want("TABLE @")
}

func TestHostsAndFilesNeedAGrant(t *testing.T) {
	tb := newTable(t, "n int")
	const config = "columns: {n: n}, timeout: 1m"
	tb.openAt(&grant.Grants{}, tb.URL, config).wantOutage("--allow-host " + tb.Address)
	_, port, _ := net.SplitHostPort(tb.Address)
	tb.openAt(&grant.Grants{}, strings.Replace(tb.URL, "127.0.0.1", "localhost", 1), config).wantOutage("localhost:" + port)

	granted, authority := &grant.Grants{Hosts: []string{tb.Address}}, filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(authority, []byte(tb.Certificate), 0o600))
	tb.openAt(granted, tb.URL, config+", tls_ca: "+authority).wantOutage("--allow-")
	tb.want("TABLE @")
	tb.openAt(granted, tb.URL, config).writeAll(numbers(1)...)
	tb.want("TABLE @", "1")
}

func TestMachinesOwnSettingsAreIgnored(t *testing.T) {
	tb, home := newWitness(t), t.TempDir()
	must(t, os.Mkdir(filepath.Join(home, ".postgresql"), 0o700))
	for name, text := range map[string]string{
		".pgpass": "*:*:*:*:" + postgrestest.Password, ".pg_service.conf": "not a service file",
		".postgresql/root.crt": tb.Certificate, ".postgresql/postgresql.crt": tb.Certificate, ".postgresql/postgresql.key": tb.Key,
	} {
		must(t, os.WriteFile(filepath.Join(home, name), []byte(text), 0o600))
	}
	t.Run("with variables", func(t *testing.T) {
		for _, name := range strings.Fields(`HOST PORT DATABASE USER APPNAME CONNECT_TIMEOUT SSLMODE SSLKEY SSLCERT SSLCERTMODE SSLSNI SSLROOTCERT SSLPASSWORD
			SSLNEGOTIATION TARGETSESSIONATTRS SERVICE TZ OPTIONS MINPROTOCOLVERSION MAXPROTOCOLVERSION CHANNELBINDING REQUIREAUTH`) {
			t.Setenv("PG"+name, filepath.Join(home, "absent"))
		}
		t.Setenv("PGPASSWORD", postgrestest.Password)
		t.Setenv("HOME", home)
		const config = "columns: {n: n}, timeout: 1m"
		environment := os.Environ()
		tb.openAt(nil, tb.URL, config).writeAll(numbers(1)...)
		tb.openAt(nil, "postgres://"+postgrestest.User+"@"+tb.Address+"/postgres", config).wantOutage("28P01")
		tb.openAt(nil, "postgres://"+postgrestest.CertificateUser+"@"+tb.Address+"/postgres?sslmode=require", config).wantOutage("requires a valid client certificate")
		tb.openAt(nil, tb.URL+"?sslmode=verify-full", config).wantOutage("unknown authority")
		// A variable that is removed and put back moves to the end.
		if !slices.Equal(os.Environ(), environment) {
			t.Error("the process's environment was changed")
		}
	})
	tb.want("SELECT how FROM @", "scram-sha-256:tester shamal t")
}
