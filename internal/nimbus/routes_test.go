package nimbus

import (
	"bytes"
	"flag"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
)

var update = flag.Bool("update", false, "add new names to testdata/promised.txt")

type schema struct {
	Ref                  string `json:"$ref"`
	Type                 any
	Enum                 []string
	Items                *schema
	Properties           map[string]*schema
	AdditionalProperties any
}

func (s *schema) String() string {
	values, isMap := s.AdditionalProperties.(map[string]any)
	switch {
	case s.Ref != "":
		return strings.TrimPrefix(s.Ref, "#/components/schemas/")
	case s.Items != nil:
		return "array of " + s.Items.String()
	case isMap && values["$ref"] != nil:
		return "map of " + (&schema{Ref: values["$ref"].(string)}).String()
	case isMap:
		return fmt.Sprint("map of ", values["type"])
	case s.Type == nil:
		return "any"
	}
	return fmt.Sprint(s.Type)
}

type content struct {
	Content map[string]struct{ Schema *schema }
}

type operation struct {
	OperationID, Summary string
	Parameters           []struct{ Name, In string }
	RequestBody          content
	Responses            map[string]content
}

type openAPI struct {
	OpenAPI    string
	Security   []map[string]any
	Paths      map[string]map[string]operation
	Components struct{ Schemas map[string]*schema }
}

func (c caller) openAPI() answer {
	c.token = ""
	return c.request("GET", "/openapi.json", nil)
}

// operations are those of allOperations that take the API's tokens.
func (c caller) operations() map[string]operation {
	all := c.allOperations()
	maps.DeleteFunc(all, func(route string, _ operation) bool { return rules[route].least == noRole })
	return all
}

// allOperations are by method and path, below api.Prefix.
func (c caller) allOperations() map[string]operation {
	all := map[string]operation{}
	for path, methods := range decoded[openAPI](c.openAPI()).Paths {
		for method, op := range methods {
			all[strings.ToUpper(method)+" "+strings.TrimPrefix(path, api.Prefix)] = op
		}
	}
	if len(all) < 20 {
		c.Fatalf("the document has only %d routes", len(all))
	}
	return all
}

var placeholder = regexp.MustCompile(`\{(\w+)\}`)

func named(route, name string) string { return placeholder.ReplaceAllLiteralString(route, name) }

// leastBody is the smallest that a route takes.
func leastBody(op operation) any {
	switch {
	case op.RequestBody.Content == nil:
		return nil
	case op.OperationID == "deploy":
		return builtInsOnly
	case op.OperationID == "set-secret":
		return api.SecretValue{}
	case op.OperationID == "create-token":
		return api.TokenRequest{Role: api.Viewer}
	}
	return struct{}{}
}

func TestEveryRouteNeedsATokenBeforeItsBodyIsRead(t *testing.T) {
	c := serve(t)
	for route := range c.operations() {
		for token, reason := range map[string]string{"": "no token", "wrong": "does not know the token", c.token + "x": "does not know the token"} {
			stranger := c
			stranger.token = token
			// No body ever comes, so an answer shows that none was waited for.
			for _, headers := range []string{"Content-Length: 0", "Content-Length: 100", "Transfer-Encoding: chunked", "Content-Length: 100\r\nExpect: 100-continue"} {
				a := stranger.raw(named(route, "x"), headers, "", false)
				if a.refused(api.Unauthenticated, reason); a.header.Get("WWW-Authenticate") != "Bearer" {
					t.Errorf("%s: no challenge", route)
				}
			}
		}
	}
	token := c.token
	c.token = ""
	c.raw("GET /modules", "Authorization: Basic "+token, "", false).refused(api.Unauthenticated)
	c.raw("GET /modules", "Authorization: bearer  "+token, "", false).ok()
	c.request("GET", "/healthz", nil).ok()
}

func TestBadNamesAreRefusedOnEveryRoute(t *testing.T) {
	c := serve(t)
	c.call("PUT /topologies/good", builtInsOnly).ok()
	for route, op := range c.operations() {
		if !strings.Contains(route, "{name}") {
			continue
		}
		for _, name := range []string{"a%2Fb", "%2E%2E", "..%2Fgood", "good%2F", "%C3%A9", "%FF", "good%00", "good%0A", "good%20", "-x", strings.Repeat("n", 129), strings.Repeat("n", 9000)} {
			c.call(named(strings.Replace(route, "{name}", name, 1), "x"), leastBody(op)).refused(api.BadRequest, "path.name", "letters, digits")
		}
		for _, name := range []string{"", ".", "..", "x/../good", "../topologies/good"} {
			c.call(named(strings.Replace(route, "{name}", name, 1), "x"), leastBody(op)).refused(api.NotFound, "no route")
		}
	}
	if status := decoded[api.Status](c.call("GET /topologies/good", nil)); len(status.Changes) != 1 {
		t.Errorf("the topology was given orders: %+v", status.Changes)
	}
}

func TestWhatDoesNotExistIsNotFound(t *testing.T) {
	c := serve(t)
	for route, op := range c.operations() {
		if strings.Contains(route, "{") && !strings.HasPrefix(route, "PUT") && op.OperationID != "create-tenant" {
			c.call(named(route, "absent"), leastBody(op)).refused(api.NotFound, "absent", "see `shamal ")
		}
	}
	for _, route := range []string{"GET /nothing", "PATCH /modules", "DELETE /topologies/x", "GET /topologies/x/kill"} {
		c.call(route, nil).refused(api.NotFound, "/openapi.json")
	}
}

func TestTheOpenAPIDocumentIsSound(t *testing.T) {
	c := serve(t)
	document := decoded[openAPI](c.openAPI())
	if !strings.HasPrefix(document.OpenAPI, "3.1.") || len(document.Security) != 1 {
		t.Errorf("it has version %q and security %v", document.OpenAPI, document.Security)
	}
	ids := map[string]bool{"": true}
	for route, op := range c.allOperations() {
		if ids[op.OperationID] || op.Summary == "" {
			t.Errorf("%s needs a summary and an id of its own", route)
		}
		ids[op.OperationID] = true
		for _, match := range placeholder.FindAllStringSubmatch(route, -1) {
			if !slices.Contains(op.Parameters, struct{ Name, In string }{match[1], "path"}) {
				t.Errorf("%s does not describe %s", route, match[0])
			}
		}
		if failure := op.Responses["default"].Content["application/json"].Schema; failure == nil || failure.String() != "Error" {
			t.Errorf("%s does not describe its errors", route)
		}
	}
	for _, ref := range regexp.MustCompile(`"\$ref":"([^"]*)"`).FindAllSubmatch(c.openAPI().body, -1) {
		c.compile(string(ref[1]))
	}
}

func (c caller) compile(ref string) *jsonschema.Schema {
	c.Helper()
	compiler := jsonschema.NewCompiler()
	c.succeeds(compiler.AddResource("urn:api", decoded[any](c.openAPI())))
	compiled, err := compiler.Compile("urn:api" + ref)
	c.succeeds(err)
	return compiled
}

func TestAnswersMatchTheDocument(t *testing.T) {
	c := serve(t)
	c.upload("x", c.module(0))
	id := decoded[api.Change](c.call("PUT /topologies/x", using("x"))).ID
	c.storeLetters("x", "step")
	c.storeState(cluster.Key{Tenant: cluster.DefaultTenant, Name: "x"})
	c.storeTrace(cluster.Key{Tenant: cluster.DefaultTenant, Name: "x"})
	c.as("other")
	c.holding(api.Viewer)
	c.call("PUT /secrets/x", api.SecretValue{Value: "value"}).ok()
	for route, op := range c.operations() {
		if op.Responses["200"].Content["text/plain"].Schema != nil {
			c.scrape(strings.TrimPrefix(route, "GET ")) // It must parse.
		} else if strings.HasPrefix(route, "GET") {
			path := strings.NewReplacer("traces/{id}", "traces/"+tracedID.String(), "{id}", id).Replace(route)
			a := c.call(named(path, "x"), nil).ok()
			value, err := jsonschema.UnmarshalJSON(bytes.NewReader(a.body))
			c.succeeds(err)
			if err := c.compile(op.Responses["200"].Content["application/json"].Schema.Ref).Validate(value); err != nil {
				t.Errorf("%s: %v", route, err)
			}
		}
	}
}

// promises has a line for each name that a program may rely on.
func (c caller) promises() (lines []string) {
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	for route, op := range c.allOperations() {
		route = "route " + strings.Replace(route, " ", " "+api.Prefix, 1)
		add("%s is %s", route, op.OperationID)
		for _, parameter := range op.Parameters {
			if parameter.In != "path" {
				add("%s takes %s %s", route, parameter.In, parameter.Name)
			}
		}
		for kind, body := range op.RequestBody.Content {
			add("%s takes %s %s", route, kind, body.Schema)
		}
		for status, response := range op.Responses {
			if body := response.Content["application/json"].Schema; body == nil {
				add("%s gives %s", route, status)
			} else if status != "default" {
				add("%s gives %s %s", route, status, body)
			}
		}
	}
	for name, object := range decoded[openAPI](c.openAPI()).Components.Schemas {
		for field, value := range object.Properties {
			add("field %s.%s %s", name, field, value)
			for _, choice := range value.Enum {
				add("value %s.%s %s", name, field, choice)
			}
		}
	}
	source, err := os.ReadFile("../api/errors.go")
	c.succeeds(err)
	for _, code := range regexp.MustCompile(`Code = "(\w+)"`).FindAllSubmatch(source, -1) {
		add("code %s", code[1])
	}
	return lines
}

// The file only grows: -update adds lines, and never takes one away.
func TestPromisedNamesStay(t *testing.T) {
	const path = "testdata/promised.txt"
	c := serve(t)
	text, err := os.ReadFile(path)
	c.succeeds(err)
	now, pinned := c.promises(), map[string]bool{}
	for line := range strings.Lines(string(text)) {
		line = strings.TrimSpace(line)
		if pinned[line] = true; !slices.Contains(now, line) {
			t.Errorf("a promise is broken: %s", line)
		}
	}
	for _, line := range now {
		if !pinned[line] && !*update {
			t.Errorf("new, and to be kept for ever once -update has pinned it: %s", line)
		}
		pinned[line] = true
	}
	if *update {
		c.succeeds(os.WriteFile(path, []byte(strings.Join(slices.Sorted(maps.Keys(pinned)), "\n")+"\n"), 0o644))
	}
}
