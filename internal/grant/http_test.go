package grant

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// serve answers for every address of a fake network. With TLS it speaks HTTP/2, for example.com.
func serve(t *testing.T, grants *Grants, withTLS bool, handler http.HandlerFunc) (*Gate, *network, *http.Client) {
	g, n := fakeGate(grants, map[string]string{"a.test": publicIP, "b.test": publicIP, "db.test": "10.0.0.5", "example.com": "10.0.0.5"})
	server := &httptest.Server{Listener: n, Config: &http.Server{Handler: handler}, EnableHTTP2: true}
	if withTLS {
		server.StartTLS()
		g.transport.pool.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		g.transport.pool.TLSClientConfig.RootCAs.AddCert(server.Certificate())
	} else {
		server.Start()
	}
	t.Cleanup(func() { g.Set(hosts()); server.Close() })
	return g, n, &http.Client{Transport: g.Transport()}
}

func get(client *http.Client, url string) (string, error) {
	response, err := client.Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func TestEachRedirectIsChecked(t *testing.T) {
	t.Setenv("HTTP_PROXY", "http://b.test:3128")
	_, n, client := serve(t, hosts("a.test:80", "db.test:80"), false, func(w http.ResponseWriter, r *http.Request) {
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, to, http.StatusFound)
		}
	})
	for to, missing := range map[string]string{
		"http://b.test/": "b.test:80", "https://a.test/": "a.test:443", "http://a.test:81/": "a.test:81", "http://a.test@b.test/": "b.test:80",
		"http://db.test/": "10.0.0.5:80", "http://10.0.0.5/": "10.0.0.5:80", "http://[::ffff:a00:5]/": "10.0.0.5:80",
	} {
		_, err := get(client, "http://a.test/?to="+to)
		refused(t, err, "--allow-host "+missing)
	}
	_, err := get(client, "http://a.test/?to=/here")
	succeeds(t, err)
	if slices.Contains(n.resolved, "b.test") || !slices.Equal(slices.Compact(n.dials()), []string{publicIP + ":80"}) {
		t.Errorf("it resolved %v and dialled %v", n.resolved, n.dials())
	}
}

func TestTakingAGrantAwayEndsItsExchanges(t *testing.T) {
	for proto, port := range map[string]string{"HTTP/1.1": "80", "HTTP/2.0": "443"} {
		for lost, left := range map[string]string{"example.com": "10.0.0.5:*", "10.0.0.5": "example.com:*"} {
			t.Run(proto+" loses "+lost, func(t *testing.T) {
				all, arrived := hosts("example.com:*", "10.0.0.5:*"), make(chan struct{})
				g, _, client := serve(t, all, port == "443", func(w http.ResponseWriter, r *http.Request) {
					switch r.URL.Path {
					case "/":
						_, _ = io.WriteString(w, r.Proto)
						return
					case "/body":
						w.(http.Flusher).Flush()
					case "/headers":
						close(arrived)
					}
					<-r.Context().Done()
				})
				url, missing := map[string]string{"80": "http", "443": "https"}[port]+"://example.com/", "--allow-host "+lost+":"+port
				reading, err := client.Get(url + "body")
				succeeds(t, err)
				defer reading.Body.Close()
				waiting := make(chan error)
				go func() { _, err := get(client, url+"headers"); waiting <- err }()
				<-arrived
				// This one leaves an idle connection.
				if got, err := get(client, url); err != nil || got != proto {
					t.Fatalf("got %q, %v", got, err)
				}

				g.Set(hosts(left))
				_, err = io.ReadAll(reading.Body)
				refused(t, err, missing)
				refused(t, <-waiting, missing)
				_, err = get(client, url)
				refused(t, err, missing)

				g.Set(all)
				_, err = get(client, url)
				succeeds(t, err)
			})
		}
	}
}

func TestConnectionsAreReusedAcrossAChangeThatKeepsThem(t *testing.T) {
	const inFlight = 4 * 64
	var arrived sync.WaitGroup
	g, n, client := serve(t, hosts("a.test:80"), false, func(w http.ResponseWriter, _ *http.Request) {
		arrived.Done()
		arrived.Wait()
		_, _ = io.WriteString(w, "ok")
	})
	for range 2 {
		arrived.Add(inFlight)
		var requests sync.WaitGroup
		for range inFlight {
			requests.Go(func() {
				if _, err := get(client, "http://a.test/"); err != nil {
					t.Error(err)
				}
			})
		}
		requests.Wait()
		g.Set(hosts("*.test:*"))
	}
	if got := len(n.dials()); got != inFlight {
		t.Errorf("it dialled %d times", got)
	}
}

func TestResponseHeadersAreBounded(t *testing.T) {
	_, _, client := serve(t, hosts("a.test:80"), false, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Large", strings.Repeat("x", 64<<10))
	})
	if _, err := get(client, "http://a.test/"); err == nil || !strings.Contains(err.Error(), "65536") {
		t.Errorf("got %v", err)
	}
}

func TestCancelledRequestsLeaveABoundedNumberOfDials(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, _ := fakeGate(hosts("a.test:*"), map[string]string{"a.test": publicIP})
		var dials atomic.Int32
		g.dial = func(ctx context.Context, _, _ string) (net.Conn, error) {
			dials.Add(1)
			<-ctx.Done()
			return nil, ctx.Err()
		}
		client := &http.Client{Transport: g.Transport(), Timeout: time.Microsecond}
		var err error
		for port := range maxConns + 1 {
			_, err = get(client, fmt.Sprint("http://a.test:", port+1))
		}
		if dials.Load() != maxConns || !strings.Contains(fmt.Sprint(err), "4096 connections") {
			t.Errorf("%d dials are under way, and the last request got %v", dials.Load(), err)
		}
		time.Sleep(2 * dialTimeout)
		if _, err = get(client, "http://a.test/"); dials.Load() != maxConns+1 {
			t.Errorf("dials that ended kept their room: %v", err)
		}
		time.Sleep(2 * dialTimeout)
	})
}

func TestHTTP2BuffersLittleOfABodyThatIsNotRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var written atomic.Int64
		_, _, client := serve(t, hosts("example.com:443", "10.0.0.5:443"), true, func(w http.ResponseWriter, _ *http.Request) {
			for range 128 {
				n, _ := w.Write(make([]byte, 16<<10))
				written.Add(int64(n))
			}
		})
		response, err := client.Get("https://example.com/")
		succeeds(t, err)
		defer response.Body.Close()
		if synctest.Wait(); response.ProtoMajor != 2 || written.Load() > streamWindow {
			t.Errorf("%s took in %d bytes", response.Proto, written.Load())
		}
		if n, err := io.Copy(io.Discard, response.Body); n != 2<<20 {
			t.Errorf("got %d bytes and %v", n, err)
		}
	})
}
