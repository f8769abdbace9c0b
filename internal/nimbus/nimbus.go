// Package nimbus serves the API. It keeps no state: it checks and stores what
// users order, and reads back what the leader and the supervisors have done. It
// never compiles or runs a module in its own process.
package nimbus

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
	"github.com/shamal-stream/shamal/internal/machine"
	"github.com/shamal-stream/shamal/internal/secret"
	"github.com/shamal-stream/shamal/internal/vet"
)

// Config is what the API works with.
type Config struct {
	Store  *cluster.Store
	Vetter *vet.Vetter
	// Keyring is nil in a cluster that keeps no secrets.
	Keyring *secret.Keyring
	// Meter has what checking modules has cost in this process.
	Meter         *cluster.Meter
	MaxModuleSize int64
	// SpoolDir holds uploads while they arrive.
	SpoolDir string
	// StallLimit is how long a body may pause as it arrives. Zero is 5 s.
	StallLimit time.Duration
	// Closing ends the requests that are only waiting.
	Closing <-chan struct{}
	Log     *zap.Logger
}

type server struct {
	Config
	api   huma.API
	asker machine.Asker
	rates rates
	// checking bounds how many uploads are in memory at once.
	checking chan struct{}
}

const concurrentUploads = 4

// huma keeps its error type in a global.
var useOwnErrors = sync.OnceFunc(func() { huma.NewError = requestError })

// Handler serves every route.
func Handler(config Config) http.Handler {
	useOwnErrors()
	routes := http.NewServeMux()
	s := &server{Config: config, checking: make(chan struct{}, concurrentUploads)}
	s.api = humago.New(routes, describe())
	s.api.UseMiddleware(s.authenticate, checkQuery, s.receiveDocument)
	s.moduleRoutes()
	s.orderRoutes()
	s.statusRoutes()
	s.figureRoutes()
	s.traceRoutes()
	s.deadLetterRoutes()
	s.stateRoutes()
	s.machineRoutes()
	s.tenantRoutes()
	s.callerRoutes()
	s.tokenRoutes()
	s.secretRoutes()
	s.journalRoutes()
	s.scrapeRoute(routes)
	s.ingestRoute(routes)
	document := sync.OnceValue(func() []byte {
		text, _ := json.Marshal(s.api.OpenAPI()) // A test holds it to be valid.
		return text
	})
	routes.HandleFunc("GET /openapi.json", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(document())
	})
	routes.HandleFunc("GET /healthz", s.health)
	routes.HandleFunc("/", noRoute)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		hangUpUnlessRead(w, r)
		// The mux would redirect a name such as ".." to another route.
		if escaped := r.URL.EscapedPath(); escaped != path.Clean(escaped) {
			noRoute(w, r)
			return
		}
		routes.ServeHTTP(w, r)
	})
}

func noRoute(w http.ResponseWriter, r *http.Request) {
	writeError(w, api.Errorf(api.NotFound, "there is no route %.16s %.200q; /openapi.json lists them", r.Method, r.URL.Path))
}

// checkQuery refuses what huma would take for no parameter at all, and so for "every one".
func checkQuery(ctx huma.Context, next func(huma.Context)) {
	request, writer := humago.Unwrap(ctx)
	query, err := url.ParseQuery(request.URL.RawQuery)
	switch {
	case err != nil:
		writeError(writer, api.Errorf(api.BadRequest, "the query cannot be read: %.200s", err))
	case request.Method != http.MethodGet && slices.ContainsFunc(slices.Collect(maps.Values(query)), func(values []string) bool { return values[0] == "" }):
		writeError(writer, api.Errorf(api.BadRequest, "a query parameter is empty; give it a value, or leave it out"))
	default:
		next(ctx)
	}
}

func describe() huma.Config {
	config := huma.DefaultConfig("Shamal", "1")
	// huma's own pages would need no token, and load scripts from another site.
	config.OpenAPIPath, config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", "", nil
	config.RejectUnknownQueryParameters = true
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}}
	return config
}

func (s *server) health(w http.ResponseWriter, r *http.Request) {
	if s.Store.Ping(r.Context()) != nil {
		writeError(w, api.Errorf(api.Unavailable, "etcd cannot be reached"))
		return
	}
	_, _ = w.Write([]byte("ok\n"))
}

// reply is a JSON response.
type reply[T any] struct{ Body T }

// route registers a handler, which gets its caller's tenant. pattern is a method and a path.
func route[In, Out any](s *server, pattern string, op huma.Operation, handle func(ctx context.Context, tenant string, in *In) (*Out, error)) {
	method, below, _ := strings.Cut(pattern, " ")
	op.Method, op.Path = method, api.Prefix+below
	settleRole(&op)
	huma.Register(s.api, op, func(ctx context.Context, in *In) (*Out, error) {
		out, err := handle(ctx, callerOf(ctx).tenant, in)
		if err != nil {
			return nil, s.public(ctx, err)
		}
		return out, nil
	})
}

// waiting returns a context for a request that has nothing to do but wait.
func (s *server) waiting(ctx context.Context, seconds int) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(seconds)*time.Second)
	go func() {
		select {
		case <-s.Closing:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}
