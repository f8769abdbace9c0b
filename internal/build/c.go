package build

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// missingEntryPoint is how the linker says that no component was declared.
const missingEntryPoint = "not found: shamal_call_v1"

// cProgram is the C and C++ files of a directory, and the compiler chosen for them.
type cProgram struct {
	compiler cCompiler
	files    []string
	sdk      string
}

func planC(ctx context.Context, src source) (recipe, error) {
	files, err := listCFiles(src.dir)
	if err != nil {
		return recipe{}, err
	}
	p := cProgram{files: files}
	if p.sdk, err = src.sdk("c"); err != nil {
		return recipe{}, err
	}
	p.sdk = seenFrom(src.dir, p.sdk)
	if p.compiler, err = findCCompiler(ctx, src, slices.ContainsFunc(files, isCPlusPlus)); err != nil {
		return recipe{}, err
	}
	inputs, err := p.listInputs(ctx)
	if err != nil {
		return recipe{}, err
	}
	link := p.compiler.link
	if slices.ContainsFunc(inputs, func(path string) bool { return filepath.Base(path) == "shamal.h" }) {
		// Naming the export makes a component that was never declared a linker error.
		link = slices.Concat(link, []string{"-mexec-model=reactor", "-Wl,--export=shamal_call_v1"})
	}
	settings := fmt.Sprint(p.compiler.version, p.compiler.target, cFlags, link, files)
	return recipe{
		fingerprint: func() (string, error) { return digestInputs(settings, src.dir, inputs) },
		compile:     func(ctx context.Context, output string) error { return p.compile(ctx, link, output) },
	}, nil
}

// seenFrom leaves the project's own path out of a header's, since zig cannot
// read back a list of headers in which a quote follows a space.
func seenFrom(dir, path string) string {
	dir, dirErr := filepath.EvalSymlinks(dir)
	target, targetErr := filepath.EvalSymlinks(path)
	if near, err := filepath.Rel(dir, target); errors.Join(dirErr, targetErr, err) == nil {
		return "./" + near
	}
	return path
}

// -UNDEBUG keeps assertions, which zig cc would drop at -O2.
var cFlags = []string{"-O2", "-g0", "-UNDEBUG", "-Wall", "-mbulk-memory", "-msign-ext", "-mnontrapping-fptoint"}

func isCPlusPlus(name string) bool {
	return slices.Contains([]string{".cc", ".cpp", ".cxx"}, filepath.Ext(name))
}

func listCFiles(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, entry := range entries {
		name := entry.Name()
		if !entry.IsDir() && name[0] != '.' && (filepath.Ext(name) == ".c" || isCPlusPlus(name)) {
			files = append(files, "./"+name) // So that no name is taken for a flag.
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s has no .c, .cc, .cpp or .cxx file: set `dir` to where the sources are", dir)
	}
	return files, nil
}

func (p cProgram) flagsFor(file string) []string {
	dialect := []string{"-std=gnu17"}
	if isCPlusPlus(file) {
		dialect = append([]string{"-std=gnu++20", "-fno-exceptions"}, p.compiler.plusPlusHeaders...)
	}
	return slices.Concat(p.compiler.target, cFlags, dialect, []string{"-I", p.sdk, file})
}

var (
	makeWord      = regexp.MustCompile(`(?:\\.|[^\s\\])+`)
	makeUnescaper = strings.NewReplacer(`\ `, " ", `\#`, "#", "$$", "$")
)

// listInputs asks the preprocessor for the sources and all that they include, but for system headers.
func (p cProgram) listInputs(ctx context.Context) ([]string, error) {
	var inputs []string
	for _, file := range p.files {
		var rule bytes.Buffer
		if err := p.compiler.run(ctx, &rule, append(p.flagsFor(file), "-MM", "-MT", "module")...); err != nil {
			return nil, err
		}
		for _, word := range makeWord.FindAllString(strings.TrimPrefix(rule.String(), "module:"), -1) {
			inputs = append(inputs, makeUnescaper.Replace(word))
		}
	}
	return inputs, nil
}

// digestInputs digests files by their contents and not their places, so that a project may move.
func digestInputs(settings, dir string, inputs []string) (string, error) {
	digest := sha256.New()
	fmt.Fprintln(digest, settings)
	for _, path := range inputs {
		if !filepath.IsAbs(path) {
			path = dir + string(filepath.Separator) + path // Join would resolve ".." before links.
		}
		content, err := digestFile(path)
		if err != nil {
			return "", err
		}
		fmt.Fprintln(digest, content)
	}
	return fmt.Sprintf("%x", digest.Sum(nil)), nil
}

func (p cProgram) compile(ctx context.Context, link []string, output string) error {
	args := slices.Concat(p.compiler.target, []string{"-o", output})
	for _, file := range p.files {
		object := filepath.Join(filepath.Dir(output), file+".o")
		if err := p.compiler.run(ctx, nil, append(p.flagsFor(file), "-c", "-o", object)...); err != nil {
			return err
		}
		args = append(args, object)
	}
	err := p.compiler.run(ctx, nil, slices.Concat(args, link)...)
	if err != nil && strings.Contains(err.Error(), "undefined symbol") && slices.ContainsFunc(p.files, isCPlusPlus) {
		// Only on demand, because zig has to build libc++ on first use.
		err = p.compiler.run(ctx, nil, slices.Concat(args, link, p.compiler.plusPlusLibraries)...)
	}
	if err != nil && strings.Contains(err.Error(), missingEntryPoint) {
		return fmt.Errorf("%s includes shamal.h but declares no component: add SHAMAL_BOLT, SHAMAL_RICH_BOLT or SHAMAL_SPOUT", p.compiler.dir)
	}
	if err != nil {
		return err
	}
	return dropDWARF(output)
}
