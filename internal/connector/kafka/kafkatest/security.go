package kafkatest

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
)

// The one account, which PLAIN, SCRAM-SHA-256 and SCRAM-SHA-512 all know.
const (
	User     = "tester"
	Password = "open-sesame"
)

// Security is what a client needs for the listeners that have TLS.
type Security struct {
	// SASLAddress wants User and Password, and MutualAddress a client certificate.
	SASLAddress, MutualAddress string
	// Certificate, in PEM, is the broker's own, its authority and the one client's.
	Certificate, Key string
}

func newSecurity(dir, sasl, mutual string) (*Security, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "broker"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
	}
	certificate, certErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, keyErr := x509.MarshalPKCS8PrivateKey(key)
	s := &Security{
		SASLAddress: sasl, MutualAddress: mutual,
		Certificate: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})),
		Key:         string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})),
	}
	return s, errors.Join(certErr, keyErr,
		os.WriteFile(filepath.Join(dir, "key.pem"), []byte(s.Key+s.Certificate), 0o600),
		os.WriteFile(filepath.Join(dir, "trust.pem"), []byte(s.Certificate), 0o600))
}

func securityProperties(dir string) string {
	return fmt.Sprintf(`ssl.keystore.type=PEM
ssl.keystore.location=%[1]s/key.pem
ssl.truststore.type=PEM
ssl.truststore.location=%[1]s/trust.pem
listener.name.mutual.ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.sasl.plain.sasl.jaas.config=%[2]s.plain.PlainLoginModule required user_%[3]s="%[4]s";
listener.name.sasl.scram-sha-256.sasl.jaas.config=%[2]s.scram.ScramLoginModule required;
listener.name.sasl.scram-sha-512.sasl.jaas.config=%[2]s.scram.ScramLoginModule required;
`, dir, "org.apache.kafka.common.security", User, Password)
}

func addAccounts(ctx context.Context, admin *kadm.Client) error {
	// One request may not name a user twice.
	for _, mechanism := range []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512} {
		altered, err := admin.AlterUserSCRAMs(ctx, nil, []kadm.UpsertSCRAM{{User: User, Mechanism: mechanism, Iterations: 4096, Password: Password}})
		if err := errors.Join(err, altered.Error()); err != nil {
			return err
		}
	}
	return nil
}
