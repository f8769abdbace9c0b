package cluster

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/shamal-stream/shamal/internal/api"
)

// maxModuleVersions keeps a name's history within one etcd value.
const maxModuleVersions = 1000

// Module is a name and its uploads, newest first.
type Module struct {
	Name     string          `json:"name"`
	Versions []ModuleVersion `json:"versions"`
}

// ModuleVersion is one upload.
type ModuleVersion struct {
	Digest   string    `json:"digest"`
	Size     int64     `json:"size"`
	ABI      int       `json:"abi"`
	Uploaded time.Time `json:"uploaded"`
	// Blob is its key in the blob store. Each version has its own, so that
	// deleting one can never take the bytes of an upload that races it.
	Blob string `json:"blob"`
}

// Find returns the version with a digest, or for "" the newest, or nil. So does a nil Module.
func (m *Module) Find(digest string) *ModuleVersion {
	for i := 0; m != nil && i < len(m.Versions); i++ {
		if digest == "" || m.Versions[i].Digest == digest {
			return &m.Versions[i]
		}
	}
	return nil
}

// DigestOf is how a module is named by its bytes.
func DigestOf(wasm []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(wasm)) }

func blobError(err error) error { return fmt.Errorf("the blob store %w: %w", ErrUnavailable, err) }

func (s *Store) moduleKey(tenant, name string) string { return s.key("modules", tenant, name) }

// Module is nil if nothing is uploaded under the name.
func (s *Store) Module(ctx context.Context, tenant, name string) (*Module, error) {
	m, _, err := get[Module](ctx, s, s.moduleKey(tenant, name))
	return m, err
}

// Modules lists a tenant's.
func (s *Store) Modules(ctx context.Context, tenant string) ([]*Module, error) {
	all, _, err := list[Module](ctx, s, s.moduleKey(tenant, ""))
	return all, err
}

// PutModule makes checked bytes the newest version of a name. Bytes that the
// name already has are written again in place, which mends a damaged blob.
func (s *Store) PutModule(ctx context.Context, tenant, name string, wasm []byte, abi int) (ModuleVersion, error) {
	key := s.moduleKey(tenant, name)
	v := ModuleVersion{Digest: DigestOf(wasm), Size: int64(len(wasm)), ABI: abi, Uploaded: time.Now().UTC()}
	fresh := fmt.Sprintf("tenants/%s/modules/%s-%s.wasm", tenant, strings.TrimPrefix(v.Digest, "sha256:"), rand.Text()[:8])
	written := ""
	err := untilFresh(func() error {
		m, revision, err := get[Module](ctx, s, key)
		if err != nil {
			return err
		} else if m == nil {
			m = &Module{Name: name}
		}
		added := v.Size
		if v.Blob = fresh; m.Find(v.Digest) != nil {
			v.Blob, added = m.Find(v.Digest).Blob, 0
		} else if len(m.Versions) >= maxModuleVersions {
			return api.Errorf(api.Conflict, "module %q has %d versions, which is the limit; delete old ones with `shamal module delete %s@DIGEST`", name, len(m.Versions), name)
		}
		room, err := s.roomFor(ctx, tenant, added)
		if err != nil {
			return err
		}
		if written != v.Blob {
			if err := s.blobs.Put(ctx, v.Blob, bytes.NewReader(wasm)); err != nil {
				return blobError(err)
			}
			written = v.Blob
		}
		m.Versions = slices.Insert(slices.DeleteFunc(m.Versions, func(old ModuleVersion) bool { return old.Digest == v.Digest }), 0, v)
		_, err = s.write(ctx, append(room, unchanged(key, revision)), clientv3.OpPut(key, encode(m)))
		return err
	})
	// After any other error the record may have been stored.
	if _, refused := errors.AsType[*api.Error](err); refused || err == nil && v.Blob != fresh {
		_ = s.blobs.Delete(ctx, fresh) // It is seldom there, and harms nothing if it stays.
	}
	return v, err
}

// DeleteModule deletes one version of a name, or for "" all of them, unless a topology uses it.
func (s *Store) DeleteModule(ctx context.Context, tenant, name, digest string) error {
	key := s.moduleKey(tenant, name)
	var doomed []ModuleVersion
	err := untilFresh(func() error {
		m, revision, err := get[Module](ctx, s, key)
		if err != nil {
			return err
		} else if m.Find(digest) == nil {
			return NoModule(name, digest)
		}
		topologies, noNewUser, err := s.topologiesNow(ctx, tenant)
		if err != nil {
			return err
		}
		doomed = slices.DeleteFunc(slices.Clone(m.Versions), func(v ModuleVersion) bool { return digest != "" && v.Digest != digest })
		used := Users(topologies)
		for _, v := range doomed {
			if users := used[name+"@"+v.Digest]; len(users) > 0 {
				return api.Errorf(api.InUse, "module %s@%s is in use by %s; upgrade or kill that first", name, v.Digest, strings.Join(users[:min(len(users), 10)], ", "))
			}
		}
		operation := clientv3.OpDelete(key)
		if m.Versions = slices.DeleteFunc(m.Versions, func(v ModuleVersion) bool { return slices.Contains(doomed, v) }); len(m.Versions) > 0 {
			operation = clientv3.OpPut(key, encode(m))
		}
		_, err = s.write(ctx, []clientv3.Cmp{unchanged(key, revision), noNewUser}, operation)
		return err
	})
	for i := 0; err == nil && i < len(doomed); i++ {
		if err = s.blobs.Delete(ctx, doomed[i].Blob); err != nil {
			err = fmt.Errorf("the module is deleted, but its bytes remain: %w", blobError(err))
		}
	}
	return err
}

// Users has, by NAME@DIGEST, the topologies that run a module or may be about to.
func Users(topologies []*Topology) map[string][]string {
	return usersOf(topologies, func(p Plan) []string { return p.Modules })
}

func usersOf(topologies []*Topology, uses func(Plan) []string) map[string][]string {
	users := map[string][]string{}
	for _, t := range topologies {
		var refs []string
		for _, plan := range t.Plans() {
			refs = append(refs, uses(plan)...)
		}
		slices.Sort(refs)
		for _, ref := range slices.Compact(refs) {
			users[ref] = append(users[ref], t.Name)
		}
	}
	return users
}

// NoModule is the error for a name, or a digest of it, that is not uploaded.
func NoModule(name, digest string) *api.Error {
	if digest != "" {
		name += "@" + digest
	}
	return api.Errorf(api.NotFound, "there is no module %s; see `shamal module list`", name)
}

// Fetch returns the bytes of NAME@DIGEST, once they have proved to have that digest.
func (s *Store) Fetch(ctx context.Context, tenant, ref string) ([]byte, error) {
	name, digest, _ := api.ParseModuleRef(ref)
	m, err := s.Module(ctx, tenant, name)
	if err != nil {
		return nil, err
	}
	v := m.Find(digest)
	if v == nil {
		return nil, NoModule(name, digest)
	}
	reader, err := s.blobs.Get(ctx, v.Blob)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("module %s is not in this machine's blob store; give nimbus and every supervisor the same --blobs, or upload it again", ref)
	} else if err != nil {
		return nil, blobError(err)
	}
	defer reader.Close()
	wasm := bytes.NewBuffer(make([]byte, 0, v.Size+bytes.MinRead))
	if _, err := wasm.ReadFrom(io.LimitReader(reader, v.Size+1)); err != nil {
		return nil, blobError(err)
	}
	if DigestOf(wasm.Bytes()) != v.Digest {
		return nil, fmt.Errorf("module %s is damaged in the blob store: its bytes have another digest; upload it again", ref)
	}
	return wasm.Bytes(), nil
}
