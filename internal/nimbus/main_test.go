package nimbus

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/blobs"
	"github.com/shamal-stream/shamal/internal/cluster"
	"github.com/shamal-stream/shamal/internal/cluster/etcd"
	"github.com/shamal-stream/shamal/internal/control"
	"github.com/shamal-stream/shamal/internal/secret"
	"github.com/shamal-stream/shamal/internal/vet"
)

const (
	testModuleLimit = 64 << 10
	// patience only keeps a broken test from hanging.
	patience = 20 * time.Second
)

// database is shared. Each test has a prefix of its own in it.
var database *etcd.Embedded

func TestMain(m *testing.M) {
	var err error
	status := 0
	switch last := os.Args[len(os.Args)-1]; {
	case last == "as-child":
		err = vet.Main()
	case strings.HasPrefix(last, "as-child-after="):
		delay, _ := time.ParseDuration(strings.TrimPrefix(last, "as-child-after="))
		time.Sleep(delay)
		err = vet.Main()
	default:
		status, err = runWithDatabase(m)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	os.Exit(status)
}

func runWithDatabase(m *testing.M) (int, error) {
	dir, err := os.MkdirTemp("", "shamal-nimbus-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	if database, err = etcd.Embed(context.Background(), dir, zap.NewNop()); err != nil {
		return 0, err
	}
	defer database.Close()
	return m.Run(), nil
}

// caller uses an API that has no leader and no supervisor, so every change stays pending.
type caller struct {
	*testing.T
	server               *httptest.Server
	store                *cluster.Store
	prefix, blobs, token string
	// tenant is sent as api.TenantHeader.
	tenant string
}

func serve(t *testing.T, adjust ...func(*Config, *http.Server)) caller {
	t.Parallel()
	return start(t, adjust...)
}

// start is serve for a test that is parallel already.
func start(t *testing.T, adjust ...func(*Config, *http.Server)) caller {
	dir := t.TempDir()
	c := caller{T: t, prefix: "/" + rand.Text(), blobs: filepath.Join(dir, "blobs"), token: rand.Text()}
	bucket, err := blobs.Open(t.Context(), c.blobs)
	c.succeeds(err)
	t.Cleanup(func() { bucket.Close() })
	c.store = cluster.New(database.Client, c.prefix, bucket)
	_, err = c.store.SetAdminToken(t.Context(), c.token, true)
	c.succeeds(err)
	c.succeeds(os.WriteFile(filepath.Join(dir, "key"), secret.NewKey(), 0o600))
	keys, err := secret.ReadKeyring(filepath.Join(dir, "key"))
	c.succeeds(err)
	config := Config{
		Store: c.store, Vetter: vet.New([]string{"as-child"}, control.Settings{}, vet.Limits{}), MaxModuleSize: testModuleLimit,
		SpoolDir: dir, StallLimit: 2 * patience, Closing: t.Context().Done(), Log: zap.NewNop(), Keyring: keys, Meter: c.store.NewMeter(),
	}
	c.server = httptest.NewUnstartedServer(nil)
	for _, change := range adjust {
		change(&config, c.server.Config)
	}
	c.server.Config.Handler = Handler(config)
	c.server.Start()
	c.server.Client().CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	t.Cleanup(c.server.Close)
	return c
}

func (c caller) run(name string, test func(caller)) {
	c.Run(name, func(t *testing.T) {
		inner := c
		inner.T = t
		test(inner)
	})
}

func (c caller) succeeds(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

// as makes a tenant, and is its admin.
func (c caller) as(tenant string) caller {
	c.Helper()
	return c.within(tenant, api.TenantChange{})
}

// within is as, with grants and quotas.
func (c caller) within(tenant string, bounds api.TenantChange) caller {
	c.Helper()
	c.token = decoded[api.NewTenant](c.call("POST /tenants/"+tenant, bounds)).Token
	return c
}

// naming is the same caller, acting for a tenant.
func (c caller) naming(tenant string) caller {
	c.tenant = tenant
	return c
}

// holding makes a token in the caller's tenant, and is its holder.
func (c caller) holding(role api.Role) (holder caller, id string) {
	c.Helper()
	made := decoded[api.NewToken](c.call("POST /tokens", api.TokenRequest{Role: role}))
	c.token, c.tenant = made.Value, ""
	return c, made.ID
}

type answer struct {
	t      *testing.T
	to     string
	status int
	header http.Header
	body   []byte
}

// call takes a method and a path below api.Prefix. A body that is not bytes goes as JSON.
func (c caller) call(route string, body any) answer {
	c.Helper()
	method, path, _ := strings.Cut(route, " ")
	content, isBytes := body.([]byte)
	if !isBytes && body != nil {
		content, _ = json.Marshal(body)
	}
	return c.request(method, api.Prefix+path, content)
}

func (c caller) request(method, path string, body []byte) answer {
	c.Helper()
	request, err := http.NewRequestWithContext(c.Context(), method, c.server.URL+path, bytes.NewReader(body))
	c.succeeds(err)
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	if c.tenant != "" {
		request.Header.Set(api.TenantHeader, c.tenant)
	}
	response, err := c.server.Client().Do(request)
	c.succeeds(err)
	defer response.Body.Close()
	return c.read(method+" "+path, response)
}

func (c caller) read(to string, response *http.Response) answer {
	c.Helper()
	body, err := io.ReadAll(response.Body)
	c.succeeds(err)
	return answer{c.T, to, response.StatusCode, response.Header, body}
}

// raw sends a request's head and then text, exactly, and returns the first answer.
// With hangUp it then closes its own side; without, it leaves the server waiting.
func (c caller) raw(route, headers, text string, hangUp bool) answer {
	c.Helper()
	connection, err := net.Dial("tcp", c.server.Listener.Addr().String())
	c.succeeds(err)
	defer connection.Close()
	c.succeeds(connection.SetDeadline(time.Now().Add(patience)))
	if c.token != "" {
		headers += "\r\nAuthorization: Bearer " + c.token
	}
	_, err = fmt.Fprintf(connection, "%s HTTP/1.1\r\nHost: nimbus\r\n%s\r\n\r\n%s", strings.Replace(route, " ", " "+api.Prefix, 1), headers, text)
	c.succeeds(err)
	if hangUp {
		c.succeeds(connection.(*net.TCPConn).CloseWrite())
	}
	response, err := http.ReadResponse(bufio.NewReader(connection), nil)
	c.succeeds(err)
	defer response.Body.Close()
	return c.read(route, response)
}

// statusOfCode is written out, so that it pins what package api says.
var statusOfCode = map[api.Code]int{
	"bad_request": 400, "unauthenticated": 401, "forbidden": 403, "not_found": 404, "in_use": 409, "conflict": 409,
	"too_large": 413, "invalid_module": 422, "invalid_topology": 422, "internal": 500, "unavailable": 503, "over_quota": 409, "rate_limited": 429,
}

func (a answer) refused(code api.Code, parts ...string) {
	a.t.Helper()
	var said api.Error
	decoder := json.NewDecoder(bytes.NewReader(a.body))
	decoder.DisallowUnknownFields()
	if decoder.Decode(&said) != nil || said.Code != code || a.status != statusOfCode[code] || a.header.Get("Content-Type") != "application/json" {
		a.t.Errorf("%.200s: got %d %s %.500s, want the code %s", a.to, a.status, a.header.Get("Content-Type"), a.body, code)
		return
	}
	if said.Message == "" || len(said.Message) > 4096 {
		a.t.Errorf("%.200s: the message has %d bytes", a.to, len(said.Message))
	}
	for _, part := range parts {
		if !strings.Contains(said.Message, part) {
			a.t.Errorf("%.200s: %q lacks %q", a.to, said.Message, part)
		}
	}
}

func (a answer) ok() answer {
	a.t.Helper()
	if a.status/100 != 2 {
		a.t.Fatalf("%s: got %d %s", a.to, a.status, a.body)
	}
	return a
}

func decoded[T any](a answer) (value T) {
	a.t.Helper()
	if err := json.Unmarshal(a.ok().body, &value); err != nil {
		a.t.Fatalf("%s: %v in %s", a.to, err, a.body)
	}
	return value
}

func (c caller) fixture(name string) []byte {
	c.Helper()
	wasm, err := os.ReadFile("../../wasmhost/testdata/" + name + ".wasm")
	c.succeeds(err)
	return wasm
}

// module is valid, and has a digest of its own for each mark.
func (c caller) module(mark byte) []byte {
	return append(c.fixture("misbehaving/spin"), 0, 3, 1, 'x', mark) // a custom section
}

func (c caller) upload(name string, wasm []byte) api.Upload {
	c.Helper()
	return decoded[api.Upload](c.call("PUT /modules/"+name, wasm))
}

// using is a topology whose bolt, on line 4, has a module.
func using(module string) api.Deploy {
	return api.Deploy{Source: "spouts:\n  numbers: {uses: generate}\nbolts:\n  step: {module: " + module + ", inputs: [{from: numbers}]}\n"}
}

var builtInsOnly = api.Deploy{Source: "spouts: {numbers: {uses: generate}}\nbolts: {out: {uses: stdout, inputs: [{from: numbers}]}}\n"}
