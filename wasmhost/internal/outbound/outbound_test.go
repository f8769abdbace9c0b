package outbound

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/vmihailenco/msgpack/v5"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type object = map[string]any

type outcome struct {
	Status  int               `msgpack:"status"`
	Headers map[string]string `msgpack:"headers"`
	Body    []byte            `msgpack:"body"`
	Error   string            `msgpack:"error"`
	Cause   int               `msgpack:"cause"`
}

const reject, down = 1, 2

type guest struct {
	*testing.T
	table *Table
}

func newGuest(t *testing.T, transport http.RoundTripper) guest {
	g := guest{t, NewTable(t.Context(), transport)}
	t.Cleanup(g.table.Close)
	return g
}

func serve(t *testing.T, handler http.HandlerFunc) (guest, string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return newGuest(t, server.Client().Transport), server.URL
}

type roundTrip func(*http.Request) (*http.Response, error)

func (f roundTrip) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func (g guest) send(request object) int32 {
	encoded, _ := msgpack.Marshal(request)
	handle, err := g.table.Send(encoded)
	if err != nil {
		g.Fatal(err)
	}
	clear(encoded) // A guest may reuse its memory at once.
	return handle
}

func (g guest) wait(handle int32) (o outcome) {
	<-g.table.Find(handle).Await()
	if err := msgpack.Unmarshal(g.table.Find(handle).Result(), &o); err != nil {
		g.Fatal(err)
	}
	return o
}

func (g guest) fetch(request object) outcome {
	handle := g.send(request)
	defer g.table.Free(handle)
	return g.wait(handle)
}

func (g guest) wantError(o outcome, cause int, phrase string) {
	g.Helper()
	if o.Cause != cause || !strings.Contains(o.Error, phrase) || strings.Contains(strings.ToLower(o.Error), "secret") {
		g.Errorf("want cause %d and %q with no secret, got status %d, cause %d and %q", cause, phrase, o.Status, o.Cause, o.Error)
	}
}

func TestARequestArrivesAsWrittenAndGetsNoCookie(t *testing.T) {
	g, base := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header()["X-Many"], w.Header()["Set-Cookie"] = []string{"a", "b\xff"}, []string{"id=1"}
		w.WriteHeader(http.StatusTeapot)
		body, _ := io.ReadAll(r.Body)
		user, password, _ := r.BasicAuth()
		fmt.Fprintln(w, r.Method, r.RequestURI, r.Header["X-Key"], r.Header["Cookie"], user, password, string(body))
	})
	for _, body := range []any{"text", []byte("text")} {
		o := g.fetch(object{
			"url": strings.Replace(base, "//", "//u:p@", 1) + "/a%2Fb?c=d#e", "method": "PUT",
			"headers": object{"x-key": "k"}, "body": body, "timeout_ms": 1e12, "unknown": 1,
		})
		if o.Status != 418 || o.Headers["x-many"] != "a, b\uFFFD" || string(o.Body) != "PUT /a%2Fb?c=d [k] [] u p text\n" {
			t.Errorf("got %+v, %s", o, o.Body)
		}
	}
}

func TestABadRequestIsRejectedUnsent(t *testing.T) {
	g := newGuest(t, roundTrip(func(*http.Request) (*http.Response, error) { return nil, errors.New("it was sent") }))
	check := func(key string, value any, phrase string) {
		t.Helper()
		g.wantError(g.fetch(object{"url": "http://secret:secret@api.test/secret?secret", key: value}), reject, phrase)
	}
	for _, address := range []string{"", "secret", "ftp://h/secret", "http:///secret", "http://h:99999/", "http://h/%secret", "http://h/?a secret", "http://h/\nsecret"} {
		check("url", address, "the URL is not valid")
	}
	for _, name := range []string{"host", "Content-Length", "TRANSFER-ENCODING", "Connection", "upgrade"} {
		check("headers", object{name: "secret"}, "only the host sets")
	}
	check("url", nil, "needs a url")
	check("url", "http://h/"+strings.Repeat("x", maxHeaderSize), "64 KiB")
	check("method", "GET /secret", "http://api.test:80: the method")
	check("method", "connect", "CONNECT")
	check("headers", []string{"secret"}, "a map of text")
	check("headers", object{"secret: x": "y"}, "the name of header 1")
	check("headers", object{"secret\n": "y"}, "the name of header 1")
	check("headers", object{"Secret": "secret\r\nHost: other"}, "the value of header 1")
	check("headers", object{"Secret": 1}, "the value of header 1")
	check("headers", object{"Secret": strings.Repeat("x", maxHeaderSize)}, "64 KiB")
	check("body", 1, "bytes or text")
	check("body", make([]byte, maxBodySize+1), "4194305 bytes, and the limit is 4.0 MiB")
	check("timeout_ms", -1, "timeout_ms")
	check("timeout_ms", "5", "timeout_ms")
	g.wantError(newGuest(t, nil).fetch(object{"url": "http://api.test"}), down, "no network")
}

func TestRedirectsCarryHeadersOnlyWithinAnOrigin(t *testing.T) {
	for _, c := range []struct {
		status    int
		locations []string
		want      string
	}{
		{307, []string{"/b"}, "POST https://api.test/b map[X-Key:[secret]] body"},
		{308, []string{"https://API.test:443/b"}, "POST https://API.test:443/b map[X-Key:[secret]] body"},
		{302, []string{"/b"}, "GET https://api.test/b map[X-Key:[secret]] "},
		{303, []string{"https://sub.api.test/"}, "GET https://sub.api.test/ map[] "},
		{307, []string{"https://api.test:8443/"}, "POST https://api.test:8443/ map[] body"},
		{301, []string{"http://api.test:443/"}, "GET http://api.test:443/ map[] "},
		{302, []string{"//u:p@other.test/", "//api.test/b"}, "GET https://api.test/b map[] "},
		{302, []string{"1", "2", "3", "4", "5"}, "GET https://api.test/5 map[X-Key:[secret]] "},
		{302, []string{"1", "2", "3", "4", "5", "6"}, "https://api.test:443: it redirects more than 5 times"},
		{302, []string{"file:///secret"}, "https://api.test:443: it redirects to something other than an http or https URL"},
	} {
		g := newGuest(t, roundTrip(func(r *http.Request) (*http.Response, error) {
			w := httptest.NewRecorder()
			if len(c.locations) > 0 {
				w.Header()["Location"], c.locations = c.locations[:1], c.locations[1:]
				w.WriteHeader(c.status)
			}
			body, _ := io.ReadAll(r.Body)
			fmt.Fprintf(w, "%s %s %v %s", r.Method, r.URL, r.Header, body)
			return w.Result(), nil
		}))
		o := g.fetch(object{"url": "https://api.test/a", "method": "POST", "headers": object{"X-Key": "secret"}, "body": "body"})
		if got := string(o.Body) + o.Error; got != c.want {
			t.Errorf("want %q, got %q", c.want, got)
		}
	}
}

func TestResponsesAreBoundedAndTheirErrorsKeepSecrets(t *testing.T) {
	g, base := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch size, _ := strconv.Atoi(r.FormValue("size")); r.URL.Path {
		case "/zipped":
			w.Header().Set("Content-Encoding", "gzip")
			zipper := gzip.NewWriter(w)
			_, _ = zipper.Write(make([]byte, size))
			zipper.Close()
		case "/headers":
			w.Header().Set("Large", strings.Repeat("x", size))
		case "/short":
			w.Header().Set("Content-Length", "10")
		case "/mirror":
			conn, _, _ := http.NewResponseController(w).Hijack()
			dump, _ := httputil.DumpRequest(r, false)
			_, _ = conn.Write(dump)
			conn.Close()
		}
	})
	get := func(path string, size int) object {
		return object{"url": fmt.Sprint(base, path, "?secret&size=", size)}
	}
	for _, size := range []int{0, readAhead - 1, readAhead, readAhead + 1, maxBodySize} {
		if o := g.fetch(get("/zipped", size)); o.Status != 200 || !bytes.Equal(o.Body, make([]byte, size)) {
			t.Errorf("want %d bytes, got %d and %q", size, len(o.Body), o.Error)
		}
	}
	g.wantError(g.fetch(get("/zipped", maxBodySize+1)), reject, "4.0 MiB")
	g.wantError(g.fetch(get("/headers", maxHeaderSize)), reject, "64 KiB")
	g.wantError(g.fetch(get("/headers", 11<<20)), reject, "64 KiB")
	g.wantError(g.fetch(get("/short", 0)), down, "cut short")
	g.wantError(g.fetch(get("/mirror", 0)), down, base+": the connection broke")

	for range maxUntaken / maxBodySize {
		if o := g.wait(g.send(get("/zipped", maxBodySize))); o.Status != 200 {
			t.Error(o.Error)
		}
	}
	g.wantError(g.fetch(get("/zipped", maxBodySize)), down, "not taken would pass the limit of 16 MiB")

	wrapping := newGuest(t, roundTrip(func(r *http.Request) (*http.Response, error) {
		return nil, &url.Error{URL: r.URL.String(), Err: fmt.Errorf("no grant for %s", r.URL)}
	}))
	g.wantError(wrapping.fetch(object{"url": "http://secret@api.test/secret?secret"}), down, "no grant for http://api.test/")
}

var silent = roundTrip(func(r *http.Request) (*http.Response, error) {
	<-r.Context().Done()
	return nil, r.Context().Err()
})

func TestTimeouts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGuest(t, silent)
		for given, want := range map[any]time.Duration{nil: 10 * time.Second, 0: 10 * time.Second, 30: 30 * time.Millisecond, uint64(1 << 63): time.Minute} {
			began := time.Now()
			g.wantError(g.fetch(object{"url": "http://api.test/secret", "timeout_ms": given}), down, "within "+want.String())
			if took := time.Since(began); took != want {
				t.Errorf("timeout_ms %v ended after %v", given, took)
			}
		}
	})
}

func TestRequestsInFlightAreBounded(t *testing.T) {
	g := newGuest(t, silent)
	large := object{"url": "http://api.test", "body": make([]byte, maxBodySize)}
	var last int32
	for range maxUnsent / maxBodySize {
		last = g.send(large)
	}
	g.wantError(g.fetch(large), down, "16 MiB")
	g.table.Free(last)
	if next := g.send(large); g.table.Find(next).Result() != nil || g.table.Find(last) != nil {
		t.Error("a cancelled request kept its room or its handle")
	}
	for range MaxHandles - maxUnsent/maxBodySize {
		g.send(object{"url": "http://api.test"})
	}
	if _, err := g.table.Send([]byte{0x80}); err == nil {
		t.Error("got a 257th handle")
	}
}

type countedZeros struct{ read atomic.Int64 }

func (z *countedZeros) Read(p []byte) (int, error) { z.read.Add(int64(len(p))); return len(p), nil }

func TestALargeBodyWaitsForTheGuestWithItsClockStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var zeros countedZeros
		g := newGuest(t, roundTrip(func(*http.Request) (*http.Response, error) {
			return &http.Response{StatusCode: 200, Body: io.NopCloser(io.LimitReader(&zeros, 1<<20))}, nil
		}))
		handle := g.send(object{"url": "http://api.test"})
		time.Sleep(time.Hour)
		if got := zeros.read.Load(); got != readAhead {
			t.Errorf("%d bytes were read ahead", got)
		}
		if o := g.wait(handle); len(o.Body) != 1<<20 {
			t.Errorf("got %d bytes and %q", len(o.Body), o.Error)
		}
	})
}

func TestARequestsBodyCountsWhileItsAnswerWaitsForTheGuest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGuest(t, roundTrip(func(r *http.Request) (*http.Response, error) {
			return &http.Response{StatusCode: 200, Request: r, Body: io.NopCloser(io.LimitReader(new(countedZeros), 2*readAhead))}, nil
		}))
		large := object{"url": "http://api.test", "body": make([]byte, maxBodySize)}
		var last int32
		for range maxUnsent / maxBodySize {
			last = g.send(large)
		}
		synctest.Wait()
		g.wantError(g.fetch(large), down, "16 MiB")
		g.wait(last)
		if o := g.fetch(large); o.Status != 200 {
			t.Errorf("a request that ended kept its room: %s", o.Error)
		}
	})
}
