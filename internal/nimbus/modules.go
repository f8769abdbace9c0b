package nimbus

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
)

// ModulePath is exported so that huma can see into the structs that embed it.
type ModulePath struct {
	Name string `path:"name" pattern:"^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$" patternDescription:"1 to 128 letters, digits, -, _ and ., starting with a letter or digit"`
}

type moduleDeletion struct {
	ModulePath
	Digest string `query:"digest" pattern:"^sha256:[0-9a-f]{64}$" doc:"One version. Default: all"`
}

func (s *server) moduleRoutes() {
	wasm := &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{
		"application/wasm": {Schema: &huma.Schema{Type: "string", Format: "binary"}},
	}}
	route(s, "PUT /modules/{name}", huma.Operation{OperationID: "upload-module", Summary: "Check a module, and make it the newest of its name", RequestBody: wasm}, s.upload)
	route(s, "GET /modules", huma.Operation{OperationID: "list-modules", Summary: "List the modules"}, s.listModules)
	route(s, "GET /modules/{name}", huma.Operation{OperationID: "get-module", Summary: "Show a module's history"}, s.getModule)
	route(s, "DELETE /modules/{name}", huma.Operation{OperationID: "delete-module", Summary: "Delete a module that no topology uses"},
		func(ctx context.Context, tenant string, in *moduleDeletion) (*struct{}, error) {
			note(ctx, in.Digest)
			return nil, s.Store.DeleteModule(ctx, tenant, in.Name, in.Digest)
		})
}

func (s *server) listModules(ctx context.Context, tenant string, _ *struct{}) (*reply[api.Modules], error) {
	modules, err := s.Store.Modules(ctx, tenant)
	if err != nil {
		return nil, err
	}
	shown, err := s.showModules(ctx, tenant, modules...)
	return &reply[api.Modules]{api.Modules{Modules: shown}}, err
}

func (s *server) getModule(ctx context.Context, tenant string, in *ModulePath) (*reply[api.Module], error) {
	module, err := s.Store.Module(ctx, tenant, in.Name)
	if err != nil {
		return nil, err
	} else if module == nil {
		return nil, cluster.NoModule(in.Name, "")
	}
	shown, err := s.showModules(ctx, tenant, module)
	if err != nil {
		return nil, err
	}
	return &reply[api.Module]{shown[0]}, nil
}

func (s *server) showModules(ctx context.Context, tenant string, modules ...*cluster.Module) ([]api.Module, error) {
	topologies, err := s.Store.Topologies(ctx, tenant)
	users := cluster.Users(topologies)
	shown := make([]api.Module, len(modules))
	for i, m := range modules {
		shown[i].Name = m.Name
		for _, v := range m.Versions {
			shown[i].Versions = append(shown[i].Versions, api.ModuleVersion{
				Digest: v.Digest, Size: v.Size, ABI: v.ABI, Uploaded: v.Uploaded, UsedBy: append([]string{}, users[m.Name+"@"+v.Digest]...),
			})
		}
	}
	return shown, err
}
