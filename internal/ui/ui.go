// Package ui serves the web UI: static files that run in the browser and call the API with the user's token.
// It knows nothing of the cluster and holds no data of its own.
package ui

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"time"
)

//go:embed static
var static embed.FS

// assets is where every file but the page itself is served.
const assets = "/ui/"

// policy lets the page load and call its own origin alone, and makes the browser refuse to turn any string into markup or code.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// contentTypes is spelled out because the mime package asks the machine, and a browser refuses a module of the wrong type.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".svg":  "image/svg+xml",
	".txt":  "text/plain; charset=utf-8",
}

// Handler serves the page at / and its files under /ui/. Any other path is not found.
func Handler() http.Handler {
	return http.HandlerFunc(serve)
}

// Before serves the UI's own paths, and hands every other request to api.
func Before(api http.Handler) http.Handler {
	page := Handler()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, ours := fileFor(r.URL.Path); ours && reads(r) {
			page.ServeHTTP(w, r)
			return
		}
		api.ServeHTTP(w, r)
	})
}

func serve(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("X-Frame-Options", "DENY")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	if !reads(r) {
		header.Set("Allow", "GET, HEAD")
		http.Error(w, "the UI's files can only be read", http.StatusMethodNotAllowed)
		return
	}
	name, ours := fileFor(r.URL.Path)
	contentType := contentTypes[path.Ext(name)]
	content, err := fs.ReadFile(static, "static/"+name)
	if !ours || contentType == "" || err != nil {
		http.NotFound(w, r)
		return
	}
	header.Set("Content-Type", contentType)
	// The browser asks each time, so that an upgrade never mixes old files with new ones.
	header.Set("Cache-Control", "no-cache")
	header.Set("ETag", fmt.Sprintf(`"%.12x"`, sha256.Sum256(content)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}

func fileFor(urlPath string) (name string, ours bool) {
	if urlPath == "/" {
		return "index.html", true
	}
	return strings.CutPrefix(urlPath, assets)
}

func reads(r *http.Request) bool {
	return r.Method == http.MethodGet || r.Method == http.MethodHead
}
