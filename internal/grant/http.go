package grant

import (
	"cmp"
	"net"
	"net/http"
	"net/url"
	"time"
)

const (
	// connsPerHost lets eight tasks each keep 64 requests in flight over HTTP/1.
	connsPerHost     = 512
	idleConns        = 2 * connsPerHost
	idleTimeout      = 90 * time.Second
	handshakeTimeout = 10 * time.Second
	maxHeaderSize    = 64 << 10
	// pingAfter finds a dead HTTP/2 connection, which every request would otherwise go on sharing.
	pingAfter = 15 * time.Second
	// streamWindow is what HTTP/2 buffers of a body that nobody reads yet. Go's default is 4 MiB.
	streamWindow = 256 << 10
)

// Transport returns the gate's one pool of HTTP connections. It uses no proxy,
// and checks the grants on every round trip, and so on every redirect.
func (g *Gate) Transport() http.RoundTripper { return g.transport }

type transport struct {
	gate *Gate
	pool *http.Transport
}

func newTransport(g *Gate) *transport {
	return &transport{gate: g, pool: &http.Transport{
		DialContext: g.DialContext, ForceAttemptHTTP2: true,
		HTTP2:           &http.HTTP2Config{SendPingTimeout: pingAfter, MaxReceiveBufferPerStream: streamWindow},
		MaxConnsPerHost: connsPerHost, MaxIdleConnsPerHost: connsPerHost, MaxIdleConns: idleConns,
		IdleConnTimeout: idleTimeout, TLSHandshakeTimeout: handshakeTimeout, MaxResponseHeaderBytes: maxHeaderSize,
	}}
}

// RoundTrip checks the name and port. A pooled connection's address needs no
// check here, since Set closes the connection when that loses its grant.
func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := t.check(request.URL); err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, err
	}
	response, err := t.pool.RoundTrip(request)
	if err != nil {
		return nil, cmp.Or(t.check(request.URL), err)
	}
	return response, nil
}

func (t *transport) check(u *url.URL) error {
	p := t.gate.policy.Load()
	if p == nil {
		return nil
	}
	port := "80"
	if u.Scheme == "https" {
		port = "443"
	}
	_, err := p.checkAddress(net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port)))
	return err
}

// CloseIdleConnections serves the method of http.Client.
func (t *transport) CloseIdleConnections() { t.pool.CloseIdleConnections() }
