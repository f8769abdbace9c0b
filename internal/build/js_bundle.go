package build

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	esbuild "github.com/evanw/esbuild/pkg/api"
	"github.com/go-sourcemap/sourcemap"
)

const (
	// jsSDKSpace prefixes the SDK's files, so that a module does not depend on where the SDK is.
	jsSDKSpace = "shamal"
	// maxJSErrors is how many of the bundler's errors are shown.
	maxJSErrors = 10
)

// jsEntry loads the SDK first, so that the script finds its globals.
const jsEntry = `import { serve } from "shamal:serve.js";
import component from %s;
serve(component);
`

// jsScript is a guest's code with all that it imports.
type jsScript struct {
	code []byte
	// lines is the JSON that the SDK's stack.js reads: where each line of code came from.
	lines []byte
}

// image lays the script out as Script in the runtime's main.c.
func (s jsScript) image() []byte {
	sizes := binary.LittleEndian.AppendUint32(nil, uint32(len(s.code)))
	sizes = binary.LittleEndian.AppendUint32(sizes, uint32(len(s.lines)))
	return slices.Concat(sizes, s.code, []byte{0}, s.lines)
}

func bundleJS(dir, sdk string) (jsScript, error) {
	// esbuild resolves links, and names files relative to this.
	dir, err := filepath.EvalSymlinks(dir)
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err != nil {
		return jsScript{}, err
	}
	main, err := findJSMain(dir)
	if err != nil {
		return jsScript{}, err
	}
	quoted, err := json.Marshal("./" + main)
	if err != nil {
		return jsScript{}, err
	}
	result := esbuild.Build(esbuild.BuildOptions{
		Stdin:         &esbuild.StdinOptions{Contents: fmt.Sprintf(jsEntry, quoted), ResolveDir: dir},
		AbsWorkingDir: dir, Outfile: "bundle.js", Bundle: true,
		Format: esbuild.FormatESModule, Target: esbuild.ES2024,
		// A package's browser build is the one that does without Node's modules.
		Platform:  esbuild.PlatformBrowser,
		Define:    map[string]string{"process.env.NODE_ENV": `"production"`, "global": "globalThis"},
		Sourcemap: esbuild.SourceMapExternal, SourcesContent: esbuild.SourcesContentExclude,
		Plugins: []esbuild.Plugin{jsSDKPlugin(sdk)},
	})
	if len(result.Errors) > 0 {
		return jsScript{}, explainJSErrors(dir, main, result.Errors)
	}
	outputs := map[string][]byte{}
	for _, file := range result.OutputFiles {
		outputs[filepath.Base(file.Path)] = file.Contents
	}
	lines, err := traceJSLines(outputs["bundle.js"], outputs["bundle.js.map"])
	return jsScript{code: outputs["bundle.js"], lines: lines}, err
}

func findJSMain(dir string) (string, error) {
	path := filepath.Join(dir, "package.json")
	var manifest struct{ Main string }
	content, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(bytes.TrimPrefix(content, []byte("\uFEFF")), &manifest)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	if manifest.Main != "" {
		return manifest.Main, nil
	}
	for _, name := range []string{"index.js", "index.mjs", "index.ts"} {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return name, nil
		}
	}
	return "", fmt.Errorf("%s has no index.js, index.mjs or index.ts: add one, or name the script as `main` in package.json", dir)
}

// jsSDKPlugin resolves "shamal" to the SDK, whatever node_modules holds.
func jsSDKPlugin(sdk string) esbuild.Plugin {
	resolve := func(args esbuild.OnResolveArgs) (esbuild.OnResolveResult, error) {
		name := filepath.Base(strings.TrimPrefix(args.Path, "shamal:"))
		if name == "shamal" {
			name = "shamal.js"
		}
		return esbuild.OnResolveResult{Path: name, Namespace: jsSDKSpace}, nil
	}
	load := func(args esbuild.OnLoadArgs) (esbuild.OnLoadResult, error) {
		content, err := os.ReadFile(filepath.Join(sdk, args.Path))
		text := string(content)
		return esbuild.OnLoadResult{Contents: &text}, err
	}
	return esbuild.Plugin{Name: jsSDKSpace, Setup: func(build esbuild.PluginBuild) {
		build.OnResolve(esbuild.OnResolveOptions{Filter: `^shamal(:serve\.js)?$`}, resolve)
		build.OnResolve(esbuild.OnResolveOptions{Filter: `^\./`, Namespace: jsSDKSpace}, resolve)
		build.OnLoad(esbuild.OnLoadOptions{Filter: `.`, Namespace: jsSDKSpace}, load)
	}}
}

func explainJSErrors(dir, main string, messages []esbuild.Message) error {
	var text strings.Builder
	for _, m := range messages[:min(len(messages), maxJSErrors)] {
		unresolved := strings.HasPrefix(m.Text, "Could not resolve")
		at := m.Location
		switch {
		case at == nil:
			fmt.Fprintf(&text, "\n%s", m.Text)
		case at.File == "<stdin>" && unresolved:
			fmt.Fprintf(&text, "\npackage.json: `main` is %q, and there is no such file", main)
		case at.File == "<stdin>":
			fmt.Fprintf(&text, "\n%s: there is no default export: write `export default bolt({ ... })`", main)
		default:
			fmt.Fprintf(&text, "\n%s:%d:%d: %s", at.File, at.Line, at.Column+1, m.Text)
			if unresolved {
				text.WriteString(jsImportRemedy(m))
			}
		}
	}
	if more := len(messages) - maxJSErrors; more > 0 {
		fmt.Fprintf(&text, "\nand %d more", more)
	}
	return fmt.Errorf("bundling failed in %s:%s", dir, text.String())
}

func jsImportRemedy(m esbuild.Message) string {
	switch {
	case slices.ContainsFunc(m.Notes, func(n esbuild.Note) bool { return strings.Contains(n.Text, "built into node") }):
		return ": a guest has none of Node's modules, so use a package that works in a browser"
	case strings.Contains(m.Text, `".`), strings.Contains(m.Text, `"/`):
		return ": check the path"
	}
	return ": run `npm install`, with the package's name if package.json lacks it"
}

// traceJSLines reduces a source map to a file and a line for each line of code,
// which a guest can look up without decoding anything.
func traceJSLines(code, sourceMap []byte) ([]byte, error) {
	origins, err := sourcemap.Parse("", sourceMap)
	if err != nil {
		return nil, fmt.Errorf("reading the bundle's source map: %w", err)
	}
	var table struct {
		Files []string `json:"files"`
		// Lines has an index in Files and a line number, in turn.
		Lines []int `json:"lines"`
	}
	indexes := map[string]int{}
	for line := range bytes.Lines(code) {
		indent := len(line) - len(bytes.TrimLeft(line, " "))
		file, _, number, _, _ := origins.Source(len(table.Lines)/2+1, indent)
		if _, known := indexes[file]; !known {
			indexes[file], table.Files = len(table.Files), append(table.Files, file)
		}
		table.Lines = append(table.Lines, indexes[file], number)
	}
	return json.Marshal(table)
}
