// Package keyedtls makes TLS from a shared secret, for machines that have no
// certificates. It knows nothing of who the peers are, or how they got the secret.
package keyedtls

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"math/big"
	"time"
)

const (
	// minSecret resists guessing: anyone who connects sees the public key, and
	// can try secrets against it at leisure.
	minSecret = 16
	// keyLabel keeps this key apart from other uses of the secret. Releases
	// with different labels cannot connect.
	keyLabel = "shamal keyedtls 1"
)

var errStranger = errors.New("the other end does not hold the same secret; check that both belong to one cluster")

// Config returns a TLS 1.3 configuration, for clients and servers alike, in
// which both ends prove that they hold secret: at least 16 random bytes. Host
// names and clocks play no part, and holders cannot be told from one another.
func Config(secret []byte) (*tls.Config, error) {
	if len(secret) < minSecret {
		return nil, fmt.Errorf("the secret for TLS has %d bytes, but needs at least %d random ones", len(secret), minSecret)
	}
	seed, err := hkdf.Key(sha256.New, secret, nil, keyLabel, ed25519.SeedSize)
	if err != nil {
		return nil, fmt.Errorf("deriving a TLS key: %w", err)
	}
	key := ed25519.NewKeyFromSeed(seed)
	public := key.Public().(ed25519.PublicKey)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1),
		Subject:      pkix.Name{CommonName: "shamal"},
		NotBefore:    time.Unix(0, 0),
		NotAfter:     time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC),
		KeyUsage:     x509.KeyUsageDigitalSignature,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, key)
	if err != nil {
		return nil, fmt.Errorf("making a TLS certificate: %w", err)
	}
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		Certificates:           []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}},
		SessionTicketsDisabled: true,
		// These two leave out only chains, names and dates. The handshake still
		// makes the peer sign with its certificate's key, which is checked below.
		ClientAuth:         tls.RequireAnyClientCert,
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 || !public.Equal(state.PeerCertificates[0].PublicKey) {
				return errStranger
			}
			return nil
		},
	}, nil
}
