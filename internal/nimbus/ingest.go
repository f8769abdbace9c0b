package nimbus

import (
	"context"
	"net/http"
	"reflect"
	"regexp"

	"github.com/danielgtaylor/huma/v2"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
	"github.com/shamal-stream/shamal/internal/connector/web"
	"github.com/shamal-stream/shamal/internal/ingress"
	"github.com/shamal-stream/shamal/internal/topology"
)

var namePattern = regexp.MustCompile(topology.NamePattern)

// ingestRoute bypasses huma and its middleware: no token of the API counts here, nor does the tenant's rate.
func (s *server) ingestRoute(routes *http.ServeMux) {
	path := api.IngestPath("{tenant}", "{topology}", "{spout}")
	door, directory := new(ingress.Door), newDirectory(s)
	routes.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) {
		key, name := cluster.Key{Tenant: r.PathValue("tenant"), Name: r.PathValue("topology")}, r.PathValue("spout")
		door.Serve(w, r, func(ctx context.Context, fresh bool) (*ingress.Spout, error) {
			if !tenantPattern.MatchString(key.Tenant) || !namePattern.MatchString(key.Name) {
				return nil, nil
			}
			return directory.find(ctx, key, name, fresh)
		})
	})
	describeIngest(s.api.OpenAPI(), path)
}

func describeIngest(document *huma.OpenAPI, path string) {
	answer := func(description string, body any) *huma.Response {
		schema := document.Components.Schemas.Schema(reflect.TypeOf(body), true, "")
		return &huma.Response{Description: description, Content: map[string]*huma.MediaType{"application/json": {Schema: schema}}}
	}
	document.Components.SecuritySchemes["spout-token"] = &huma.SecurityScheme{Type: "http", Scheme: "bearer", Description: "The spout's own token"}
	document.Components.SecuritySchemes["spout-signature"] = &huma.SecurityScheme{
		Type: "apiKey", In: "header", Name: "X-Hub-Signature-256", Description: "sha256=HEX: the HMAC-SHA256 of the body, under the spout's hmac_secret",
	}
	op := &huma.Operation{
		OperationID: "ingest", Method: http.MethodPost, Path: path, Summary: "Send messages to an http spout, and wait until they are done",
		Security: []map[string][]string{{"spout-token": {}}, {"spout-signature": {}}},
		RequestBody: &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{
			"application/json":     {Schema: &huma.Schema{Description: "An object, or an array of objects"}},
			"application/x-ndjson": {Schema: &huma.Schema{Description: "An object on each line"}},
		}},
		Responses: map[string]*huma.Response{"200": answer("OK", api.Receipt{}), "default": answer("Error", api.Error{})},
	}
	for _, name := range []string{"tenant", "topology", "spout"} {
		op.Parameters = append(op.Parameters, &huma.Param{Name: name, In: "path", Required: true, Schema: &huma.Schema{Type: "string"}})
	}
	document.AddOperation(op)
}

// checkEntrance refuses an http spout that anyone could call. The supervisors check the rest of its config.
func checkEntrance(t *topology.Topology, c *topology.Component) error {
	if !web.IsSpout(c) {
		return nil
	}
	if e, err := web.EntranceOf(t, c); err != nil || !e.IsOpen() {
		return err
	}
	return t.ErrorAt(c.Path("uses"), "%s would take requests from anyone; in a cluster it needs config: {token: \"${secret:NAME}\"}, or an hmac_secret", c.Label())
}

func endpointsOf(key cluster.Key, t *topology.Topology) map[string]string {
	paths := map[string]string{}
	for _, c := range t.Components {
		if web.IsSpout(&c) {
			paths[c.Name] = api.IngestPath(key.Tenant, key.Name, c.Name)
		}
	}
	return paths
}
