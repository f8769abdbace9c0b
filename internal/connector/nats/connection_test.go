//go:build toolchains

package nats_test

import (
	"crypto/tls"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"

	"github.com/shamal-stream/shamal/internal/connector/connectortest"
	"github.com/shamal-stream/shamal/internal/connector/nats/natstest"
	"github.com/shamal-stream/shamal/internal/grant"
)

func TestEachKindOfSecurityAdmitsTheRightSettingsAndExplainsTheWrong(t *testing.T) {
	t.Parallel()
	user, stranger := natstest.NewKey(t, nkeys.PrefixByteUser), natstest.NewKey(t, nkeys.PrefixByteUser)
	pair, _ := nkeys.FromSeed([]byte(user.Seed))
	operator, credentials := natstest.Operator(t)
	_, strangers := natstest.Operator(t)
	pem, otherPEM := natstest.Certificate(t, "nats.test"), natstest.Certificate(t, "nats.test")
	secure := []nats.Option{nats.Secure(&tls.Config{ServerName: "nats.test"}), nats.RootCAs(pem), nats.ClientCert(pem, pem)}
	listener, trust := fmt.Sprintf("tls {cert_file: %q, key_file: %[1]q, ca_file: %[1]q, ", pem), "tls_server_name: nats.test, tls_ca: "+pem
	const refused = "Authorization Violation"
	for name, c := range map[string]struct {
		server              string
		admin               []nats.Option
		right, wrong, cause string
	}{
		"password":    {`authorization {user: u, password: "p:/w"}`, []nats.Option{nats.UserInfo("u", "p:/w")}, `username: u, password: "p:/w"`, "username: u, password: hush", refused},
		"token":       {"authorization {token: sesame}", []nats.Option{nats.Token("sesame")}, "token: sesame", "token: hush", refused},
		"nkey":        {"authorization {users: [{nkey: " + user.Public + "}]}", []nats.Option{nats.Nkey(user.Public, pair.Sign)}, "nkey: " + user.Seed, "nkey: " + stranger.Seed, refused},
		"credentials": {operator, []nats.Option{nats.UserCredentialBytes([]byte(credentials))}, fmt.Sprintf("credentials: %q", credentials), fmt.Sprintf("credentials: %q", strangers), refused},
		"authority":   {listener + "}", secure, trust, "tls_server_name: nats.test, tls_ca: " + otherPEM, "unknown authority"},
		"name":        {listener + "}", secure, trust, "tls_ca: " + pem, "127.0.0.1"},
		"mutual":      {listener + "verify: true}", secure, trust + ", tls_cert: " + pem + ", tls_key: " + pem, trust, "tls"},
		"first":       {listener + "handshake_first: true}", append(slices.Clone(secure), nats.TLSHandshakeFirst()), trust + ", tls_first: true", "tls_first: true, tls_server_name: other.test, tls_ca: " + pem, "other.test"},
		"plain":       {"", nil, "tls: false", "tls: true", "does not offer it"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := &rig{T: t, server: natstest.Start(t, c.server)}
			r.Client = r.server.Connect(c.admin...)
			r.stream = r.AddStream(jetstream.StreamConfig{})
			r.openBolt(`subject: "@.out", `+c.wrong).replay(`{"n":0}`, c.cause)
			s := r.openSpout(c.wrong)
			s.awaitLog(c.cause)
			r.want(strings.Contains(s.log(), "hush"), false)
			s.close()
			r.openBolt(`subject: "@.out", `+c.right).replay(`{"n":1}`, "ack")
			r.want(r.openSpout(c.right).read(1), counted(1))
		})
	}
}

func TestSpoutNamesThePermissionThatItLacks(t *testing.T) {
	r := newRig(t, `no_auth_user: u
authorization {users: [{user: u, password: p, permissions: {publish: {deny: "$JS.ACK.>"}}}]}`, jetstream.StreamConfig{})
	r.send(`{"n":1}`)
	s := r.openSpout("")
	s.read(1)
	s.settle(s.Messages...)
	s.awaitLog(`Permissions Violation for Publish to "$JS.ACK.`)
}

func TestGateSeesTheNameAndARefusalNamesTheGrant(t *testing.T) {
	r := plainRig(t)
	r.grants = &grant.Grants{}
	r.openBolt(`subject: "@.out"`).replay(`{}`, "--allow-host "+r.server.Address)
	r.openSpout("").awaitLog("--allow-host " + r.server.Address)
	r.grants = &grant.Grants{Hosts: []string{r.server.Address}}
	r.openBolt(`subject: "@.out"`).replay(`{}`, "ack")
	r.openBolt(`subject: "@.out", tls_ca: `+natstest.Certificate(t, "nats.test")).replay(`{}`, "--allow-path")

	r.grants = &grant.Grants{}
	r.server.Address = strings.Replace(r.server.Address, "127.0.0.1", "localhost", 1)
	r.openBolt(`subject: "@.out"`).replay(`{}`, "--allow-host "+r.server.Address)
}

func TestAdvertisedServersTakeOverOnlyIfTheyAreGranted(t *testing.T) {
	t.Parallel()
	servers := natstest.StartCluster(t)
	r := &rig{T: t, server: servers[0], Client: servers[1].Connect()}
	r.stream = r.AddStream(jetstream.StreamConfig{Replicas: 3})
	seed := r.server.Connect().Conn()
	connectortest.Await(t, "the servers to be advertised", func() bool { return len(seed.DiscoveredServers()) == 2 })
	const object = `{"to":"@.out"}`
	r.grants = &grant.Grants{Hosts: []string{r.server.Address}}
	confined := r.openBolt("subject_field: to")
	confined.replay(object, "ack")
	r.grants = &grant.Grants{Hosts: []string{servers[0].Address, servers[1].Address, servers[2].Address}}
	free, s := r.openBolt("subject_field: to, timeout: 2s"), r.openSpout("ack_wait: 1s")
	free.replay(object, "ack")
	s.read(2)

	r.server.Kill()
	confined.replay(object, "--allow-host 127.0.0.1:")
	free.replay(`{"to":"@.out","last":true}`, "ack")
	s.await("the last message", func() bool { return strings.Contains(strings.Join(s.read(0), ""), "last") })
}
