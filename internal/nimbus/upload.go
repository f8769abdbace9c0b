package nimbus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/dustin/go-humanize"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
	"github.com/shamal-stream/shamal/internal/vet"
)

const (
	stallLimit  = 5 * time.Second
	uploadLimit = 10 * time.Minute
)

// arrival is an upload's body. huma would read it all into memory first.
type arrival struct {
	ModulePath
	request  *http.Request
	control  *http.ResponseController
	deadline time.Time
	// failure tells the sender's fault from the disk's.
	failure error
}

func (a *arrival) Resolve(ctx huma.Context) []error {
	request, writer := humago.Unwrap(ctx)
	a.request, a.control, a.deadline = request, http.NewResponseController(writer), time.Now().Add(uploadLimit)
	return nil
}

func (a *arrival) Read(p []byte) (int, error) {
	if err := a.control.SetReadDeadline(time.Now().Add(min(stallLimit, time.Until(a.deadline)))); err != nil {
		return 0, err
	}
	n, err := a.request.Body.Read(p)
	if errors.Is(err, io.EOF) {
		// From here a deadline would end the request while its module is checked.
		return n, cmp.Or(a.control.SetReadDeadline(time.Time{}), err)
	}
	a.failure = err
	return n, err
}

func (s *server) upload(ctx context.Context, tenant string, in *arrival) (*reply[api.Upload], error) {
	if size := in.request.ContentLength; size > s.MaxModuleSize {
		return nil, s.tooLarge(fmt.Sprintf("%s (%d bytes)", humanize.IBytes(uint64(size)), size))
	}
	spool, err := os.CreateTemp(s.SpoolDir, "upload-")
	if err != nil {
		return nil, err
	}
	defer spool.Close()
	if err := os.Remove(spool.Name()); err != nil { // so that no crash can leave it behind
		return nil, err
	}
	size, err := io.Copy(spool, io.LimitReader(in, s.MaxModuleSize+1))
	switch {
	case errors.Is(in.failure, os.ErrDeadlineExceeded):
		return nil, api.Errorf(api.BadRequest, "the upload stalled after %d bytes; it may pause for %s and last %s", size, stallLimit, uploadLimit)
	case in.failure != nil:
		return nil, api.Errorf(api.BadRequest, "the upload was cut short after %d bytes: %v; send it again", size, in.failure)
	case err != nil:
		return nil, err
	case size > s.MaxModuleSize:
		return nil, s.tooLarge(fmt.Sprintf("at least %d bytes", size))
	}
	v, err := s.admit(ctx, tenant, in.Name, spool, size)
	if err != nil {
		return nil, err
	}
	shown, err := s.showModules(ctx, tenant, &cluster.Module{Name: in.Name, Versions: []cluster.ModuleVersion{v}})
	return &reply[api.Upload]{api.Upload{Name: in.Name, ModuleVersion: shown[0].Versions[0]}}, err
}

func (s *server) tooLarge(size string) error {
	return api.Errorf(api.TooLarge, "the module is %s, and the limit is %s (%d bytes); build it without debug information, or have the operator raise --max-module-size",
		size, humanize.IBytes(uint64(s.MaxModuleSize)), s.MaxModuleSize)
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
	return s.Store.PutModule(ctx, tenant, name, wasm, outline.ABI)
}
