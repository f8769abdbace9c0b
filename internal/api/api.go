// Package api is what nimbus and its clients say to each other. Every JSON name
// here is promised to users. It knows nothing of how a request is served.
//
// The routes, under Prefix:
//
//	PUT    /modules/{name}                         the module's bytes → Upload
//	GET    /modules                                → Modules
//	GET    /modules/{name}                         → Module
//	DELETE /modules/{name}?digest=                 → 204
//	PUT    /topologies/{name}                      Deploy → Change
//	GET    /topologies                             → Topologies
//	GET    /topologies/{name}                      → Status
//	POST   /topologies/{name}/activate             → Change
//	POST   /topologies/{name}/deactivate           → Change
//	POST   /topologies/{name}/rebalance            Rebalance → Change
//	POST   /topologies/{name}/rollback             Rollback → Change
//	POST   /topologies/{name}/kill                 Kill → Change
//	GET    /topologies/{name}/changes/{id}?wait=   → Change, once it ends or `wait` seconds pass
//	GET    /topologies/{name}/logs?tail=&after=&wait=   → Logs
//	GET    /topologies/{name}/dead-letters?id=&component=&since=&until=&after=&limit=   → DeadLetters
//	POST   /topologies/{name}/dead-letters/replay  Selection → Selected
//	POST   /topologies/{name}/dead-letters/purge   Selection → Selected
//	POST   /ingest/{tenant}/{topology}/{spout}     JSON or JSON Lines → Receipt, under the spout's own credential
//	GET    /machines                               → Machines
//	POST   /machines/{name}/drain                  → 204
//	POST   /machines/{name}/resume                 → 204
package api

import "regexp"

// Prefix starts the path of every route but /healthz and /openapi.json.
const Prefix = "/api/v1"

// MaxWait is the most seconds that a request may ask to wait.
const MaxWait = 30

const (
	moduleName = `[A-Za-z0-9][A-Za-z0-9_.-]{0,127}`
	digest     = `sha256:[0-9a-f]{64}`
)

// ModuleNameRule says in words what IsModuleName checks.
const ModuleNameRule = `use 1 to 128 ASCII letters, digits, "-", "_" and ".", starting with a letter or digit`

var (
	moduleNamePattern = regexp.MustCompile(`^` + moduleName + `$`)
	moduleRefPattern  = regexp.MustCompile(`^(` + moduleName + `)(?:@(` + digest + `))?$`)
)

// IsModuleName reports whether a module can be uploaded under name.
func IsModuleName(name string) bool { return moduleNamePattern.MatchString(name) }

// ParseModuleRef splits NAME or NAME@sha256:HEX. The digest of the first is "".
func ParseModuleRef(ref string) (name, digest string, ok bool) {
	match := moduleRefPattern.FindStringSubmatch(ref)
	if match == nil {
		return "", "", false
	}
	return match[1], match[2], true
}
