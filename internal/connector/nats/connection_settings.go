package nats

import (
	"errors"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/shamal-stream/shamal/internal/connector/setting"
	"github.com/shamal-stream/shamal/internal/topology"
)

var serversSetting = setting.Setting{Name: "servers", Type: setting.TextList, Required: true, Help: "One or more of the cluster's servers, as `HOST:PORT`, `nats://HOST:PORT` or `tls://HOST:PORT`"}

var securitySettings = slices.Concat([]setting.Setting{
	{Name: "username", Type: setting.Text, Help: "To sign in with a password"},
	{Name: "password", Type: setting.Text, Help: "For `username`"},
	{Name: "token", Type: setting.Text, Help: "To sign in with a token"},
	{Name: "nkey", Type: setting.Text, Help: "To sign in with a user's seed, which starts with `SU`"},
	{Name: "credentials", Type: setting.Text, Help: "To sign in with a JWT: the text of a `.creds` file"},
	{Name: "tls", Type: setting.Bool, Default: false, Help: "Connect with TLS. A `tls://` server or any `tls_` setting also turns it on"},
	{Name: "tls_first", Type: setting.Bool, Default: false, Help: "Begin TLS before the greeting, for a server with `handshake_first`"},
}, setting.TLSSettings)

// servers also takes a list with commas, as NATS's own tools do.
func servers(config *setting.Config) (addresses []string, secure bool) {
	for _, text := range config.TextList("servers") {
		for address := range strings.SplitSeq(text, ",") {
			address, isTLS := strings.CutPrefix(strings.TrimSpace(address), "tls://")
			addresses, secure = append(addresses, strings.TrimPrefix(address, "nats://")), secure || isTLS
		}
	}
	return addresses, secure
}

func wantsTLS(config *setting.Config) bool {
	_, secure := servers(config)
	return secure || config.Bool("tls") || config.Bool("tls_first") || config.TLSGiven()
}

func isAddress(address string) bool {
	host, port, _ := net.SplitHostPort(address)
	number, err := strconv.ParseUint(port, 10, 16)
	return err == nil && number > 0 && host != "" && !strings.ContainsAny(host, "/@?#, ")
}

func checkConnection(config *setting.Config) error {
	var problems []error
	addresses, _ := servers(config)
	for i, address := range addresses {
		if !topology.HasSecret(address) && !isAddress(address) {
			// It is not shown, since it may hold a password.
			problems = append(problems, config.Errorf("servers", "server %d is not HOST:PORT; write one such as nats://localhost:4222, and give a password or token in its own setting", i+1))
		}
	}
	if config.Given("username") != config.Given("password") {
		problems = append(problems, config.Errorf("username", "username and password go together; give both or neither"))
	}
	ways := slices.DeleteFunc([]string{"username", "token", "nkey", "credentials"}, func(name string) bool { return !config.Given(name) })
	if len(ways) > 1 {
		problems = append(problems, config.Errorf(ways[1], "%s and %s are different ways to sign in; keep one", ways[0], ways[1]))
	} else if !topology.HasSecret(config.Text("nkey") + config.Text("credentials")) {
		_, err := signIn(config)
		problems = append(problems, err)
	}
	if config.Given("tls") && !config.Bool("tls") && wantsTLS(config) {
		problems = append(problems, config.Errorf("tls", "tls is false, but there is a tls:// server or a tls_ setting; remove one or the other"))
	}
	return errors.Join(problems...)
}

// signIn takes keys as text alone, since the client's own options for them read files.
func signIn(config *setting.Config) (nats.Option, error) {
	switch {
	case config.Given("nkey"):
		pair, public, ok := userKey(config.Text("nkey"))
		if !ok {
			return nil, config.Errorf("nkey", "nkey is not a user's seed; give the text that starts with SU, and not a file's name")
		}
		return nats.Nkey(public, pair.Sign), nil
	case config.Given("credentials"):
		text := config.Text("credentials")
		pair, _, ok := userKey(text)
		jwt, err := nkeys.ParseDecoratedJWT([]byte(text))
		if !ok || err != nil || !strings.Contains(text, "BEGIN NATS USER JWT") {
			return nil, config.Errorf("credentials", "credentials lacks a user's JWT or seed; give the whole text of a .creds file, and not its name")
		}
		return nats.UserJWT(func() (string, error) { return jwt, nil }, pair.Sign), nil
	case config.Given("token"):
		return nats.Token(config.Text("token")), nil
	}
	return nats.UserInfo(config.Text("username"), config.Text("password")), nil
}

func userKey(text string) (pair nkeys.KeyPair, public string, ok bool) {
	pair, err := nkeys.ParseDecoratedUserNKey([]byte(strings.TrimSpace(text) + "\n"))
	if err == nil {
		public, err = pair.PublicKey()
	}
	return pair, public, err == nil
}
