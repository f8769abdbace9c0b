package cluster_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/shamal-stream/shamal/internal/api"
)

// hook is a topology that replies to each message twice, once from each of its
// workers, and sends it to a ledger. That keeps a message with "hold" until it is released.
type hook struct {
	*site
	file, url, ledger string
	held, release     chan struct{}
}

func (s *site) newHook(token string) *hook {
	h := &hook{site: s, held: make(chan struct{}, 16), release: make(chan struct{})}
	ledger := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "hold") {
			h.held <- struct{}{}
			select {
			case <-h.release:
			case <-r.Context().Done():
			case <-s.t.Context().Done():
			}
		}
	}))
	s.t.Cleanup(ledger.Close)
	h.ledger = ledger.Listener.Addr().String()
	h.file = s.write("hook.yaml", fmt.Sprintf(`name: hook
workers: 2
worker_memory: 256MiB
message_timeout: 5m
spouts:
  in: {uses: http, parallelism: 2, config: {token: %q, timeout: 100s}}
bolts:
  answer: {uses: reply, parallelism: 2, inputs: [{from: in, grouping: all}]}
  ledger: {uses: http, config: {url: %q, timeout: 5m}, inputs: [{from: in}]}
`, token, ledger.URL))
	return h
}

func (h *hook) deploy(flags ...string) {
	h.t.Helper()
	printed := regexp.MustCompile(`spout in is listening on (\S+)\n`).FindStringSubmatch(h.run(append([]string{"deploy", h.file}, flags...)...).stdout)
	if printed == nil || h.url != "" && h.url != printed[1] {
		h.t.Fatalf("deploy printed the URL %q, and it was %q", printed, h.url)
	}
	h.url = printed[1]
}

// begin returns what waits for the status and the body.
func (h *hook) begin(body string) func() string {
	answer := make(chan string, 1)
	request, _ := http.NewRequest(http.MethodPost, h.url, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer sesame")
	go func() {
		response, err := h.web.Do(request)
		if err != nil {
			answer <- err.Error()
			return
		}
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body)
		answer <- fmt.Sprintf("%d %s", response.StatusCode, text)
	}()
	return func() string { return <-answer }
}

// hold returns once the message is with the ledger.
func (h *hook) hold() func() string {
	h.t.Helper()
	answer := h.begin(`{"hold":true}`)
	h.await("the ledger to hold a message", func() bool { return len(h.held) > 0 })
	<-h.held
	return answer
}

func (h *hook) gets(answer func() string, pattern string) {
	h.t.Helper()
	if got := answer(); !regexp.MustCompile(pattern).MatchString(got) {
		h.t.Errorf("got %.1000s, want %s", got, pattern)
	}
}

func (h *hook) answersEach() {
	var callers sync.WaitGroup
	for n := range 16 {
		callers.Go(func() {
			h.gets(h.begin(fmt.Sprintf(`{"n":%d}`, n)), fmt.Sprintf(`^200 {"acked":1,"dead_lettered":0,"replies":\[{"n":%d},{"n":%[1]d}]}`, n))
		})
	}
	callers.Wait()
}

func (h *hook) awaitAnswers() {
	h.t.Helper()
	h.await("the spout to be back", func() bool { return strings.HasPrefix(h.begin("{}")(), "200 ") })
}

func TestATenantsURLOutlastsChangesAndDeaths(t *testing.T) {
	t.Parallel()
	s, _ := newServer(t, "--memory", "64GiB")
	c := s.customer("acme")
	c.setSecret("sesame")
	h := c.newHook("${secret:KEY}")
	c.update("--allow-host", h.ledger)
	h.deploy()
	h.answersEach()
	if want := s.urls[0] + "/api/v1/ingest/acme/hook/in"; h.url != want {
		t.Errorf("the URL is %s, want %s", h.url, want)
	}
	s.says(c.run("status", "hook").stdout, h.url)
	h.gets(h.begin("{}\n]"), `^400 .*line 2`)

	c.run("deactivate", "hook")
	h.gets(h.begin("{}"), `^503 .*deactivated`)
	c.run("activate", "hook")
	h.answersEach()

	held := h.hold()
	upgrade := c.begin("deploy", h.file, "--set", "spouts.in.parallelism=1")
	c.await("the drain", func() bool { return strings.HasPrefix(h.begin("[]")(), "503 ") })
	h.release <- struct{}{}
	h.gets(held, `^200 .*"replies":\[{"hold":true},{"hold":true}]`)
	s.says(upgrade().stdout, "version 2", h.url)
	h.answersEach()

	held = h.hold()
	for _, worker := range c.awaitState("hook", api.StateRunning).Workers {
		if worker.PID <= 0 {
			t.Fatal("a worker has no process")
		}
		s.must(syscall.Kill(worker.PID, syscall.SIGKILL))
	}
	h.gets(held, `^503 .*worker ended`)
	close(h.release)
	h.awaitAnswers()

	c.run("kill", "hook")
	c.await("the URL to be unknown", func() bool { return strings.HasPrefix(h.begin("{}")(), "401 ") })
}
