package build

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// ownPrefix starts the name of whatever Shamal keeps in a project.
const ownPrefix = ".shamal"

// A stamp records which sources made which module. Any other content, or none,
// makes the module stale.
const stampFormat = "version 1\nsources %s\nmodule %s\n"

func (j *job) stampPath() string {
	module := j.component.Module
	if relative, err := filepath.Rel(j.topology.Dir, module); err == nil {
		module = relative // The project may move.
	}
	return filepath.Join(j.topology.Dir, ownPrefix, "build", fmt.Sprintf("%x", sha256.Sum256([]byte(module)))[:32])
}

func (j *job) stamp() (string, error) {
	module, err := digestFile(j.component.Module)
	return fmt.Sprintf(stampFormat, j.fingerprint, module), err
}

func (j *job) matchesStamp() bool {
	stored, err := os.ReadFile(j.stampPath())
	if err != nil {
		return false
	}
	current, err := j.stamp()
	return err == nil && current == string(stored)
}

// writeStamp records a good module. A language's fingerprint is from before the
// build, so an edit made meanwhile is seen next time. A command's has to be from
// after, to take in its by-products.
func (j *job) writeStamp(anyBuilt bool) (err error) {
	if anyBuilt && j.recipe.writesInDir {
		if j.fingerprint, err = j.recipe.fingerprint(); err != nil {
			return err
		}
	} else if !j.stale {
		return nil
	}
	stamp, err := j.stamp()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(j.stampPath()), 0o777); err != nil {
		return err
	}
	return renameio.WriteFile(j.stampPath(), []byte(stamp), 0o666)
}

func digestFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	digest := sha256.New()
	_, err = io.Copy(digest, file)
	return fmt.Sprintf("%x", digest.Sum(nil)), err
}
