package natstest

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nkeys"
)

// Certificate makes one for a name, which is its own authority. It returns a PEM file that has it and its key.
func Certificate(t testing.TB, name string) string {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	self := &x509.Certificate{DNSNames: []string{name}, NotAfter: time.Now().Add(time.Hour)}
	self.Subject.CommonName = name
	signed, err := x509.CreateCertificate(rand.Reader, self, self, public, private)
	must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	path := filepath.Join(t.TempDir(), "both.pem")
	must(t, os.WriteFile(path, append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600))
	return path
}

// Key is an nkey.
type Key struct {
	Public, Seed string
	pair         nkeys.KeyPair
}

// NewKey takes the kind, such as nkeys.PrefixByteUser.
func NewKey(t testing.TB, kind nkeys.PrefixByte) Key {
	t.Helper()
	pair, err := nkeys.CreatePair(kind)
	must(t, err)
	public, err := pair.PublicKey()
	must(t, err)
	seed, err := pair.Seed()
	must(t, err)
	return Key{public, string(seed), pair}
}

func (k Key) issue(t testing.TB, to Key, claims string) string {
	t.Helper()
	encode := base64.RawURLEncoding.EncodeToString
	text := encode([]byte(`{"typ":"JWT","alg":"ed25519-nkey"}`)) + "." + encode(fmt.Appendf(nil, `{"iss":%q,"sub":%q,"nats":{"version":2,%s}}`, k.Public, to.Public, claims))
	signature, err := k.pair.Sign([]byte(text))
	must(t, err)
	return text + "." + encode(signature)
}

// Operator returns the configuration of a server that trusts JWTs, and the text of one user's .creds file.
func Operator(t testing.TB) (config, credentials string) {
	t.Helper()
	operator, user := NewKey(t, nkeys.PrefixByteOperator), NewKey(t, nkeys.PrefixByteUser)
	system, account := NewKey(t, nkeys.PrefixByteAccount), NewKey(t, nkeys.PrefixByteAccount)
	const unlimited = `"subs":-1,"data":-1,"payload":-1`
	config = fmt.Sprintf("operator: %q\nsystem_account: %[2]q\nresolver: MEMORY\nresolver_preload {%[2]s: %q, %s: %q}",
		operator.issue(t, operator, `"type":"operator"`),
		system.Public, operator.issue(t, system, `"type":"account","limits":{`+unlimited+`,"conn":-1,"imports":-1,"exports":-1,"wildcards":true}`),
		account.Public, operator.issue(t, account, `"type":"account","limits":{`+unlimited+`,"conn":-1,"disk_storage":-1,"streams":-1,"consumer":-1}`))
	return config, fmt.Sprintf("-----BEGIN NATS USER JWT-----\n%s\n------END NATS USER JWT------\n\n-----BEGIN USER NKEY SEED-----\n%s\n------END USER NKEY SEED------\n",
		account.issue(t, user, `"type":"user",`+unlimited), user.Seed)
}
