// Package scaffold writes a new project, which runs as it is. It knows what
// files a project has, and nothing of how they are built or run.
package scaffold

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"text/template"

	guestsdk "github.com/shamal-stream/shamal/guest-sdk"
	"github.com/shamal-stream/shamal/internal/build"
	"github.com/shamal-stream/shamal/internal/schema"
	"github.com/shamal-stream/shamal/internal/topology"
)

// sources has what all projects share in project/, as Go templates, and each
// language's own files in templates/LANG/, which are copied as they are. The
// suffix keeps tools from taking either for a part of this repository.
//
//go:embed all:project all:templates
var sources embed.FS

const suffix = ".tmpl"

// ErrRefused is wrapped by the errors that another language or directory would avoid.
var ErrRefused = errors.New("cannot make the project")

// otherNames are what people call the languages, too far from their values of `lang` for spelling to find.
var otherNames = map[string]string{
	"golang": "go", "tinygo": "go", "rs": "rust", "c++": "c", "cpp": "c",
	"javascript": "js", "node": "js", "as": "assemblyscript", "asc": "assemblyscript",
}

// Create writes a project in dir, which it makes if need be. It replaces no
// file, and if it fails it leaves nothing behind.
func Create(dir, lang string) error {
	if err := checkLanguage(lang); err != nil {
		return err
	}
	project, err := projectFiles(lang)
	if err != nil {
		return err
	}
	return project.write(dir)
}

func checkLanguage(lang string) error {
	known := topology.Languages()
	if slices.Contains(known, lang) {
		return nil
	}
	meant, ok := otherNames[strings.ToLower(lang)]
	if !ok {
		meant = lang
	}
	return fmt.Errorf("%w: there is no language %.80q; %s", ErrRefused, lang, topology.Hint(meant, known))
}

func projectFiles(lang string) (files, error) {
	project, sdk := files{}, path.Join(build.SDKDir, lang)
	var err error
	project["topology.schema.json"], err = schema.JSON()
	return project, errors.Join(err,
		eachFile(sources, "project", func(name string, text []byte) (err error) {
			project[strings.TrimSuffix(name, suffix)], err = fill(text, map[string]string{"Lang": lang, "SDK": sdk})
			return err
		}),
		eachFile(sources, path.Join("templates", lang), func(name string, text []byte) error {
			// Appending lets a language add to .gitignore and README.md.
			if name, ok := strings.CutSuffix(name, suffix); ok {
				project[name] = append(project[name], text...)
			}
			return nil
		}),
		eachFile(guestsdk.Sources, lang, func(name string, text []byte) error {
			if !strings.HasSuffix(name, "_test.go") {
				project[path.Join(sdk, name)] = text
			}
			return nil
		}))
}

// eachFile visits the files under root, by their paths from there.
func eachFile(tree fs.FS, root string, visit func(name string, text []byte) error) error {
	return fs.WalkDir(tree, root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(tree, name)
		if err != nil {
			return err
		}
		return visit(strings.TrimPrefix(name, root+"/"), text)
	})
}

func fill(text []byte, values map[string]string) ([]byte, error) {
	parsed, err := template.New("").Option("missingkey=error").Parse(string(text))
	if err != nil {
		return nil, err
	}
	var filled bytes.Buffer
	err = parsed.Execute(&filled, values)
	return filled.Bytes(), err
}
