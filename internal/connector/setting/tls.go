package setting

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
)

// TLSSettings are those of a built-in that connects to a server.
var TLSSettings = []Setting{
	{Name: "tls_ca", Type: Text, Help: "The authorities to trust in place of the system's: a PEM file, or PEM text"},
	{Name: "tls_cert", Type: Text, Help: "A client certificate, likewise"},
	{Name: "tls_key", Type: Text, Help: "Its key, likewise"},
	{Name: "tls_server_name", Type: Text, Help: "The name that the server's certificate must have. Default: the host that is dialled"},
}

// encodedKey matches the base64 of PEM or of DER.
var encodedKey = regexp.MustCompile(`^\s*(LS0t|M[C-I])[A-Za-z0-9+/=\s]{60,}$`)

const maxPEMSize = 1 << 20

// TLSGiven reports whether the file has any of TLSSettings.
func (c *Config) TLSGiven() bool {
	for _, s := range TLSSettings {
		if c.Given(s.Name) {
			return true
		}
	}
	return false
}

// TLS reads TLSSettings, and their files through the gate. Call it when a task
// opens, since secrets may not have their values before that.
func (c *Config) TLS() (*tls.Config, error) {
	config := &tls.Config{ServerName: c.Text("tls_server_name"), MinVersion: tls.VersionTLS12}
	authorities, caErr := c.pem("tls_ca")
	certificate, certErr := c.pem("tls_cert")
	key, keyErr := c.pem("tls_key")
	if err := errors.Join(caErr, certErr, keyErr); err != nil {
		return nil, err
	}
	if authorities != nil {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, c.Errorf("tls_ca", "tls_ca holds no certificate; give one in PEM, which starts with -----BEGIN CERTIFICATE-----")
		}
	}
	if certificate != nil || key != nil {
		pair, err := tls.X509KeyPair(certificate, key)
		if err != nil {
			return nil, c.Errorf("tls_cert", "tls_cert and tls_key are not a certificate and its key in PEM: %v", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func (c *Config) pem(name string) ([]byte, error) {
	text := c.Text(name)
	switch {
	case text == "":
		return nil, nil
	case strings.Contains(text, "-----BEGIN "):
		return []byte(text), nil
	case encodedKey.MatchString(text):
		// As a path it would be shown in pieces, which are not redacted.
		return nil, c.Errorf(name, "%s looks like base64, and is not PEM; give the text from -----BEGIN on, or a file's name", name)
	}
	file, err := c.Gate.OpenFile(c.Topology.Abs(text), os.O_RDONLY, 0)
	if err != nil {
		return nil, fmt.Errorf("%s: %s: %w", c.Component.Label(), name, err)
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxPEMSize))
}
