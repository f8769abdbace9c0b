package ui

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func request(method, target, etag string) *httptest.ResponseRecorder {
	api := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) })
	r, w := httptest.NewRequest(method, target, nil), httptest.NewRecorder()
	r.Header.Set("If-None-Match", etag)
	Before(api).ServeHTTP(w, r)
	return w
}

func TestEveryFileIsServedUnderThePolicyAndRevalidated(t *testing.T) {
	targets := []string{"/"}
	err := fs.WalkDir(static, "static", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			targets = append(targets, assets+strings.TrimPrefix(name, "static/"))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, target := range targets {
		got := request(http.MethodGet, target, "")
		if csp := got.Header().Get("Content-Security-Policy"); got.Code != http.StatusOK || !strings.HasPrefix(csp, "default-src 'none'") || strings.Contains(csp, "unsafe") {
			t.Errorf("%s: status %d under %q", target, got.Code, csp)
		}
		if again := request(http.MethodGet, target, got.Header().Get("ETag")); again.Code != http.StatusNotModified {
			t.Errorf("%s: status %d for the tag that it gave", target, again.Code)
		}
	}
}

func TestOnlyTheUIsOwnPathsAreKeptFromTheAPI(t *testing.T) {
	for line, want := range map[string]int{
		"GET /api/v1/whoami": http.StatusTeapot,
		"POST /":             http.StatusTeapot,
		"GET /ui/absent.js":  http.StatusNotFound,
		"GET /ui/pages":      http.StatusNotFound,
		"GET /ui/../ui.go":   http.StatusNotFound,
	} {
		method, target, _ := strings.Cut(line, " ")
		if got := request(method, target, "").Code; got != want {
			t.Errorf("%s: got %d, want %d", line, got, want)
		}
	}
}
