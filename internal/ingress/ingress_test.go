package ingress

import (
	"bufio"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shamal-stream/shamal/internal/connector/connectortest"
	"github.com/shamal-stream/shamal/internal/connector/web"
	"github.com/shamal-stream/shamal/internal/wait"
)

type call = func(context.Context, web.Task, []byte) web.Answer

func measure(_ context.Context, _ web.Task, body []byte) web.Answer {
	return web.Answer{Status: http.StatusOK, Text: fmt.Append(nil, len(body))}
}

// porch is a door on a socket. Each path is a tenant, and all have the same spout.
type porch struct {
	*testing.T
	*Door
	address string
}

func newPorch(t *testing.T, e web.Entrance, serve call) porch {
	e.HMACHeader, e.Tasks, e.Timeout = "X-Hub-Signature-256", 3, max(e.Timeout, time.Millisecond)
	return porchOf(t, func(tenant string) (*Spout, error) { return &Spout{Entrance: &e, Tenant: tenant, Call: serve}, nil })
}

func porchOf(t *testing.T, find func(tenant string) (*Spout, error)) porch {
	door := new(Door)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		door.Serve(w, r, func(context.Context, bool) (*Spout, error) { return find(r.URL.Path[1:]) })
	}))
	t.Cleanup(server.Close)
	return porch{t, door, server.Listener.Addr().String()}
}

// begin states a length, which is chunked if negative, and sends text.
func (p porch) begin(tenant, header string, length int, text string) net.Conn {
	p.Helper()
	framing := fmt.Sprint("Content-Length: ", length)
	if length < 0 {
		framing, text = "Transfer-Encoding: chunked", fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", len(text), text)
	}
	connection, err := net.Dial("tcp", p.address)
	if err == nil {
		p.Cleanup(func() { connection.Close() })
		_ = connection.SetDeadline(time.Now().Add(time.Minute))
		_, err = fmt.Fprintf(connection, "POST /%s HTTP/1.1\r\nHost: door\r\n%s\r\n%s\r\n\r\n%s", tenant, header, framing, text)
	}
	if err != nil {
		p.Fatal(err)
	}
	return connection
}

func (p porch) wants(connection net.Conn, status int, text string) {
	p.Helper()
	response, err := http.ReadResponse(bufio.NewReader(connection), nil)
	if err != nil {
		p.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	if retry := response.Header.Get("Retry-After") != ""; response.StatusCode != status || !strings.Contains(string(body), text) || retry != (status == 429 || status == 503) {
		p.Errorf("got %s %v %s, want %d %s", response.Status, response.Header, body, status, text)
	}
}

func (p porch) post(tenant, header, body string, status int, text string) {
	p.Helper()
	p.wants(p.begin(tenant, header, len(body), body), status, text)
}

func (p porch) awaitHeld(a *allowance, bytes int) {
	p.Helper()
	connectortest.Await(p, fmt.Sprint(bytes, " bytes to be held"), func() bool {
		a.mu.Lock()
		defer a.mu.Unlock()
		return a.total == bytes && (bytes > 0 || len(a.byTenant) == 0)
	})
}

const bearer, signed = "Authorization: Bearer t", "X-Hub-Signature-256: "

func sign(key, body string) []byte {
	digest := hmac.New(sha256.New, []byte(key))
	digest.Write([]byte(body))
	return digest.Sum(nil)
}

func signature(key, body string) string {
	return signed + "sha256=" + hex.EncodeToString(sign(key, body))
}

func TestOnlyTheRightCredentialGetsIn(t *testing.T) {
	t.Parallel()
	// The second test case of RFC 4231.
	const key, body, digest = "Jefe", "what do ya want for nothing?", "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"
	both := newPorch(t, web.Entrance{Token: "t", HMACSecret: key, MaxBody: 100, Timeout: time.Minute}, measure)
	for _, header := range []string{bearer, "Authorization: bearer  t", signed + "sha256=" + digest, signed + digest, signed + base64.StdEncoding.EncodeToString(sign(key, body))} {
		both.post("a", header, body, 200, "28")
	}
	for _, header := range []string{bearer + "t", "Authorization: Basic t", signature(key, body+" "), signature("other", body), signed + digest[:62]} {
		both.post("a", header, body, 401, "no http spout")
	}
	newPorch(t, web.Entrance{Token: "t", MaxBody: 100}, measure).post("a", signature("", body), body, 401, "")
	newPorch(t, web.Entrance{HMACSecret: key, MaxBody: 100}, measure).post("a", "Authorization: Bearer ", body, 401, "")
	open := newPorch(t, web.Entrance{MaxBody: 100, Timeout: time.Minute}, measure)
	open.post("a", "Accept: */*", body, 200, "28")
	open.post("a", "Origin: https://example.com", body, 403, "web page")
}

func TestABodyPastTheLimitIsRefused(t *testing.T) {
	t.Parallel()
	p := newPorch(t, web.Entrance{Token: "t", HMACSecret: "s", MaxBody: 4, Timeout: time.Minute}, measure)
	p.wants(p.begin("a", bearer, 5, ""), 413, "5 bytes, and the limit is 4")
	p.wants(p.begin("a", signature("s", ""), web.MaxBody+1, ""), 413, fmt.Sprint(web.MaxBody))
	for _, header := range []func(string) string{func(string) string { return bearer }, func(body string) string { return signature("s", body) }} {
		p.wants(p.begin("a", header("12345"), -1, "12345"), 413, "the limit is 4")
		p.wants(p.begin("a", header("1234"), -1, "1234"), 200, "4")
	}
	p.awaitHeld(&p.proven, 0)
}

func TestOneTenantsRequestsDoNotCrowdOutAnothers(t *testing.T) {
	t.Parallel()
	const each = tenantMemory / 16
	p := newPorch(t, web.Entrance{Token: "t", MaxBody: 10, MaxReply: each - requestOverhead - 2, Timeout: time.Minute}, measure)
	var held []net.Conn
	for range 16 {
		held = append(held, p.begin("a", bearer, 2, "{"))
	}
	p.awaitHeld(&p.proven, tenantMemory)
	p.post("a", bearer, "{}", 429, "too many requests")
	p.post("b", bearer, "{}", 200, "2")
	for _, connection := range held {
		connection.Close()
	}
	p.awaitHeld(&p.proven, 0)
	p.post("a", bearer, "{}", 200, "2")
}

func TestUncheckedBodiesAreBoundedAndShutOutNoSmallRequest(t *testing.T) {
	t.Parallel()
	p := newPorch(t, web.Entrance{Token: "t", HMACSecret: "s", MaxBody: web.MaxBody, Timeout: time.Minute}, measure)
	const size = unprovenTenantMemory/4 + freeBody
	large := strings.Repeat(" ", size)
	var held []net.Conn
	for range 4 {
		held = append(held, p.begin("a", signature("wrong", ""), size+1, large))
	}
	p.awaitHeld(&p.unproven, unprovenTenantMemory)
	p.post("a", signature("wrong", large), large, 401, "")
	p.post("a", signature("s", large), large, 429, "")
	p.post("a", signature("s", large[:freeBody]), large[:freeBody], 200, fmt.Sprint(freeBody))
	p.post("a", bearer, large, 200, fmt.Sprint(size))
	p.post("b", signature("s", large), large, 200, fmt.Sprint(size))
	for _, connection := range held {
		connection.Close()
	}
	p.awaitHeld(&p.unproven, 0)
	p.awaitHeld(&p.proven, 0)
}

func TestARequestIsOfferedAgainOnlyIfNothingWasTaken(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ said, times, status, calls int }{
		{web.NotTaken, 2, 200, 3}, {429, 2, 200, 3}, {429, 9, 429, 3}, {503, 9, 503, 1}, {504, 9, 504, 1}, {400, 9, 400, 1}, {302, 9, 503, 1},
	} {
		var calls atomic.Int64
		newPorch(t, web.Entrance{Token: "t", MaxBody: 2, Timeout: time.Minute}, func(ctx context.Context, task web.Task, body []byte) web.Answer {
			if calls.Add(1) > int64(c.times) {
				return measure(ctx, task, body)
			}
			return web.Refusal(c.said, "no")
		}).post("a", bearer, "{}", c.status, "")
		if calls.Load() != int64(c.calls) {
			t.Errorf("%+v: there were %d calls", c, calls.Load())
		}
	}
	absent := func(context.Context, web.Task, []byte) web.Answer { return Starting }
	newPorch(t, web.Entrance{Token: "t", MaxBody: 2}, absent).post("a", bearer, "{}", 503, "nothing was taken")
	hung := func(ctx context.Context, _ web.Task, _ []byte) web.Answer { <-ctx.Done(); return Starting }
	newPorch(t, web.Entrance{Token: "t", MaxBody: 2}, hung).post("a", bearer, "{}", 504, "did not answer")
}

func TestInAnOutageTheLastKnownSpoutServesAndStrangersLearnNothing(t *testing.T) {
	t.Parallel()
	p := porchOf(t, func(tenant string) (spout *Spout, err error) {
		if tenant == "known" {
			spout = &Spout{Entrance: &web.Entrance{Token: "t", Tasks: 1, MaxBody: 2, Timeout: time.Minute}, Call: measure}
		}
		return spout, errors.New("etcd is down")
	})
	p.post("known", bearer, "{}", 200, "2")
	p.post("known", bearer+"t", "{}", 503, "records cannot be read")
	p.post("other", bearer, "{}", 503, "records cannot be read")
}

func TestTasksThatAreSlowToRefuseGiveA429AndNoTimeout(t *testing.T) {
	t.Parallel()
	const timeout = time.Second
	var offers atomic.Int32
	stalled := func(ctx context.Context, _ web.Task, _ []byte) web.Answer {
		offers.Add(1)
		wait.For(ctx, timeout/2) // as a task waits for room
		return web.Refusal(http.StatusTooManyRequests, "behind")
	}
	spout := &Spout{Entrance: &web.Entrance{Token: "t", Tasks: maxOffers, MaxBody: 100, Timeout: timeout}, Call: stalled}
	porchOf(t, func(string) (*Spout, error) { return spout, nil }).post("a", bearer, "{}", 429, "behind")
	if offers.Load() != 1 {
		t.Errorf("the request waited at %d tasks", offers.Load())
	}
}
