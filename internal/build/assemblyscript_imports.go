package build

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// ascImport finds what a source imports, and what an asconfig.json extends. A
// match in a comment or a string costs at most a needless build.
var ascImport = regexp.MustCompile(`(?:\bfrom|\bimport|"extends"\s*:)(?:\s|/\*(?s:.*?)\*/|//.*)*["']([^"'\n]+)["']`)

// walkAssemblyScript visits the files, and once each all that they import.
func walkAssemblyScript(files []string, visit func(name string, text []byte)) error {
	for i := 0; i < len(files); i++ {
		text, err := os.ReadFile(files[i])
		if err != nil {
			return err
		}
		visit(files[i], text)
		for _, match := range ascImport.FindAllSubmatch(text, -1) {
			imported := resolveAssemblyScript(filepath.Dir(files[i]), string(match[1]))
			if imported != "" && !slices.Contains(files, imported) {
				files = append(files, imported)
			}
		}
	}
	return nil
}

// resolveAssemblyScript finds an import's file as asc does. The standard library
// and the SDK have none, and nor has a mistake, which asc will report.
func resolveAssemblyScript(dir, specifier string) string {
	bases := []string{filepath.Join(dir, specifier)}
	if !strings.HasPrefix(specifier, ".") {
		bases = inNodeModules(dir, specifier)
	}
	for _, base := range bases {
		if file := firstFile(base+".ts", filepath.Join(base, "index.ts"), base+".d.ts", base); file != "" {
			return file
		}
	}
	return ""
}

// inNodeModules lists where Node would look for name, nearest first.
func inNodeModules(dir, name string) []string {
	paths := []string{filepath.Join(dir, "node_modules", name)}
	if parent := filepath.Dir(dir); parent != dir {
		paths = append(paths, inNodeModules(parent, name)...)
	}
	return paths
}

// firstFile returns the first of the paths that is a file, or "".
func firstFile(paths ...string) string {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			return path
		}
	}
	return ""
}
