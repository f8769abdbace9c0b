package shamal

import (
	"strings"
	"time"

	"github.com/shamal-stream/shamal/guest-sdk/go/internal/abi"
)

// Request is an HTTP request, made by [Get], [Post] or [NewRequest]. Its methods
// change it and return it.
type Request struct {
	method, url string
	headers     []Field
	body        []byte
	timeout     time.Duration
	// network is set by NewRequest alone, so that a guest that makes no request imports nothing for HTTP.
	network func(*Task) abi.Network
}

// NewRequest makes a request. Use [Escape] for text that goes into its URL.
func NewRequest(method, url string) *Request {
	return &Request{method: method, url: url, network: (*Task).network}
}

// Get makes a GET request.
func Get(url string) *Request { return NewRequest("GET", url) }

// Post makes a POST request.
func Post(url string, body []byte) *Request { return NewRequest("POST", url).Body(body) }

// Header sets a header, in place of any of that name.
func (r *Request) Header(name, value string) *Request {
	for i := range r.headers {
		if lower(r.headers[i].key()) == lower(name) {
			r.headers[i] = String(name, value)
			return r
		}
	}
	r.headers = append(r.headers, String(name, value))
	return r
}

// Body sets the body, which is copied when the request is sent.
func (r *Request) Body(body []byte) *Request {
	r.body = body
	return r
}

// Timeout bounds the whole exchange. The default is 10 s, and the most a minute.
func (r *Request) Timeout(timeout time.Duration) *Request {
	r.timeout = timeout
	return r
}

func (r *Request) encode() []byte {
	milliseconds := (min(max(r.timeout, 0), time.Hour) + time.Millisecond - 1) / time.Millisecond
	return appendMap(make([]byte, 0, 256+len(r.body)), []Field{
		String("url", r.url), String("method", r.method), Map("headers", r.headers...),
		Bytes("body", r.body), Int("timeout_ms", milliseconds),
	})
}

// Escape percent-escapes text for one segment of a URL's path, or one name or
// value of its query. A server may still take a whole segment of ".." as a step up.
func Escape(text string) string {
	const hex = "0123456789ABCDEF"
	escaped := make([]byte, 0, len(text))
	for _, c := range []byte(text) {
		if 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || strings.IndexByte("-._~", c) >= 0 {
			escaped = append(escaped, c)
		} else {
			escaped = append(escaped, '%', hex[c>>4], hex[c&15])
		}
	}
	return string(escaped)
}

// lower spares guests the Unicode tables of strings.ToLower.
func lower(name string) string {
	b := []byte(name)
	for i, c := range b {
		if 'A' <= c && c <= 'Z' {
			b[i] = c | 0x20
		}
	}
	return string(b)
}
