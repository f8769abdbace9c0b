// Package grant says which directories and hosts a tenant may use, and checks
// that at the moment of each open and dial. It knows nothing of tenants or of
// who keeps their grants.
package grant

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Grants are what the operator allowed. A nil *Grants is a trusted user, who
// needs none; an empty one allows nothing.
type Grants struct {
	// Paths are directories, as CleanPath returns them.
	Paths []string `json:"paths"`
	// Hosts are patterns, as CleanHost returns them.
	Hosts []string `json:"hosts"`
}

// CleanPath validates and normalises a directory to grant. It need not exist.
func CleanPath(dir string) (string, error) {
	switch {
	case !utf8.ValidString(dir) || strings.ContainsFunc(dir, unicode.IsControl):
		return "", fmt.Errorf("the path %.200q has a character that cannot be shown; name the directory in plain text", dir)
	case !filepath.IsAbs(dir):
		return "", fmt.Errorf("the path %.200q is not absolute; write it from /, as the workers' machines see it", dir)
	}
	return filepath.Clean(dir), nil
}

// CoversPath reports whether an absolute path is, by its name alone, in a granted directory.
func (g *Grants) CoversPath(path string) bool {
	if g == nil {
		return true
	}
	dir, _ := g.locate(path)
	return dir != ""
}

// Dirs are the directories that may be used: for a trusted user, the root.
func (g *Grants) Dirs() []string {
	if g == nil {
		return []string{"/"}
	}
	return g.Paths
}

// locate splits a path at the granted directory that holds it, or returns "".
// It takes the outermost, since an inner one could be swapped for a link.
func (g *Grants) locate(path string) (dir, name string) {
	for _, granted := range g.Paths {
		granted = filepath.Clean(granted)
		rest, err := filepath.Rel(granted, path)
		if err == nil && filepath.IsAbs(granted) && filepath.IsLocal(rest) && (dir == "" || len(granted) < len(dir)) {
			dir, name = granted, rest
		}
	}
	return dir, name
}

// Refusal is the error for what is not granted. It matches fs.ErrPermission.
type Refusal struct {
	reason string
	// Flag adds the missing grant, as in "--allow-path /data". It is empty if no grant would help.
	Flag string
}

func (r *Refusal) Error() string {
	if r.Flag == "" {
		return r.reason
	}
	return fmt.Sprintf("%s; the operator can grant it with `%s` of `shamal tenant update`", r.reason, r.Flag)
}

// Is serves errors.Is.
func (r *Refusal) Is(target error) bool { return target == fs.ErrPermission }

// Refused reports whether err is or wraps a *Refusal.
func Refused(err error) bool {
	_, ok := errors.AsType[*Refusal](err)
	return ok
}

// flag spells a flag so that it is safe to paste into a shell: a tenant chose its value.
func flag(name, value string) string {
	value = strings.Map(func(c rune) rune {
		if !unicode.IsPrint(c) {
			return '?'
		}
		return c
	}, value)
	if strings.ContainsFunc(value, func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("/.:_-+@", c)
	}) {
		value = "'" + strings.ReplaceAll(value, "'", `'\''`) + "'"
	}
	return name + " " + value
}
