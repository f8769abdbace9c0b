// Package client calls nimbus's API, on whichever of several servers answers.
// It knows nothing of flags or terminals.
package client

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"
)

// DefaultServer is where `shamal server` listens unless it is told otherwise.
const DefaultServer = "http://127.0.0.1:" + defaultPort

const (
	defaultPort = "7627"
	// connectTimeout is what a machine that is down costs before the next is tried.
	connectTimeout = 5 * time.Second
	// continueTimeout is how long an upload waits to be refused before it starts.
	continueTimeout = 3 * time.Second
)

// Config says where the cluster is, and who is calling.
type Config struct {
	// Servers are URLs of one cluster, as people type them. Default: DefaultServer.
	Servers []string
	Token   string
	// Tenant is whom the operator's token acts for. Default: the token's own.
	Tenant string
	// CAFile holds the PEM certificates to trust in place of the system's.
	CAFile string
	// AllowCleartext lets Token go over http:// to another machine.
	AllowCleartext bool
	// Retrying, if set, hears the first error of each outage that Await or FollowLogs rides out.
	Retrying func(error)
}

// Client has a method for each route. An error that the server gave is an
// *api.Error. Several goroutines may use it.
type Client struct {
	servers  []*url.URL
	token    string
	tenant   string
	http     *http.Client
	retrying func(error)
	// preferred is the index of the server to try first: the last that answered.
	preferred atomic.Int64
}

// New checks the configuration, and connects to nothing.
func New(config Config) (*Client, error) {
	c := &Client{token: strings.TrimSpace(config.Token), tenant: config.Tenant, retrying: config.Retrying}
	if !isWord(c.token) {
		return nil, errors.New("the token holds white space or a character that no token has; give the token alone, as it is in the server's admin.token")
	}
	var err error
	if c.servers, err = parseServers(config.Servers); err != nil {
		return nil, err
	}
	for _, server := range c.servers {
		if server.Scheme == "http" && !IsLoopback(server.Hostname()) && c.token != "" && !config.AllowCleartext {
			return nil, fmt.Errorf("the token would go to %s unencrypted; use https://, or pass --allow-cleartext on a network that you trust", server)
		}
	}
	roots, err := ReadRoots(config.CAFile)
	if err != nil {
		return nil, err
	}
	c.http = &http.Client{
		Transport: &http.Transport{
			Proxy:                 http.ProxyFromEnvironment,
			DialContext:           (&net.Dialer{Timeout: connectTimeout}).DialContext,
			TLSClientConfig:       &tls.Config{RootCAs: roots},
			TLSHandshakeTimeout:   connectTimeout,
			ExpectContinueTimeout: continueTimeout,
			IdleConnTimeout:       30 * time.Second,
		},
		// A redirect could take the token elsewhere, or turn an order into a GET.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return c, nil
}

// isWord reports whether text reaches a server unchanged in a header.
func isWord(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' })
}

// Close ends the connections that are not in use.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// ReadRoots returns nil, which means the system's, when there is no file.
func ReadRoots(path string) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the CA file: %w", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("the CA file %s holds no PEM certificate; name the certificate that signed the server's", path)
	}
	return roots, nil
}
