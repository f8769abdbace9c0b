//go:build toolchains && linux

package cluster_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"
)

// These are in the site's directory, where its processes run.
const (
	authorityFile = "authority.pem"
	certFile      = "cert.pem"
	keyFile       = "key.pem"
)

// issueCertificate writes an authority, and one certificate that serves as host's and as a client's.
func (s *site) issueCertificate(host string) *tls.Config {
	s.t.Helper()
	authority, authorityKey := s.sign(authorityFile, &x509.Certificate{IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}, nil, nil)
	leaf, key := s.sign(certFile, &x509.Certificate{
		IPAddresses: []net.IP{net.ParseIP(host)}, KeyUsage: x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}, authority, authorityKey)
	keyBytes, err := x509.MarshalPKCS8PrivateKey(key)
	s.must(err)
	s.write(keyFile, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyBytes})))
	roots := x509.NewCertPool()
	roots.AddCert(authority)
	return &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{{Certificate: [][]byte{leaf.Raw}, PrivateKey: key}}}
}

// sign makes a certificate its own issuer if it is given none.
func (s *site) sign(file string, template, issuer *x509.Certificate, issuerKey *ecdsa.PrivateKey) (*x509.Certificate, *ecdsa.PrivateKey) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	s.must(err)
	template.Subject, template.NotBefore, template.NotAfter = pkix.Name{CommonName: file}, time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	if issuer == nil {
		issuer, issuerKey = template, key
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, issuer, key.Public(), issuerKey)
	s.must(err)
	s.write(file, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})))
	certificate, err := x509.ParseCertificate(signed)
	s.must(err)
	return certificate, key
}
