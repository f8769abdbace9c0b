package test

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/client"
	"github.com/shamal-stream/shamal/internal/otlp/otlptest"
)

const rejecting = `name: shown
workers: 2
spouts:
  lines: {uses: file, config: {path: '-', format: lines}}
bolts:
  judge: {module: guest.wasm, config: {do: reject, text: "no\e[2J\nflight 9: ${secret:HIDDEN}"}, inputs: [{from: lines}]}
`

const counting = `name: counting
workers: 2
spouts: {numbers: {uses: generate, config: {count: 3}}}
bolts: {out: {uses: stdout, inputs: [{from: numbers}]}}
`

// shownJob is a run that has printed the address of its UI.
type shownJob struct {
	*job
	url, token string
}

func (j *job) awaitUI() shownJob {
	j.Helper()
	j.awaitLog("#token=")
	found := regexp.MustCompile(`(http://127\.0\.0\.1:\d+)/#token=(\w{26,})\n`).FindStringSubmatch(j.read("stderr"))
	if found == nil {
		j.fatalf("there is no address with a token")
	}
	return shownJob{j, found[1], found[2]}
}

// request sends the run's token, unless edit changes that.
func (j shownJob) request(method, path string, edit func(*http.Request)) (status int, body string) {
	j.Helper()
	request, err := http.NewRequest(method, j.url+path, nil)
	j.must(err)
	request.Header.Set("Authorization", "Bearer "+j.token)
	if request.Close = true; edit != nil {
		edit(request)
	}
	response, err := http.DefaultClient.Do(request)
	j.must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	j.must(err)
	return response.StatusCode, string(text)
}

func (j shownJob) awaitOutput(want string, args ...string) (output string) {
	j.Helper()
	j.await(want+" from "+args[0], func() bool {
		cmd := exec.Command(shamalBinary, args...)
		cmd.Env = append(os.Environ(), "SHAMAL_SERVER="+j.url, "SHAMAL_TOKEN="+j.token)
		text, err := cmd.CombinedOutput()
		if output = string(text); err != nil {
			j.fatalf("shamal %v: %v\n%s", args, err, text)
		}
		return regexp.MustCompile(want).MatchString(output)
	})
	return output
}

func TestRunServesTheUIAndItsAPIUntilTheInputEnds(t *testing.T) {
	t.Parallel()
	p := newProject(t, rejecting)
	cmd := p.command("--ui")
	cmd.Env = append(os.Environ(), "HIDDEN=hunter2")
	input, err := cmd.StdinPipe()
	p.must(err)
	j := p.launch(cmd).awaitUI()
	j.awaitOutput(`shown +running +1 +2`, "list")

	caller, err := client.New(client.Config{Servers: []string{j.url}, Token: j.token})
	p.must(err)
	defer caller.Close()
	following, stop := context.WithTimeout(t.Context(), patience)
	defer stop()
	var heard string
	_ = caller.FollowLogs(following, "shown", 0, func(logs api.Logs) (err error) { // It ends with its context.
		for _, line := range logs.Lines {
			heard += line.Text + "\n"
		}
		if strings.Contains(heard, "dead letter") {
			stop()
		} else if !strings.HasPrefix(heard, "sent\n") {
			heard = "sent\n"
			_, err = io.WriteString(input, "<b>\x1b]0;title\a\n")
		}
		return err
	})
	if !strings.Contains(heard, "dead letter") || strings.Contains(heard, "hunter2") {
		j.fatalf("the log that was followed has:\n%s", heard)
	}

	drawn := j.awaitOutput(`(?s)dead letter.*\nflight 1: failed in judge\[0\]\n.*└─ judge\[0\] +[01] .*reject: +no\\x1b\[2J\\nflight 9`, "trace", "shown", "--failed")
	if strings.ContainsAny(drawn, "\x1b\a") || strings.Contains(drawn, "\nflight 9") || strings.Contains(drawn, "hunter2") {
		t.Errorf("the guest's text is not kept as text:\n%q", drawn)
	}
	j.awaitOutput(`"dead_lettered": 1`, "status", "shown", "--json")
	j.awaitOutput(`judge`, "dead-letters", "list", "shown")
	j.awaitOutput(`judge`, "metrics", "shown")
	j.awaitOutput(`"summary"`, "advise", "shown", "--json")
	j.checkRoutes()
	j.checkGuards()
	p.must(input.Close())
	j.wantExit(3)
}

func (j shownJob) checkRoutes() {
	const shown = api.Prefix + "/topologies/shown"
	for route, want := range map[string]string{
		"GET /":                                   "<html",
		"GET " + api.Prefix + "/whoami":           `"local":true`,
		"GET /metrics?detail=task":                `component="judge"`,
		"GET /metrics?detail=all":                 `"bad_request"`,
		"GET " + shown + "/history":               `"step_seconds":5`,
		"GET " + shown + "/traces?limit=0":        `"bad_request"`,
		"GET " + shown + "/traces/zz":             `"bad_request"`,
		"GET " + shown + "/traces/01":             `"not_found"`,
		"GET " + shown + "/logs?after=x":          `"bad_request"`,
		"GET " + shown + "/logs?after=999999":     `"lines":[]`,
		"GET " + shown + "/dead-letters?since=x":  `"bad_request"`,
		"GET " + shown + "/dead-letters?after=x":  `"bad_request"`,
		"GET " + shown + "/dead-letters?id=none":  `"dead_letters":[]`,
		"GET " + api.Prefix + "/topologies/other": `"not_found"`,
		"GET " + api.Prefix + "/machines":         `"not_found"`,
		"POST " + shown + "/kill":                 `"not_found"`,
		"PUT " + shown:                            `"not_found"`,
	} {
		method, path, _ := strings.Cut(route, " ")
		if _, body := j.request(method, path, nil); !strings.Contains(body, want) {
			j.Errorf("%s answered %.500s, want %s", route, body, want)
		}
	}
}

func (j shownJob) checkGuards() {
	for name, guard := range map[string]struct {
		edit func(*http.Request)
		want int
	}{
		"no token":       {func(r *http.Request) { r.Header.Del("Authorization") }, http.StatusUnauthorized},
		"another token":  {func(r *http.Request) { r.Header.Set("Authorization", "Bearer "+j.token[1:]) }, http.StatusUnauthorized},
		"another's name": {func(r *http.Request) { r.Host = "localhost.example.test" }, http.StatusForbidden},
		"a tunnel":       {func(r *http.Request) { r.Host = "localhost:8080" }, http.StatusOK},
	} {
		for _, path := range []string{api.Prefix + "/topologies", "/metrics"} {
			if status, body := j.request(http.MethodGet, path, guard.edit); status != guard.want {
				j.Errorf("with %s, %s answered %d: %.200s", name, path, status, body)
			}
		}
	}
}

func TestTheUIKeepsItsAddressWhileWatching(t *testing.T) {
	t.Parallel()
	p := newProject(t, counting)
	j := p.start("--watch", "--ui-listen", "127.0.0.1:0").awaitUI()
	j.awaitOutput(`counting +finished +1 +2`, "list")
	p.save("topology.yaml", strings.Replace(counting, "workers: 2", "workers: 1", 1))
	j.awaitOutput(`counting +finished +2 +1`, "list")
	var metrics api.Metrics
	_, body := j.request(http.MethodGet, api.Prefix+"/topologies/counting/metrics", nil)
	if p.must(json.Unmarshal([]byte(body), &metrics)); !metrics.Ended || metrics.Components[0].Total.Acked != 3 {
		t.Errorf("the last run's figures are %s", body)
	}
	j.signalGroup(syscall.SIGINT)
	j.wantExit(0)
}

func TestRunExportsItsTracesBeforeItEnds(t *testing.T) {
	t.Parallel()
	collector := otlptest.New(t)
	newProject(t, counting).start("--otlp-endpoint", collector.URL).wantExit(0)
	if got := collector.Outline(); got != "numbers(out) numbers(out) numbers(out)" {
		t.Errorf("the spans are %s", got)
	}
}

func TestRunEndsAsUsualWhenItsCollectorNeverAnswers(t *testing.T) {
	t.Parallel()
	p := newProject(t, counting)
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	p.must(err)
	defer silent.Close()
	j := p.start("--otlp-endpoint", "http://"+silent.Addr().String())
	j.wantExit(0)
	j.wantLog(`traces were not exported flights=3`)
}

func TestRunRefusesABadAddressBeforeItStarts(t *testing.T) {
	t.Parallel()
	p := newProject(t, counting)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	p.must(err)
	defer taken.Close()
	for flag, want := range map[string]struct {
		exit    int
		message string
	}{
		"--ui-listen=8080":                     {2, "give HOST:PORT"},
		"--ui-listen=:0":                       {2, "--allow-cleartext"},
		"--ui-listen=" + taken.Addr().String(): {1, "give another address"},
		"--otlp-endpoint=127.0.0.1":            {2, "not an http:// or https:// URL"},
	} {
		cmd := p.command(flag)
		if err := cmd.Run(); cmd.ProcessState.ExitCode() != want.exit || !strings.Contains(p.read("stderr"), want.message) || p.read("stdout") != "" {
			t.Errorf("%s gave %v:\n%s", flag, err, p.read("stderr"))
		}
	}
}
