package postgrestest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"
)

// The server's own time zone is not UTC, so that a client which depends on it is found out.
const configuration = `listen_addresses = '127.0.0.1'
unix_socket_directories = ''
fsync = off
shared_buffers = 32MB
dynamic_shared_memory_type = mmap
timezone = 'Asia/Tokyo'
ssl = on
ssl_ca_file = 'server.crt'
`

const access = "hostssl all " + CertificateUser + " 127.0.0.1/32 cert\nhost all all 127.0.0.1/32 scram-sha-256\n"

func (s *Server) initialise() error {
	if err := errors.Join(handOver(s.dir), s.write("password", Password), s.certify()); err != nil {
		return err
	}
	initdb := s.command("initdb", "--pgdata=data", "--username="+User, "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C", "--no-sync")
	if said, err := initdb.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, said)
	}
	return errors.Join(s.write("data/postgresql.conf", configuration), s.write("data/pg_hba.conf", access),
		s.write("data/server.crt", s.Certificate), s.write("data/server.key", s.Key))
}

func (s *Server) write(name, text string) error {
	path := filepath.Join(s.dir, name)
	return errors.Join(os.WriteFile(path, []byte(text), 0o600), handOver(path))
}

func handOver(path string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return os.Chown(path, nobody, nobody)
}

func (s *Server) certify() error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	self := x509.Certificate{IPAddresses: []net.IP{{127, 0, 0, 1}}, NotBefore: time.Now().AddDate(0, 0, -1), NotAfter: time.Now().AddDate(0, 0, 1)}
	self.Subject.CommonName = CertificateUser
	signed, err := x509.CreateCertificate(rand.Reader, &self, &self, &key.PublicKey, key)
	if err != nil {
		return err
	}
	secret, err := x509.MarshalECPrivateKey(key)
	s.Certificate, s.Key = armour("CERTIFICATE", signed), armour("EC PRIVATE KEY", secret)
	return err
}

func armour(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}
