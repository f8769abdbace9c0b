package test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
)

// caller sends requests to a run's http spout "in".
type caller struct {
	*job
	url string
	web *http.Client
}

func (j *job) caller() caller {
	j.Helper()
	j.awaitLog("spout in is listening on ")
	c := caller{j, regexp.MustCompile(`spout in is listening on (\S+)`).FindStringSubmatch(j.read("stderr"))[1], &http.Client{Transport: &http.Transport{}, Timeout: patience}}
	j.Cleanup(c.web.CloseIdleConnections)
	return c
}

// begin returns what waits for the status and the body.
func (c caller) begin(token, body string) func() string {
	answer := make(chan string, 1)
	go func() {
		request, _ := http.NewRequest(http.MethodPost, c.url, strings.NewReader(body))
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := c.web.Do(request)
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

func (c caller) post(body string) func() string { return c.begin("sesame", body) }

func (c caller) gets(answer func() string, pattern string) {
	c.Helper()
	if got := answer(); !regexp.MustCompile(pattern).MatchString(got) {
		c.Errorf("got %.1000s, want %s", got, pattern)
	}
}

func TestCallersGetTheirOwnRepliesOnceThroughAReplay(t *testing.T) {
	t.Parallel()
	var refusals atomic.Int64
	ledger := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch body, _ := io.ReadAll(r.Body); {
		case strings.Contains(string(body), `"n":-1,`):
			http.Error(w, "no negatives", http.StatusUnprocessableEntity)
		case strings.Contains(string(body), `"n":777,`) && refusals.Add(1) <= 2:
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer ledger.Close()
	p := newProject(t, fmt.Sprintf(`name: calls
workers: 2
spouts:
  in: {uses: http, parallelism: 2, config: {listen: "127.0.0.1:0", token: "${secret:TOKEN}", max_body: 1KiB}}
bolts:
  pass: {module: guest.wasm, config: {do: pass}, inputs: [{from: in}]}
  answer: {uses: reply, parallelism: 2, inputs: [{from: pass, grouping: all}]}
  ledger: {uses: http, config: {url: %q}, inputs: [{from: in}]}
`, ledger.URL))
	cmd := p.command("--data-dir", "data")
	cmd.Env = append(cmd.Environ(), "TOKEN=sesame")
	c := p.launch(cmd).caller()

	// Each message is answered from both workers, with equal replies.
	var callers sync.WaitGroup
	for n := range 40 {
		callers.Go(func() {
			c.gets(c.post(fmt.Sprintf("{\"n\":%d}\n{\"n\":%d}\n", n, 100+n)),
				fmt.Sprintf(`^200 {"acked":2,"dead_lettered":0,"replies":\[{"n":%d},{"n":%[1]d},{"n":%d},{"n":%[2]d}]}`, n, 100+n))
		})
	}
	callers.Wait()
	c.gets(c.post(`{"n":777}`), `^200 {"acked":1,"dead_lettered":0,"replies":\[{"n":777},{"n":777}]}`)
	c.gets(c.post(`[{"n":-1},{"n":1}]`), `^200 {"acked":1,"dead_lettered":1,"replies":\[{"n":1},{"n":1}]}`)
	c.gets(c.post("{}\n{\n"), `^400 .*line 2`)
	c.gets(c.post(strings.Repeat("{}\n", 400)), `^413 .*1200 bytes, and the limit is 1024`)
	c.gets(c.begin("barley", "{}"), `^401 `)

	c.signalGroup(syscall.SIGINT)
	if in := c.wantExit(3).Spouts["in"]; in.Emitted != 83 || in.DeadLettered != 1 || in.Replayed != 2 {
		t.Errorf("the spout counted %+v", in)
	}

	// Its caller has gone, which does not keep a dead letter from being processed.
	p.write("topology.yaml", regexp.MustCompile(`(?m)^  ledger:.*\n`).ReplaceAllString(p.read("topology.yaml"), ""))
	replay := exec.Command(shamalBinary, "dead-letters", "replay", "calls", "--data-dir", "data")
	replay.Dir, replay.Env = p.dir, cmd.Env
	if output, err := replay.CombinedOutput(); err != nil || !strings.Contains(string(output), "replayed 1") {
		t.Errorf("the replay gave %v: %s", err, output)
	}
}

func TestCallersHearOfBackPressureADeathAndADrain(t *testing.T) {
	t.Parallel()
	p := newProject(t, `name: held
workers: 2
max_pending: 1
message_timeout: 10m
spouts:
  in: {uses: http, config: {listen: "127.0.0.1:0", timeout: 1m}}
bolts:
  gate: {module: guest.wasm, config: {do: gate, every: 10}, mounts: {/gates: gates}, limits: {timeout: 10m}, inputs: [{from: in}]}
  out: {uses: file, config: {path: out.jsonl}, inputs: [{from: gate}]}
`)
	c := p.start().caller()
	c.gets(c.post(`{"n":1}`), `^200 {"acked":1,"dead_lettered":0}`)
	if got := p.read("out.jsonl"); got != "{\"n\":1}\n" {
		t.Errorf("at the answer the output was %q", got)
	}

	held := c.post(`{"n":10}`)
	c.awaitGate(10)
	c.gets(c.post(`{"n":2}`), `^429 .*behind`)
	c.kill(p.workerOf("in"))
	c.gets(held, `^503 .*worker ended`)
	p.openGate(10)
	c.await("the spout to be back", func() bool { return strings.HasPrefix(c.post(`{"n":3}`)(), "200 ") })

	held = c.post(`{"n":20}`)
	c.awaitGate(20)
	c.signalGroup(syscall.SIGINT)
	c.await("the spout to stop", func() bool { return strings.HasPrefix(c.post(`{"n":2}`)(), "503 ") })
	p.openGate(20)
	c.gets(held, `^200 {"acked":1,`)
	if c.wantExit(0); strings.Contains(p.read("out.jsonl"), `{"n":2}`) {
		t.Errorf("a request that was refused is in %s", p.read("out.jsonl"))
	}
}

func TestRunRefusesAnAddressThatIsUnsafeOrTaken(t *testing.T) {
	t.Parallel()
	p := newProject(t, "spouts:\n  in: {uses: http}\nbolts: {out: {uses: stdout, inputs: [{from: in}]}}\n")
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	p.must(err)
	defer taken.Close()
	for address, want := range map[string]struct {
		exit int
		text string
	}{":0": {2, "add a token or an hmac_secret"}, taken.Addr().String(): {1, "in use; choose another address"}} {
		j := p.start("--set", "spouts.in.config.listen="+address)
		j.awaitLog(want.text)
		if j.await("the run to end", func() bool { return !j.running() }); j.cmd.ProcessState.ExitCode() != want.exit {
			t.Errorf("%s: the run ended with %v", address, j.cmd.ProcessState)
		}
	}
}
