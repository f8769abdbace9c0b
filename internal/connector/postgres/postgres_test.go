package postgres_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/connectortest"
	"github.com/shamal-stream/shamal/internal/topology"
)

func define(t *testing.T, config string) (component.Definition, error) {
	return connectortest.Define(t.TempDir(), nil, connectortest.BoltFile("postgres", "{"+config+"}"))
}

func TestBadConfigGetsARemedyAndHidesThePassword(t *testing.T) {
	const (
		url       = "url: 'postgres://u:hunter2@db/d', "
		valid     = url + "table: t, columns: {id: id, views: n}, "
		malformed = "is not postgres://USER@HOST:PORT/DATABASE"
	)
	cases := map[string]string{
		url + "table: t":                                           "needs a columns",
		url + "table: t, columns: {}":                              "columns has 0 entries",
		url + "table: a.b.c, columns: {a: a}":                      "write TABLE or SCHEMA.TABLE",
		url + "table: .t, columns: {a: a}":                         "write TABLE or SCHEMA.TABLE",
		url + `table: t, columns: {"a\0": a}`:                      "cannot name a column",
		valid + "key: veiws":                                       `did you mean "views"?`,
		valid + "key: id, greatest: n":                             `greatest has "n", which is not in columns`,
		valid + "greatest: views":                                  "give a key",
		valid + "key: id, greatest: id":                            "a column of the key",
		valid + "on_conflict: update":                              "needs a key",
		valid + "timeout: 0s":                                      "from 10ms to 1h",
		valid + "password: hunter2":                                "url has a password too",
		valid + "tls: false, tls_ca: ca.pem":                       "tls is false",
		valid + "key: id, greatest: views, on_conflict: ignore":    "greatest is for updates",
		url + "columns: {a: a}, table: " + strings.Repeat("t", 64): "1 to 63 bytes",
		"url: 'postgres://u@db?sslmode=disable', tls: true, table: t, columns: {a: a}":  "say otherwise",
		"url: 'postgres://u@db?sslmode=require', tls: false, table: t, columns: {a: a}": "say otherwise",
	}
	for url, want := range map[string]string{
		"host=db password=hunter2":                        malformed,
		"mysql://u:hunter2@db/d":                          malformed,
		"postgres://db/d":                                 malformed,
		"postgres://u:hunter2@/d?host=/sockets":           malformed,
		"postgres://u:hunter2@%2Fsockets/d":               malformed,
		"postgres://u:hunter2@a,b/d":                      malformed,
		"postgres://u:hunter2@db:0/d":                     malformed,
		"postgres://u:hunter2%@db/d":                      malformed,
		"postgres://u:a@hunter2/b@db/d":                   malformed,
		"postgres://u:a@hunter2?b@db/d":                   malformed,
		"postgres://u:a@hunter2#b@db/d":                   malformed,
		"postgres://u%00x@db/d":                           malformed,
		"postgres://u@db/d?host=/sockets":                 "has an option other than",
		"postgres://u@db/d?service=s&servicefile=f":       "has an option other than",
		"postgres://u@db/d?passfile=f":                    "use the setting password",
		"postgres://u@db/d?password=hunter2":              "use the setting password",
		"postgres://u@db/d?sslrootcert=f":                 "use the setting tls_ca",
		"postgres://u@db/d?sslmode=requir":                `did you mean "require"?`,
		"postgres://u@db?sslmode=disable&sslmode=require": "twice",
	} {
		cases["url: '"+url+"', table: t, columns: {a: a}"] = want
	}
	for config, want := range cases {
		_, err := define(t, config)
		if _, placed := errors.AsType[*topology.Error](err); !placed || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gave %v, want %s", config, err, want)
		}
	}
}

func TestURLThatIsASecretIsCheckedWhenTheTaskOpens(t *testing.T) {
	d, err := define(t, `url: "${secret:DATABASE}", table: t, columns: {a: a}`)
	if err != nil || !d.Bulk || !d.WholeBatches {
		t.Fatalf("got %+v and %v", d, err)
	}
	if _, err := d.OpenBolt(t.Context(), connectortest.Task()); !component.IsFatal(err) {
		t.Errorf("got %v, want a fatal error", err)
	}
}
