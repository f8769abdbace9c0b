//go:build toolchains

package blobs_test

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/shamal-stream/shamal/internal/blobs/blobstest"
)

func TestS3(t *testing.T) {
	location, env := blobstest.S3(t)
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	store := open(t, location)
	lists(t, store.List(t.Context(), ""))
	keepsTheContract(t, store)

	t.Run("a listing goes on past the server's page", func(t *testing.T) {
		var keys []string
		var writers errgroup.Group
		writers.SetLimit(8)
		for i := range 1010 {
			key := fmt.Sprintf("many/%d/%04d", i/300, i)
			keys = append(keys, key)
			writers.Go(func() error { return store.Put(t.Context(), key, strings.NewReader("")) })
		}
		succeeds(t, writers.Wait())
		lists(t, store.List(t.Context(), "many/"), keys...)
		lists(t, store.ListAfter(t.Context(), "many/", keys[2]), keys[3:]...)
	})
	t.Run("a path is a prefix", func(t *testing.T) {
		inner := open(t, strings.Replace(location, "?", "/one/cluster?", 1))
		put(t, inner, "key", "text")
		lists(t, inner.List(t.Context(), ""), "key")
		holds(t, store, "one/cluster/key", "text")
	})
	t.Run("a missing bucket is not a missing key", func(t *testing.T) {
		_, err := open(t, strings.Replace(location, "?", "-missing?", 1)).Get(t.Context(), "key")
		if err == nil || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("got %v", err)
		}
	})
	t.Run("a wrong secret is refused and not shown", func(t *testing.T) {
		t.Setenv("AWS_SECRET_ACCESS_KEY", "hush")
		err := open(t, location).Put(t.Context(), "key", strings.NewReader("text"))
		if err == nil || strings.Contains(err.Error(), "hush") {
			t.Errorf("got %v", err)
		}
	})
}
