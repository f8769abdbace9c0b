package postgres

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/shamal-stream/shamal/internal/connector/setting"
	"github.com/shamal-stream/shamal/internal/topology"
)

// urlOptions has the values that each may take, or nil for any.
var urlOptions = map[string][]string{
	"sslmode":          {"disable", "prefer", "require", "verify-ca", "verify-full"},
	"channel_binding":  {"disable", "prefer", "require"},
	"application_name": nil,
}

// settingForOption has the options of libpq that a setting stands in for.
var settingForOption = map[string]string{
	"sslrootcert": "tls_ca", "sslcert": "tls_cert", "sslkey": "tls_key",
	"password": "password", "passfile": "password", "connect_timeout": "timeout",
}

// endpoint is a database and the way in. pgx is never shown the URL, since it
// would open the files and sockets that one can name.
type endpoint struct {
	host, address            string
	user, password, database string
	sslMode, channelBinding  string
	application              string
}

func newEndpoint(config *setting.Config) (*endpoint, error) {
	e, err := parseURL(config.Text("url"))
	if err != nil {
		return nil, config.Errorf("url", "url %v", err)
	}
	if e.password != "" && config.Given("password") {
		return nil, config.Errorf("password", "url has a password too; remove one of them")
	}
	e.password = cmp.Or(e.password, config.Text("password"))
	checked, plain := config.Bool("tls") || config.TLSGiven(), config.Given("tls") && !config.Bool("tls")
	switch {
	case plain && checked:
		return nil, config.Errorf("tls", "tls is false, but there are tls_ settings; remove one or the other")
	case checked && e.sslMode == "disable", plain && e.sslMode != "" && e.sslMode != "disable":
		return nil, config.Errorf("url", "url has sslmode=%s, and the tls settings say otherwise; remove one or the other", e.sslMode)
	case plain:
		e.sslMode = "disable"
	case checked && e.sslMode != "verify-ca":
		e.sslMode = "verify-full"
	case e.sslMode == "":
		e.sslMode = "prefer"
	}
	return e, nil
}

// parseURL's errors do not quote the URL, in which a badly escaped password could be anywhere.
func parseURL(text string) (*endpoint, error) {
	malformed := errors.New("is not postgres://USER@HOST:PORT/DATABASE with one host; write it so, and give a password with symbols in the setting password")
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "postgres" && u.Scheme != "postgresql" {
		return nil, malformed
	}
	options, optionsErr := url.ParseQuery(u.RawQuery)
	port, portErr := strconv.ParseUint(cmp.Or(u.Port(), "5432"), 10, 16)
	if optionsErr != nil || portErr != nil || port == 0 || u.User.Username() == "" || u.Hostname() == "" || u.Fragment != "" ||
		strings.ContainsAny(u.Host, ",/") || strings.Contains(u.EscapedPath()+u.RawQuery, "@") || strings.Contains(text, "%00") {
		return nil, malformed
	}
	e := &endpoint{
		host: u.Hostname(), address: net.JoinHostPort(u.Hostname(), strconv.FormatUint(port, 10)),
		user: u.User.Username(), database: strings.TrimPrefix(u.Path, "/"),
		sslMode: options.Get("sslmode"), channelBinding: cmp.Or(options.Get("channel_binding"), "prefer"),
		application: cmp.Or(options.Get("application_name"), "shamal"),
	}
	e.password, _ = u.User.Password()
	return e, checkOptions(options)
}

func checkOptions(options url.Values) error {
	for _, name := range slices.Sorted(maps.Keys(options)) {
		switch choices, known := urlOptions[name]; {
		case settingForOption[name] != "":
			return fmt.Errorf("has the option %s; use the setting %s in its place", name, settingForOption[name])
		case !known:
			return fmt.Errorf("has an option other than %s; remove it", strings.Join(slices.Sorted(maps.Keys(urlOptions)), ", "))
		case len(options[name]) > 1:
			return fmt.Errorf("has the option %s twice; remove one", name)
		case choices != nil && !slices.Contains(choices, options.Get(name)):
			return fmt.Errorf("has an unknown %s; %s", name, topology.Hint(options.Get(name), choices))
		}
	}
	return nil
}
