package nimbus

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/control"
	"github.com/shamal-stream/shamal/internal/vet"
)

// bodyRoutes has the limit of every route that takes a body.
func (c caller) bodyRoutes() map[string]int {
	limits := map[string]int{"upload-module": testModuleLimit, "deploy": 8 << 20, "replay-dead-letters": 64 << 10, "purge-dead-letters": 64 << 10, "set-secret": 128 << 10}
	routes := map[string]int{}
	for route, op := range c.operations() {
		if op.RequestBody.Content != nil {
			routes[named(route, "x")] = cmp.Or(limits[op.OperationID], 1<<20)
		}
	}
	return routes
}

// isUntouched also shows that the API is still up.
func (c caller) isUntouched() {
	c.Helper()
	modules, topologies := decoded[api.Modules](c.call("GET /modules", nil)), decoded[api.Topologies](c.call("GET /topologies", nil))
	if len(modules.Modules)+len(topologies.Topologies)+len(c.blobFiles()) > 0 {
		c.Errorf("something was kept: %v %v %v", modules, topologies, c.blobFiles())
	}
}

// No body is sent to its end, so an answer shows that the rest was not waited for.
func TestOversizedBodiesAreRefusedAtOnce(t *testing.T) {
	c := serve(t)
	for route, limit := range c.bodyRoutes() {
		over, bound := fmt.Sprintf("%d bytes", limit+1), fmt.Sprintf("(%d bytes)", limit)
		length := fmt.Sprint("Content-Length: ", limit+1)
		c.raw(route, length, "", false).refused(api.TooLarge, over, bound)
		c.raw(route, length+"\r\nExpect: 100-continue", "", false).refused(api.TooLarge, over, bound)
		c.raw(route, "Content-Length: 9223372036854775807", "", false).refused(api.TooLarge, "8.0 EiB", bound)
		c.raw(route, "Transfer-Encoding: chunked", fmt.Sprintf("%x\r\n%s\r\n", limit+1, strings.Repeat(" ", limit+1)), false).refused(api.TooLarge, over, bound)
	}
	c.isUntouched()
}

func TestTruncatedBodiesAreRefused(t *testing.T) {
	c := serve(t)
	for route := range c.bodyRoutes() {
		c.raw(route, "Content-Length: 100", "{}", true).refused(api.BadRequest, "cut short after 2 bytes")
		c.raw(route, "Transfer-Encoding: chunked", "2\r\n{}\r\n", true).refused(api.BadRequest, "cut short after 2 bytes")
		c.raw(route, "Transfer-Encoding: chunked", "zz\r\n", false).refused(api.BadRequest, "cut short after 0 bytes")
	}
	c.isUntouched()
}

func TestStalledBodiesAreRefused(t *testing.T) {
	c := serve(t, func(config *Config, _ *http.Server) { config.StallLimit = 50 * time.Millisecond })
	for route := range c.bodyRoutes() {
		c.raw(route, "Content-Length: 100", "{}", false).refused(api.BadRequest, "stalled after 2 bytes", "50ms")
	}
	c.isUntouched()
}

func TestABodyThatWasReadKeepsItsConnection(t *testing.T) {
	c := serve(t)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPut, c.server.URL+api.Prefix+"/modules/x", io.MultiReader(strings.NewReader(string(c.module(0)))))
	c.succeeds(err)
	request.Header.Set("Authorization", "Bearer "+c.token)
	response, err := c.server.Client().Do(request)
	c.succeeds(err)
	defer response.Body.Close()
	if c.read("a chunked upload", response).ok(); response.Close {
		t.Error("the server hung up")
	}
}

func TestBadModulesAreRefused(t *testing.T) {
	c := serve(t)
	puppet := c.fixture("puppet")
	for name, test := range map[string]struct {
		wasm []byte
		want []string
	}{
		"empty":           {nil, []string{"empty"}},
		"text":            {[]byte("<html>not found</html>"), []string{"WebAssembly"}},
		"half a file":     {puppet[:len(puppet)/2], []string{"ends too soon"}},
		"component":       {[]byte("\x00asm\x0d\x00\x01\x00"), []string{"Component Model", "wasip1"}},
		"missing imports": {c.fixture("refused/foreign-imports"), []string{"open_socket", "teleport", "log", "counter"}},
		"no entry":        {c.fixture("refused/no-entry"), []string{"_start"}},
		"future ABI":      {c.fixture("refused/future-abi"), []string{"ABI"}},
		"at the limit":    {make([]byte, testModuleLimit), []string{"WebAssembly"}},
	} {
		c.run(name, func(c caller) { c.call("PUT /modules/x", test.wasm).refused(api.InvalidModule, test.want...) })
	}
	c.isUntouched()
}

func TestBadDeploysAreRefused(t *testing.T) {
	c := serve(t)
	with := func(set ...string) api.Deploy { return api.Deploy{Source: builtInsOnly.Source, Set: set} }
	for name, test := range map[string]struct {
		body any
		code api.Code
		want string
	}{
		"no body":        {nil, api.BadRequest, "body is required"},
		"YAML":           {[]byte(builtInsOnly.Source), api.BadRequest, "invalid character"},
		"half the JSON":  {[]byte(`{"source": "spo`), api.BadRequest, "unexpected end"},
		"null":           {[]byte(`null`), api.BadRequest, "expected object"},
		"deep":           {[]byte(strings.Repeat("[", 1<<20)), api.BadRequest, "depth"},
		"wrong type":     {[]byte(`{"source": 5}`), api.BadRequest, "body.source"},
		"unknown field":  {[]byte(`{"source": "", "inactiv": true}`), api.BadRequest, "inactiv"},
		"empty file":     {api.Deploy{}, api.InvalidTopology, "topology.yaml"},
		"large file":     {api.Deploy{Source: builtInsOnly.Source + strings.Repeat("#", 1<<20)}, api.InvalidTopology, "the limit is 1048576"},
		"large settings": {api.Deploy{Source: builtInsOnly.Source + strings.Repeat("#", 1e6), Set: []string{"spouts.numbers.config.fields.x=" + strings.Repeat("x", 5e5)}}, api.TooLarge, "smaller"},
		"unknown key":    {api.Deploy{Source: builtInsOnly.Source + "wrokers: 2\n", File: "a.yaml"}, api.InvalidTopology, "a.yaml:3"},
		"bad setting":    {with("workers=many"), api.InvalidTopology, "workers"},
		"another name":   {with("name=y"), api.InvalidTopology, `"y"`},
		"relative dir":   {api.Deploy{Source: builtInsOnly.Source, Dir: "here"}, api.BadRequest, "absolute"},
		"long dir":       {api.Deploy{Source: builtInsOnly.Source, Dir: "/" + strings.Repeat("d", 5000)}, api.BadRequest, "body.dir"},
		"absent module":  {using("absent"), api.InvalidTopology, "topology.yaml:4"},
		"path as module": {using("./a/b.wasm"), api.InvalidTopology, "`shamal deploy` uploads"},
		"stray module":   {api.Deploy{Source: builtInsOnly.Source, Modules: map[string]string{"out": "m"}}, api.BadRequest, `"out"`},
	} {
		c.run(name, func(c caller) { c.call("PUT /topologies/x", test.body).refused(test.code, test.want) })
	}
	c.isUntouched()
}

func TestSlowAnswersOutlastReadDeadlines(t *testing.T) {
	c := serve(t, func(config *Config, server *http.Server) {
		config.StallLimit, server.ReadTimeout, server.ReadHeaderTimeout = 500*time.Millisecond, 500*time.Millisecond, patience
		server.IdleTimeout = patience
		config.Vetter = vet.New([]string{"as-child-after=1s"}, control.Settings{}, vet.Limits{})
	})
	c.upload("x", c.module(0))
	id := decoded[api.Change](c.call("PUT /topologies/x", using("x"))).ID
	after := decoded[api.Logs](c.call("GET /topologies/x/logs", nil)).Next
	for _, route := range []string{"GET /topologies/x/changes/" + id + "?wait=1", "GET /topologies/x/logs?wait=1&after=" + after} {
		began := time.Now()
		if c.call(route, nil).ok(); time.Since(began) < time.Second {
			t.Errorf("%s did not wait", route)
		}
	}
}

func TestACheckThatTakesTooLongIsRefused(t *testing.T) {
	c := serve(t, func(config *Config, _ *http.Server) {
		config.Vetter = vet.New([]string{"as-child-after=1h"}, control.Settings{}, vet.Limits{Time: 100 * time.Millisecond})
	})
	c.call("PUT /modules/x", c.module(0)).refused(api.InvalidModule, "100ms", "--check-timeout")
	c.isUntouched()
}
