package outbound

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/shamal-stream/shamal/internal/tuple"
)

// headerOverhead is what a header counts for beside its name and value, as in HTTP/2.
const headerOverhead = 32

var (
	token = regexp.MustCompile("^[-!#$%&'*+.^_`|~0-9A-Za-z]+$")
	// framingHeaders decide where a request goes and ends, on a connection that others use next.
	framingHeaders = []string{"Host", "Content-Length", "Transfer-Encoding", "Connection", "Upgrade"}
	defaultPorts   = map[string]string{"http": "80", "https": "443"}
)

// request is what goes into the next round trip.
type request struct {
	method  string
	url     *url.URL
	header  http.Header
	body    []byte
	timeout time.Duration
}

// parse fills r. Its body is still the guest's memory.
func (r *request) parse(encoded []byte) *failure {
	address, ok := tuple.String(field(encoded, "url"))
	if !ok {
		return rejected("the request needs a url, as text")
	}
	if len(address) > maxHeaderSize {
		return rejected("the URL has %d bytes, and the limit is %s", len(address), size(maxHeaderSize))
	}
	target, err := url.Parse(string(address))
	if err != nil || !isUsable(target) {
		return rejected("the URL is not valid: it starts with http:// or https:// and a host, and other text in it is percent-escaped")
	}
	r.url = target
	return cmp.Or(r.parseMethod(field(encoded, "method")), r.parseHeaders(field(encoded, "headers")),
		r.parseBody(field(encoded, "body")), r.parseTimeout(field(encoded, "timeout_ms")))
}

// field takes a key whose value is nil as absent.
func field(encoded []byte, name string) []byte {
	if value, ok := tuple.Field(encoded, name); ok && !bytes.Equal(value, tuple.AppendNil(nil)) {
		return value
	}
	return nil
}

func isUsable(u *url.URL) bool {
	const maxHostSize = 255
	_, err := strconv.ParseUint(cmp.Or(u.Port(), defaultPorts[u.Scheme]), 10, 16)
	// Go would send a space in the query as it is, and so end the target early.
	return err == nil && defaultPorts[u.Scheme] != "" && u.Hostname() != "" && len(u.Hostname()) <= maxHostSize && !strings.Contains(u.RawQuery, " ")
}

// origin is all of a URL that an error may show.
func origin(u *url.URL) string {
	return u.Scheme + "://" + net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), defaultPorts[u.Scheme]))
}

func (r *request) parseMethod(value []byte) *failure {
	const maxMethodSize = 64
	method, ok := tuple.String(value)
	if value != nil && !ok || len(method) > maxMethodSize || len(method) > 0 && !token.Match(method) {
		return rejected("the method must be a word such as GET or POST")
	}
	if r.method = cmp.Or(string(method), http.MethodGet); strings.EqualFold(r.method, http.MethodConnect) {
		return rejected("the method CONNECT is not allowed")
	}
	return nil
}

// parseHeaders names a bad header by its place, since even a name may be a misplaced secret.
func (r *request) parseHeaders(headers []byte) *failure {
	r.header = http.Header{}
	if headers != nil && tuple.Check(headers) != nil {
		return rejected("the headers must be a map of text to text")
	}
	total, place := 0, 0
	for name, encoded := range tuple.Fields(headers) {
		value, isText := tuple.String(encoded)
		place++
		if total += len(name) + len(value) + headerOverhead; total > maxHeaderSize {
			return rejected("the request's headers pass the limit of %s", size(maxHeaderSize))
		}
		key := http.CanonicalHeaderKey(string(name))
		switch {
		case !token.Match(name):
			return rejected("the name of header %d is empty, or has a character that HTTP does not allow", place)
		case !isText || bytes.ContainsFunc(value, func(c rune) bool { return c < ' ' && c != '\t' || c == 0x7f }):
			return rejected("the value of header %d must be text with no line break or other control character", place)
		case slices.Contains(framingHeaders, key):
			return rejected("header %d is one that only the host sets (%s); leave it out", place, strings.Join(framingHeaders, ", "))
		}
		r.header[key] = append(r.header[key], string(value))
	}
	if user := r.url.User; user != nil && r.header["Authorization"] == nil {
		password, _ := user.Password()
		r.header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	r.url.User = nil
	return nil
}

func (r *request) parseBody(value []byte) *failure {
	body, ok := tuple.String(value)
	if !ok && value != nil {
		size, err := msgpack.NewDecoder(bytes.NewReader(value)).DecodeBytesLen()
		if err != nil {
			return rejected("the body must be bytes or text")
		}
		body = value[len(value)-size:]
	}
	if len(body) > maxBodySize {
		return rejected("the request's body has %d bytes, and the limit is %s", len(body), size(maxBodySize))
	}
	r.body = body
	return nil
}

func (r *request) parseTimeout(value []byte) *failure {
	const maxNumberSize = 9
	if r.timeout = defaultTimeout; value == nil {
		return nil
	}
	// JSON is the one form in which every kind of msgpack number reads alike.
	text, _ := tuple.AppendJSON(nil, value[:min(len(value), maxNumberSize)])
	milliseconds, err := strconv.ParseFloat(string(text), 64)
	if err != nil || milliseconds < 0 {
		return rejected("timeout_ms must be a number, 0 or more")
	}
	if milliseconds > 0 {
		r.timeout = time.Duration(min(milliseconds, float64(maxTimeout.Milliseconds())) * float64(time.Millisecond))
	}
	return nil
}

func isRedirect(response *http.Response) bool {
	switch response.StatusCode {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return response.Header.Get("Location") != ""
	}
	return false
}

// follow turns r into the request that a redirect asks for.
func (r *request) follow(redirect *http.Response) *failure {
	next, err := r.url.Parse(redirect.Header.Get("Location"))
	if err != nil || !isUsable(next) {
		return rejected("it redirects to something other than an http or https URL")
	}
	if next.User = nil; origin(next) != origin(r.url) {
		r.header = http.Header{}
	}
	r.url = next
	status := redirect.StatusCode
	if status == http.StatusSeeOther && r.method != http.MethodHead || status < http.StatusSeeOther && r.method == http.MethodPost {
		r.method, r.body = http.MethodGet, nil
		r.header.Del("Content-Type")
		r.header.Del("Content-Encoding")
	}
	return nil
}
