package web_test

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/connectortest"
	"github.com/shamal-stream/shamal/internal/grant"
)

// receiver is a server that keeps what it is sent.
type receiver struct {
	*httptest.Server
	mu   sync.Mutex
	seen []received
}

type received struct {
	*http.Request
	body string
	at   time.Time
}

func newReceiver(t *testing.T, answer func(http.ResponseWriter, received)) *receiver {
	r := unstartedReceiver(t, answer)
	r.Start()
	return r
}

func unstartedReceiver(t *testing.T, answer func(http.ResponseWriter, received)) *receiver {
	r := new(receiver)
	r.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		one := received{request, string(body), time.Now()}
		r.mu.Lock()
		r.seen = append(r.seen, one)
		r.mu.Unlock()
		if answer != nil {
			answer(w, one)
		}
	}))
	t.Cleanup(r.Close)
	return r
}

func (r *receiver) requests() []received {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.seen)
}

func (r *receiver) bodies() (all []string) {
	for _, one := range r.requests() {
		all = append(all, one.body)
	}
	return all
}

func openSender(t *testing.T, grants *grant.Grants, url, settings string) component.Bolt {
	t.Helper()
	d, err := connectortest.Define(t.TempDir(), grants, connectortest.BoltFile("http", fmt.Sprintf("{url: %q, %s}", url, settings)))
	if err != nil {
		t.Fatal(err)
	}
	bolt, err := d.OpenBolt(t.Context(), connectortest.Task())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { bolt.Close() })
	return bolt
}

func execute(t *testing.T, bolt component.Bolt, objects ...string) *connectortest.Output {
	t.Helper()
	out := new(connectortest.Output)
	if err := bolt.Execute(connectortest.Batch(t, objects...), out); err != nil {
		t.Fatal(err)
	}
	if settled := len(out.Acked) + len(out.Fails); settled != len(objects) {
		t.Fatalf("%d of %d tuples were settled", settled, len(objects))
	}
	return out
}

func numbers(count int) (objects []string) {
	for n := 1; n <= count; n++ {
		objects = append(objects, fmt.Sprintf(`{"n":%d}`, n))
	}
	return objects
}

func wantFails(t *testing.T, out *connectortest.Output, count int, cause component.Cause, reason string) {
	t.Helper()
	if len(out.Fails) != count || slices.ContainsFunc(out.Fails, func(f connectortest.Fail) bool {
		return f.Cause != cause || !strings.Contains(f.Reason, reason) || strings.Contains(f.Reason, "hush")
	}) {
		t.Errorf("the failures are %v, want %d of %s with %q", out.Fails, count, cause, reason)
	}
}

func TestEachFormatIsBatchedWithinItsLimits(t *testing.T) {
	t.Parallel()
	for settings, want := range map[string][]string{
		"key_field: none, batch_size: 2":                {`[{"n":1},{"n":2}]`, `[{"n":3}]`},
		"key_field: none, batch_bytes: 17":              {`[{"n":1},{"n":2}]`, `[{"n":3}]`},
		"key_field: none, batch_bytes: 16":              {`[{"n":1}]`, `[{"n":2}]`, `[{"n":3}]`},
		"key_field: none, format: jsonl, batch_size: 2": {"{\"n\":1}\n{\"n\":2}\n", "{\"n\":3}\n"},
		"format: object":                                numbers(3),
	} {
		r := newReceiver(t, nil)
		out := execute(t, openSender(t, nil, r.URL, settings+", concurrency: 1, method: PUT, headers: {X-Key: k}"), numbers(3)...)
		if first := r.requests()[0]; !slices.Equal(r.bodies(), want) || len(out.Acked) != 3 || first.Method != "PUT" || first.Header.Get("X-Key") != "k" {
			t.Errorf("%s: sent %q by %s with %v, and acked %v", settings, r.bodies(), first.Method, first.Header, out.Acked)
		}
	}
}

func TestARecordKeepsItsKeyInAnyBatch(t *testing.T) {
	t.Parallel()
	r := newReceiver(t, nil)
	send := func(settings string, objects ...string) (header string, keys []string) {
		execute(t, openSender(t, nil, r.URL, settings), objects...)
		last := r.requests()[len(r.requests())-1]
		var records []map[string]any
		if json.Unmarshal([]byte(last.body), &records) == nil {
			for _, record := range records {
				keys = append(keys, record["idempotency_key"].(string))
			}
		}
		return last.Header.Get("Idempotency-Key"), keys
	}
	const a, b = `{"id":1,"page":"/"}`, `{"id":2,"page":"/"}`
	both, keys := send("", a, b)
	again, _ := send("", a, b)
	other, swapped := send("", b, `{"page":"/","id":1.0,"_request":"s/0/R/0"}`)
	alone, _ := send("format: object", a)
	if both != again || both == other || keys[0] == keys[1] || keys[0] != swapped[1] || keys[1] != swapped[0] || alone != keys[0] {
		t.Errorf("requests have keys %s, %s, %s and %s; records have %s and %s", both, again, other, alone, keys, swapped)
	}
	// Receivers store keys. This is the start of the SHA-256 of the two names and the record, in msgpack.
	if want := "0ae63b0c2c572a341fcf35d69c7e7056"; alone != want {
		t.Errorf("the key is %s, and has been %s", alone, want)
	}
	_, named := send("key: id", a, `{"id":1,"page":"/other"}`, b, `{"id":3,"idempotency_key":"own"}`)
	if named[0] != named[1] || named[0] == named[2] || named[3] != "own" || strings.Contains(strings.Join(r.bodies(), ""), "_request") {
		t.Errorf("by id the keys are %s, in %s", named, r.bodies())
	}
	wantFails(t, execute(t, openSender(t, nil, r.URL, "key: id"), a, `{}`), 1, component.Reject, `no field "id"`)
}

func TestOnlyTheTupleThatIsRefusedFails(t *testing.T) {
	t.Parallel()
	for status, cause := range map[int]component.Cause{400: component.Reject, 413: component.Reject, 422: component.Reject, 409: component.Error} {
		var taken atomic.Int64
		r := newReceiver(t, func(w http.ResponseWriter, r received) {
			if strings.Contains(r.body, `"n":13,`) {
				http.Error(w, "unlucky\x1b", status)
			} else {
				taken.Add(int64(strings.Count(r.body, `"n"`)))
			}
		})
		out := execute(t, openSender(t, nil, r.URL, ""), numbers(64)...)
		if wantFails(t, out, 1, cause, `"unlucky\x1b"`); out.Fails[0].ID != 13 || taken.Load() != 63 || len(r.requests()) != 13 {
			t.Errorf("%d: failed %v, with %d taken in %d requests", status, out.Fails, taken.Load(), len(r.requests()))
		}
	}
}

func TestWhatIsNotAboutTheDataIsAnOutage(t *testing.T) {
	t.Parallel()
	for _, status := range []int{301, 302, 303, 401, 403, 404, 405, 408, 410, 415, 429, 500, 502, 503} {
		r := newReceiver(t, func(w http.ResponseWriter, r received) {
			if r.URL.Path != "/elsewhere" {
				w.Header().Set("Location", "/elsewhere")
				http.Error(w, r.Header.Get("X-Key"), status)
			}
		})
		out := execute(t, openSender(t, nil, r.URL+"/hush", "batch_size: 2, concurrency: 1, headers: {X-Key: hush}"), numbers(6)...)
		want := 1
		if status == 500 {
			want = 3
		}
		if wantFails(t, out, 6, component.Unavailable, fmt.Sprint("answered ", status)); len(r.requests()) != want {
			t.Errorf("%d: %d requests were made", status, len(r.requests()))
		}
	}
	silent := newReceiver(t, func(_ http.ResponseWriter, r received) { <-r.Context().Done() })
	wantFails(t, execute(t, openSender(t, nil, silent.URL+"/hush", "timeout: 50ms"), `{}`), 1, component.Unavailable, "within 50ms")
	rude := newReceiver(t, func(http.ResponseWriter, received) { panic(http.ErrAbortHandler) })
	wantFails(t, execute(t, openSender(t, nil, rude.URL+"/?key=hush", ""), `{}`), 1, component.Unavailable, "cannot send to")
}

func TestNothingIsSentBeforeRetryAfter(t *testing.T) {
	t.Parallel()
	elsewhen := time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct{ header, settings string }{
		"seconds":                 {"1", ""},
		"a date on another clock": {elsewhen.Add(time.Second).Format(http.TimeFormat), ""},
		"past the cap":            {"99999999999999999999", "max_retry_after: 1s"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var asked atomic.Bool
			r := newReceiver(t, func(w http.ResponseWriter, _ received) {
				if !asked.Swap(true) {
					w.Header().Set("Date", elsewhen.Format(http.TimeFormat))
					w.Header().Set("Retry-After", c.header)
					w.WriteHeader(http.StatusTooManyRequests)
				}
			})
			bolt := openSender(t, nil, r.URL, c.settings)
			connectortest.Await(t, "an ack", func() bool { return len(execute(t, bolt, `{}`).Acked) == 1 })
			if all := r.requests(); len(all) != 2 || all[1].at.Sub(all[0].at) < time.Second {
				t.Errorf("there were %d requests, the second after %s", len(all), all[1].at.Sub(all[0].at))
			}
		})
	}
}

func TestRequestsOverlapUpToConcurrency(t *testing.T) {
	t.Parallel()
	var now, arrived atomic.Int64
	full := make(chan struct{})
	r := newReceiver(t, func(_ http.ResponseWriter, r received) {
		defer now.Add(-1)
		if now.Add(1) > 3 {
			t.Error("more than 3 requests are in flight")
		}
		if arrived.Add(1) == 3 {
			close(full)
		}
		select {
		case <-full:
		case <-r.Context().Done():
		}
	})
	wantFails(t, execute(t, openSender(t, nil, r.URL, "format: object, concurrency: 3, timeout: 1m"), numbers(12)...), 0, 0, "")
}

func TestARedirectNeedsAGrantAndTakesNoCredentialAway(t *testing.T) {
	t.Parallel()
	far := newReceiver(t, nil)
	near := newReceiver(t, func(w http.ResponseWriter, r received) {
		to := far.URL
		if r.URL.Path == "/hush" {
			to = "/moved"
		}
		http.Redirect(w, r.Request, to, http.StatusTemporaryRedirect)
	})
	send := func(granted ...*receiver) *connectortest.Output {
		grants := new(grant.Grants)
		for _, r := range granted {
			grants.Hosts = append(grants.Hosts, r.Listener.Addr().String())
		}
		return execute(t, openSender(t, grants, near.URL+"/hush", "format: object, headers: {X-Key: hush}"), `{"n":1}`)
	}
	wantFails(t, send(), 1, component.Unavailable, "--allow-host "+near.Listener.Addr().String())
	wantFails(t, send(near), 1, component.Unavailable, "--allow-host "+far.Listener.Addr().String())
	wantFails(t, send(near, far), 0, 0, "")
	got := far.requests()
	if len(got) != 1 || got[0].body != `{"n":1}` || got[0].Header.Get("Idempotency-Key") == "" || strings.Contains(fmt.Sprint(got[0].Header), "hush") {
		t.Errorf("the other host got %+v", got)
	}
	if moved := near.requests()[1]; moved.Header.Get("X-Key") != "hush" {
		t.Errorf("the same host got %v", moved.Header)
	}
}

func TestTLSTrustsWhatItIsToldAndStillNeedsAGrant(t *testing.T) {
	t.Parallel()
	plain := newReceiver(t, nil)
	r := unstartedReceiver(t, func(w http.ResponseWriter, r received) {
		if r.URL.Path == "/down" {
			http.Redirect(w, r.Request, plain.URL, http.StatusPermanentRedirect)
		}
	})
	r.StartTLS()
	trust := fmt.Sprintf("tls_ca: %q", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: r.Certificate().Raw}))
	wantFails(t, execute(t, openSender(t, nil, r.URL, trust), `{}`), 0, 0, "")
	wantFails(t, execute(t, openSender(t, nil, r.URL, ""), `{}`), 1, component.Unavailable, "certificate")
	wantFails(t, execute(t, openSender(t, nil, r.URL, trust+", tls_server_name: other.test"), `{}`), 1, component.Unavailable, "other.test")
	wantFails(t, execute(t, openSender(t, nil, r.URL+"/down", trust), `{}`), 1, component.Unavailable, "without TLS")
	wantFails(t, execute(t, openSender(t, new(grant.Grants), r.URL, trust), `{}`), 1, component.Unavailable, "--allow-host")
	wantFails(t, execute(t, openSender(t, new(grant.Grants), r.URL, "tls_ca: ca.pem"), `{}`), 1, component.Unavailable, "--allow-path")
}

func TestBadSettingsSayWhatToDo(t *testing.T) {
	t.Parallel()
	bolt := func(settings string) string {
		return connectortest.BoltFile("http", "{url: 'http://a.test/hush', "+settings+"}")
	}
	spout := func(settings string) string { return connectortest.SpoutFile("http", "{"+settings+"}") }
	for text, want := range map[string]string{
		connectortest.BoltFile("http", "{url: a.test/hush}"):         "not an HTTP URL",
		connectortest.BoltFile("http", "{url: 'ftp://a.test/hush'}"): "not an HTTP URL",
		bolt("tls_ca: ca.pem"):                 "write https://",
		bolt(`headers: {"a b": c}`):            "not the name of a header",
		bolt(`headers: {a: "hush\r\nb: c"}`):   "line break",
		bolt("headers: {idempotency-key: a}"):  "sets the header",
		bolt("batch_size: 0"):                  "from 1 to",
		bolt("concurrency: 65"):                "from 1 to 64",
		bolt("timeout: 0s"):                    "no request can meet",
		bolt("batch_bytes: 1GiB"):              "at most 8MiB",
		bolt("format: object, batch_size: 10"): "is for batches",
		spout("token: ' '"):                    "blank",
		spout("hmac_header: X-Sig"):            "add hmac_secret",
		spout("max_body: lots"):                "write a size",
		spout("timeout: 1h"):                   "at most 5m",
		spout("listen: 8080"):                  "write HOST:PORT",
		connectortest.BoltFile("reply", "{}"):  "downstream of an http spout",
		"ackers: 0\n" + replying("{}"):         "remove ackers: 0",
	} {
		if _, err := connectortest.Define(t.TempDir(), nil, text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%sgave %v, want %s", text, err, want)
		}
	}
	if _, err := connectortest.Define(t.TempDir(), nil, connectortest.BoltFile("http", `{url: "${secret:URL}"}`)); err != nil {
		t.Errorf("a URL that is a secret cannot be checked yet, and gave %v", err)
	}
}
