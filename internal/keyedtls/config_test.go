package keyedtls

import (
	"crypto/ed25519"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"
)

const secret, otherSecret = "0123456789abcdef", "0123456789abcdeg"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func config(t *testing.T, secret string) *tls.Config {
	c, err := Config([]byte(secret))
	must(t, err)
	return c
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// connect has each end send a byte and read one, over a socket.
func connect(t *testing.T, client, server *tls.Config) (state tls.ConnectionState, clientErr, serverErr error) {
	listener := listen(t)
	dialed, err := net.Dial("tcp", listener.Addr().String())
	must(t, err)
	defer dialed.Close()
	accepted, err := listener.Accept()
	must(t, err)
	defer accepted.Close()
	exchange := func(conn *tls.Conn) error {
		_ = conn.SetDeadline(time.Now().Add(20 * time.Second))
		_, err := conn.Write([]byte{1})
		if err == nil {
			_, err = io.ReadFull(conn, make([]byte, 1))
		}
		return err
	}
	done := make(chan error, 1)
	go func() { done <- exchange(tls.Server(accepted, server)) }()
	conn := tls.Client(dialed, client)
	clientErr = exchange(conn)
	return conn.ConnectionState(), clientErr, <-done
}

func TestHoldersConnectWhateverTheClockOrNameAndNeverResume(t *testing.T) {
	client, server := config(t, secret), config(t, secret)
	client.ServerName, client.ClientSessionCache = "any.invalid", tls.NewLRUClientSessionCache(1)
	client.Time = func() time.Time { return time.Unix(-1e9, 0) }
	server.Time = func() time.Time { return time.Unix(1e12, 0) }
	for range 2 {
		state, clientErr, serverErr := connect(t, client, server)
		must(t, errors.Join(clientErr, serverErr))
		if state.Version != tls.VersionTLS13 || state.DidResume {
			t.Errorf("the version is %x, and resumed is %t", state.Version, state.DidResume)
		}
	}
}

// The other end checks nothing here, so that each refusal is the holder's own.
func TestEachEndRefusesAPeerWithoutTheSecret(t *testing.T) {
	holder := config(t, secret)
	for name, c := range map[string]struct {
		spoil func(*tls.Config)
		want  string
	}{
		"another secret": {func(*tls.Config) {}, "the same secret"},
		"the right certificate without its key": {
			func(c *tls.Config) { c.Certificates[0].Certificate = holder.Certificates[0].Certificate }, "invalid signature",
		},
		"the right certificate second in a chain": {func(c *tls.Config) {
			c.Certificates[0].Certificate = append(c.Certificates[0].Certificate, holder.Certificates[0].Certificate...)
		}, "the same secret"},
		"no certificate": {func(c *tls.Config) { c.Certificates = nil }, "tls: "},
		"TLS 1.2": {func(c *tls.Config) {
			c.Certificates, c.MinVersion, c.MaxVersion = holder.Certificates, tls.VersionTLS12, tls.VersionTLS12
		}, "version"},
	} {
		t.Run(name, func(t *testing.T) {
			peer := config(t, otherSecret)
			peer.VerifyConnection = nil
			c.spoil(peer)
			_, asClient, _ := connect(t, holder, peer)
			_, _, asServer := connect(t, peer, holder)
			for role, err := range map[string]error{"client": asClient, "server": asServer} {
				if err == nil || !strings.Contains(err.Error(), c.want) {
					t.Errorf("as a %s the holder got %v, want %q", role, err, c.want)
				}
			}
		})
	}
}

func TestHTTP(t *testing.T) {
	listener := listen(t)
	server := &http.Server{
		TLSConfig: config(t, secret),
		Handler:   http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Proto) }),
	}
	done := make(chan error, 1)
	go func() { done <- server.ServeTLS(listener, "", "") }()
	defer func() { _ = server.Close(); <-done }()
	get := func(secret string, http2 bool) (string, error) {
		client := http.Client{Transport: &http.Transport{TLSClientConfig: config(t, secret), ForceAttemptHTTP2: http2}}
		defer client.CloseIdleConnections()
		response, err := client.Get("https://" + listener.Addr().String())
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		return string(body), err
	}
	for want, http2 := range map[string]bool{"HTTP/1.1": false, "HTTP/2.0": true} {
		if got, err := get(secret, http2); got != want || err != nil {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	}
	if _, err := get(otherSecret, false); !errors.Is(err, errStranger) {
		t.Errorf("another secret gave %v", err)
	}
}

func TestAShortSecretIsRefused(t *testing.T) {
	if _, err := Config([]byte(secret[1:])); err == nil || !strings.Contains(err.Error(), "has 15 bytes, but needs at least 16") {
		t.Errorf("got %v", err)
	}
}

// Machines of different releases connect only while this holds.
func TestTheKeyOfASecretNeverChanges(t *testing.T) {
	const want = "5b8c13f372d4a146e74f1e30d59ffcc9ac537b3f56f039bf034b20caecb7bf10"
	if got := hex.EncodeToString(config(t, secret).Certificates[0].PrivateKey.(ed25519.PrivateKey).Seed()); got != want {
		t.Errorf("the seed is %s, want %s", got, want)
	}
}
