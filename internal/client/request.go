package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/shamal-stream/shamal/internal/api"
)

const (
	// readTimeout is added to the time that a GET asks the server to wait.
	readTimeout = 30 * time.Second
	// writeTimeout has room for a large module to be sent and checked.
	writeTimeout = 10 * time.Minute
	// rateLimitWait bounds how long one call waits for its tenant's quota of requests.
	rateLimitWait = time.Minute
)

// request is a call, which can be made again on another server.
type request struct {
	method string
	// path has the segments after api.Prefix, not yet escaped.
	path  []string
	query url.Values
	// tenant, if set, takes the place of the client's.
	tenant string
	// wait is the seconds that the server may hold the request.
	wait int
	// The body is document as JSON, or else module.
	document any
	module   *io.SectionReader
	// reply receives the answer, which must have the key proof to be taken for
	// Shamal's. With no reply, the answer must be 204.
	reply any
	proof string
}

// outage is a failure that another server, or a later try, may not have.
type outage struct {
	error
	// sent is false only if the server cannot have seen the request.
	sent bool
}

func (o *outage) Unwrap() error { return o.error }

// call makes a request whose answer is a T.
func call[T any](ctx context.Context, c *Client, proof string, r request) (T, error) {
	var reply T
	r.reply, r.proof = &reply, proof
	err := c.do(ctx, r)
	return reply, err
}

// do waits out the tenant's quota of requests, whatever the method: a request past it did nothing.
func (c *Client) do(ctx context.Context, r request) error {
	for _, segment := range r.path {
		// These would lead to another route, however they were escaped.
		if segment == "" || segment == "." || segment == ".." {
			return api.Errorf(api.BadRequest, "%q is not a name", segment)
		}
	}
	// What belongs to the whole cluster is asked for in no tenant's name.
	if r.path[0] != "tenants" && r.path[0] != "machines" {
		r.tenant = cmp.Or(r.tenant, c.tenant)
	}
	if !isWord(r.tenant) {
		return api.Errorf(api.BadRequest, "%q is not the name of a tenant", r.tenant)
	}
	deadline := time.Now().Add(rateLimitWait)
	for pause := leastPause; ; pause = min(2*pause, mostPause) {
		err := c.tryEach(ctx, r)
		if !hasCode(err, api.RateLimited) {
			return err
		} else if time.Now().After(deadline) {
			return fmt.Errorf("gave up after %s: %w", rateLimitWait, err)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause/2 + rand.N(pause)): // Commands that began together must not stay in step.
		}
	}
}

// tryEach tries each server at most once.
func (c *Client) tryEach(ctx context.Context, r request) error {
	var failures []error
	first := int(c.preferred.Load())
	for i := range c.servers {
		index := (first + i) % len(c.servers)
		err := c.try(ctx, c.servers[index], r)
		if err != nil && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		down, isOutage := errors.AsType[*outage](err)
		if !isOutage {
			c.preferred.Store(int64(index))
			return err
		}
		if down.sent && r.method != http.MethodGet {
			if _, answered := errors.AsType[*api.Error](err); answered {
				return err
			}
			return fmt.Errorf("%w; the request may have been carried out, so look before you repeat it", err)
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

func (c *Client) try(ctx context.Context, server *url.URL, r request) error {
	limit := writeTimeout
	if r.method == http.MethodGet {
		limit = readTimeout + time.Duration(r.wait)*time.Second
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it took more than %s", limit))
	defer cancel()
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	outgoing, err := r.build(ctx, server)
	if err != nil {
		return err
	}
	if c.token != "" {
		outgoing.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.http.Do(outgoing)
	if err != nil {
		return noAnswer(server, err, connected.Load())
	}
	defer response.Body.Close()
	return r.read(server, response)
}

func (r request) build(ctx context.Context, server *url.URL) (*http.Request, error) {
	target := server.String() + api.Prefix
	for _, segment := range r.path {
		target += "/" + url.PathEscape(segment)
	}
	if len(r.query) > 0 {
		target += "?" + r.query.Encode()
	}
	var body io.Reader
	header := http.Header{"Accept": {jsonType}, "User-Agent": {"shamal"}}
	if r.tenant != "" {
		header.Set(api.TenantHeader, r.tenant)
	}
	if r.document != nil {
		text, err := json.Marshal(r.document)
		if err != nil {
			return nil, err
		}
		body = bytes.NewReader(text)
		header.Set("Content-Type", jsonType)
	}
	outgoing, err := http.NewRequestWithContext(ctx, r.method, target, body)
	if err != nil {
		return nil, err
	}
	if r.module != nil && r.module.Size() > 0 {
		outgoing.ContentLength = r.module.Size()
		outgoing.Body = io.NopCloser(io.NewSectionReader(r.module, 0, r.module.Size()))
		header.Set("Expect", "100-continue")
	}
	if r.module != nil {
		header.Set("Content-Type", "application/wasm")
	}
	outgoing.Header = header
	return outgoing, nil
}

// noAnswer explains an error of the transport.
func noAnswer(server *url.URL, err error, sent bool) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	remedy := "check that the server is running, and that --server or SHAMAL_SERVER names it"
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		remedy = "use a host name that its certificate has, and name the certificate that signed it with --ca-file"
	}
	switch {
	case errors.Is(err, http.ErrSchemeMismatch):
		err = fmt.Errorf("%s does not speak TLS; start its URL with http://", server)
	case sent && strings.Contains(err.Error(), "malformed HTTP"):
		return notShamal(server, "its answer is not HTTP")
	case sent:
		err = fmt.Errorf("no answer from %s: %w", server, err)
	default:
		err = fmt.Errorf("cannot reach %s: %w; %s", server, err, remedy)
	}
	return &outage{err, sent}
}
