package nimbus

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
)

func (c caller) blobFiles() []string {
	files, err := filepath.Glob(filepath.Join(c.blobs, "tenants", "*", "modules", "*.wasm"))
	c.succeeds(err)
	return files
}

func (c caller) hasHistory(name string, digests ...string) {
	c.Helper()
	var got []string
	for _, v := range decoded[api.Module](c.call("GET /modules/"+name, nil)).Versions {
		got = append(got, v.Digest)
	}
	if !slices.Equal(got, digests) || len(c.blobFiles()) != len(digests) {
		c.Errorf("%s has %v in %v, want %v", name, got, c.blobFiles(), digests)
	}
}

func TestAModuleKeepsItsHistory(t *testing.T) {
	c := serve(t)
	first, second := c.upload("m", c.module(1)), c.upload("m", c.module(2))
	if want := fmt.Sprintf("sha256:%x", sha256.Sum256(c.module(1))); first.Digest != want || first.Size != int64(len(c.module(1))) {
		t.Errorf("got %+v, want the digest %s", first, want)
	}
	c.hasHistory("m", second.Digest, first.Digest)
	c.upload("m", c.module(1))
	c.hasHistory("m", first.Digest, second.Digest)
	c.call("PUT /modules/m", []byte("junk")).refused(api.InvalidModule)
	c.hasHistory("m", first.Digest, second.Digest)

	c.call("DELETE /modules/m?digest="+first.Digest, nil).ok()
	c.call("DELETE /modules/m?digest="+first.Digest, nil).refused(api.NotFound, first.Digest)
	// None of these may be taken for "every version".
	for _, query := range []string{"digest=sha256:12", "digest=", "digest", "digset=" + second.Digest, "digest=%zz", "digest=a;b"} {
		c.call("DELETE /modules/m?"+query, nil).refused(api.BadRequest)
	}
	c.hasHistory("m", second.Digest)
	c.call("DELETE /modules/m", nil).ok()
	c.isUntouched()
}

func TestAModuleInUseCannotBeDeleted(t *testing.T) {
	c := serve(t)
	old, used := c.upload("m", c.module(1)), c.upload("m", c.module(2))
	c.call("PUT /topologies/user", using("m")).ok()
	if status := decoded[api.Status](c.call("GET /topologies/user", nil)); status.Modules["step"] != "m@"+used.Digest {
		t.Errorf("the name was pinned to %v", status.Modules)
	}
	if again := c.upload("m", c.module(2)); !slices.Equal(again.UsedBy, []string{"user"}) {
		t.Errorf("it is used by %v", again.UsedBy)
	}
	c.call("DELETE /modules/m", nil).refused(api.InUse, "user", used.Digest)
	c.call("DELETE /modules/m?digest="+used.Digest, nil).refused(api.InUse, "user")
	c.hasHistory("m", used.Digest, old.Digest)
	c.call("DELETE /modules/m?digest="+old.Digest, nil).ok()
	c.call("PUT /topologies/late", using("m@"+old.Digest)).refused(api.InvalidTopology, old.Digest)
}

func TestOfADeleteAndADeployThatRaceExactlyOneWins(t *testing.T) {
	c := serve(t)
	for round := range 30 {
		name := fmt.Sprint("race", round)
		v, err := c.store.PutModule(t.Context(), cluster.DefaultTenant, name, c.module(0), 0)
		c.succeeds(err)
		var deleted answer
		var deleting sync.WaitGroup
		deleting.Go(func() { deleted = c.call("DELETE /modules/"+name, nil) })
		deployed := c.call("PUT /topologies/"+name, using(name))
		if deleting.Wait(); deleted.status == http.StatusNoContent {
			deployed.refused(api.InvalidTopology, name)
			continue
		}
		deployed.ok()
		deleted.refused(api.InUse)
		_, err = c.store.Fetch(t.Context(), cluster.DefaultTenant, name+"@"+v.Digest)
		c.succeeds(err)
	}
}
