package blobs_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/shamal-stream/shamal/internal/blobs"
)

func succeeds(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, location string) *blobs.Store {
	t.Helper()
	store, err := blobs.Open(t.Context(), location)
	succeeds(t, err)
	t.Cleanup(func() { succeeds(t, store.Close()) })
	return store
}

func put(t *testing.T, store *blobs.Store, key, text string) {
	t.Helper()
	succeeds(t, store.Put(t.Context(), key, strings.NewReader(text)))
}

func holds(t *testing.T, store *blobs.Store, key, want string) {
	t.Helper()
	reader, err := store.Get(t.Context(), key)
	succeeds(t, err)
	defer reader.Close()
	got, err := io.ReadAll(reader)
	if err != nil || string(got) != want {
		t.Errorf("%s holds %.20q (%d bytes, %v), want %.20q (%d)", key, got, len(got), err, want, len(want))
	}
}

func lists(t *testing.T, keys iter.Seq2[string, error], want ...string) {
	t.Helper()
	var got []string
	for key, err := range keys {
		succeeds(t, err)
		got = append(got, key)
	}
	if !slices.Equal(got, want) {
		t.Errorf("listed %q, want %q", got, want)
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// contract is what every kind of store promises.
var contract = map[string]func(*testing.T, *blobs.Store){
	"a blob is stored, replaced and deleted": func(t *testing.T, store *blobs.Store) {
		const key = "life/split@sha256:ab é+%20"
		for _, text := range []string{"one", "", strings.Repeat("0123456789", 2<<20)} {
			put(t, store, key, text)
			holds(t, store, key, text)
		}
		lists(t, store.List(t.Context(), "life/"), key)
		if _, err := store.Get(t.Context(), key+"/below"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("below a key, got %v", err)
		}
		for range 2 {
			succeeds(t, store.Delete(t.Context(), key))
			if _, err := store.Get(t.Context(), key); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("after Delete, got %v", err)
			}
		}
		lists(t, store.List(t.Context(), "life/"))
	},
	"a Put that fails changes nothing": func(t *testing.T, store *blobs.Store) {
		put(t, store, "atomic/old", "old")
		for _, key := range []string{"atomic/old", "atomic/new"} {
			half := func(then io.Reader) io.Reader { return io.MultiReader(bytes.NewReader(make([]byte, 100<<10)), then) }
			if err := store.Put(t.Context(), key, half(iotest.ErrReader(io.ErrUnexpectedEOF))); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("with a reader that breaks, got %v", err)
			}
			ctx, cancel := context.WithCancel(t.Context())
			err := store.Put(ctx, key, half(readerFunc(func([]byte) (int, error) {
				lists(t, store.List(t.Context(), "atomic/"), "atomic/old")
				holds(t, store, "atomic/old", "old")
				cancel()
				return 0, io.EOF
			})))
			if cancel(); !errors.Is(err, context.Canceled) {
				t.Errorf("when cancelled, got %v", err)
			}
		}
		lists(t, store.List(t.Context(), "atomic/"), "atomic/old")
		holds(t, store, "atomic/old", "old")
	},
	"keys are listed in order, from anywhere": func(t *testing.T, store *blobs.Store) {
		keys := []string{"order/a/1/x", "order/a/2", "order/ab", "order/b/1", "order/c"}
		for _, key := range slices.Backward(keys) {
			put(t, store, key, key)
		}
		put(t, store, "orders", "")
		lists(t, store.List(t.Context(), "order/a"), keys[:3]...)
		lists(t, store.List(t.Context(), "order/none/"))
		lists(t, store.ListAfter(t.Context(), "order/", "order/a/1/w"), keys...)
		lists(t, store.ListAfter(t.Context(), "order/", "order/a/3"), keys[2:]...)
		lists(t, store.ListAfter(t.Context(), "order/", "order/aa/gone"), keys[2:]...)
		lists(t, store.List(t.Context(), "order/c/"))
		for i, key := range keys {
			lists(t, store.ListAfter(t.Context(), "order/", key), keys[i+1:]...)
		}
	},
	"a directory sorts by its slash": func(t *testing.T, store *blobs.Store) {
		keys := []string{"slash/a-1", "slash/a.2/x", "slash/a/1", "slash/a/2", "slash/a0"}
		for _, key := range keys {
			put(t, store, key, key)
		}
		lists(t, store.List(t.Context(), "slash/"), keys...)
	},
	"sizes add up under a prefix": func(t *testing.T, store *blobs.Store) {
		for key, size := range map[string]int{"size/a/1": 1, "size/a/deep/2": 20, "size/a/empty": 0, "size/ab/3": 300, "sizes": 4000} {
			put(t, store, key, "what it held before")
			put(t, store, key, strings.Repeat("x", size))
		}
		for prefix, want := range map[string]int64{"size/a/": 21, "size/a": 321, "size/": 321, "size/none/": 0} {
			if got, err := store.Size(t.Context(), prefix); got != want || err != nil {
				t.Errorf("%s has %d bytes, %v; want %d", prefix, got, err, want)
			}
		}
	},
	"a blob can be read from the middle": func(t *testing.T, store *blobs.Store) {
		put(t, store, "seek", "0123456789")
		reader, err := store.Get(t.Context(), "seek")
		succeeds(t, err)
		defer reader.Close()
		_, err = reader.(io.Seeker).Seek(7, io.SeekStart)
		succeeds(t, err)
		if rest, err := io.ReadAll(reader); string(rest) != "789" {
			t.Errorf("got %q, %v", rest, err)
		}
	},
	"a Delete does not disturb a Put beside it": func(t *testing.T, store *blobs.Store) {
		var writers sync.WaitGroup
		for i := range 4 {
			writers.Go(func() {
				key := fmt.Sprint("race/deep/er/", i)
				for range 40 {
					if err := errors.Join(store.Put(t.Context(), key, strings.NewReader("x")), store.Delete(t.Context(), key)); err != nil {
						t.Error(err)
					}
				}
			})
		}
		writers.Wait()
		lists(t, store.List(t.Context(), "race/"))
	},
	"a bad key is refused": func(t *testing.T, store *blobs.Store) {
		for _, key := range []string{"", ".", "../out", "/root", "a//b", "a/", "a\nb", "a.tmp", "a.attrs", "a__0x2f__b"} {
			_, reading := store.Get(t.Context(), key)
			for _, err := range []error{reading, store.Put(t.Context(), key, strings.NewReader("x")), store.Delete(t.Context(), key)} {
				if err == nil || !strings.Contains(err.Error(), "a key is a clean relative path") {
					t.Errorf("%q: got %v", key, err)
				}
			}
		}
	},
}

func keepsTheContract(t *testing.T, store *blobs.Store) {
	for name, test := range contract {
		t.Run(name, func(t *testing.T) { test(t, store) })
	}
}
