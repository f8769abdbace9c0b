package nimbus

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/danielgtaylor/huma/v2"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
	"github.com/shamal-stream/shamal/internal/vet"
)

// moduleUpload has no Body, which huma would read into memory.
type moduleUpload struct {
	ModulePath
	exchange huma.Context
}

func (u *moduleUpload) Resolve(ctx huma.Context) []error {
	u.exchange = ctx
	return nil
}

func (s *server) upload(ctx context.Context, tenant string, in *moduleUpload) (*reply[api.Upload], error) {
	spool, err := os.CreateTemp(s.SpoolDir, "upload-")
	if err != nil {
		return nil, err
	}
	defer spool.Close()
	if err := os.Remove(spool.Name()); err != nil { // so that no crash can leave it behind
		return nil, err
	}
	size, err := s.receive(in.exchange, spool, bodyLimit{
		s.MaxModuleSize, "the module", "build it without debug information, or have the operator raise --max-module-size",
	})
	if err != nil {
		return nil, err
	} else if size == 0 {
		return nil, api.Errorf(api.InvalidModule, "the module is empty; send the bytes of a .wasm file")
	}
	v, err := s.admit(ctx, tenant, in.Name, spool, size)
	if err != nil {
		return nil, err
	}
	shown, err := s.showModules(ctx, tenant, &cluster.Module{Name: in.Name, Versions: []cluster.ModuleVersion{v}})
	return &reply[api.Upload]{api.Upload{Name: in.Name, ModuleVersion: shown[0].Versions[0]}}, err
}

func (s *server) admit(ctx context.Context, tenant, name string, spool io.ReaderAt, size int64) (cluster.ModuleVersion, error) {
	select {
	case s.checking <- struct{}{}:
		defer func() { <-s.checking }()
	case <-ctx.Done():
		return cluster.ModuleVersion{}, ctx.Err()
	}
	wasm := make([]byte, size)
	if _, err := spool.ReadAt(wasm, 0); err != nil {
		return cluster.ModuleVersion{}, err
	}
	outline, err := s.Vetter.Module(ctx, tenant, wasm)
	if refusal, ok := errors.AsType[*vet.Refusal](err); ok {
		err = api.Errorf(api.InvalidModule, "%s", refusal.Message)
	}
	if err != nil {
		return cluster.ModuleVersion{}, err
	}
	note(ctx, cluster.DigestOf(wasm))
	return s.Store.PutModule(ctx, tenant, name, wasm, outline.ABI)
}
