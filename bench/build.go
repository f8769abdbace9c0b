//go:build linux

package main

import (
	"context"
	"errors"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// workspace is the checkout's root. What is built stays under it, for the next run.
type workspace string

func (w workspace) path(parts ...string) string {
	return filepath.Join(append([]string{string(w), "bench"}, parts...)...)
}

func (w workspace) binary() string  { return w.path("out", "shamal") }
func (w workspace) modules() string { return w.path("out", "modules") }

// failure is where a contender's build leaves the reason that it cannot run.
func (w workspace) failure(name string) string { return w.path("out", name+".failed") }

// build makes the contenders. Only Shamal with Go guests has to succeed: the others need more than Go.
func (w workspace) build(ctx context.Context, o *options) error {
	if err := os.MkdirAll(w.modules(), 0o755); err != nil {
		return err
	}
	if o.binary == w.binary() {
		cmd := command(ctx, "go", "build", "-o", o.binary, "./cmd/shamal")
		cmd.Dir, cmd.Env = string(w), append(os.Environ(), "CGO_ENABLED=0")
		if _, err := output(cmd); err != nil {
			return err
		}
	}
	for _, name := range o.contenders {
		var err error
		switch name {
		case nameRust, nameGo:
			err = w.buildGuests(ctx, o.binary, name)
		case nameStorm, nameFlink:
			err = w.buildPeer(ctx, name)
		}
		_ = os.Remove(w.failure(name)) // There is seldom one.
		if err != nil && name != nameGo && ctx.Err() == nil {
			log.Printf("%s cannot be had: %v", name, err)
			err = os.WriteFile(w.failure(name), []byte("cannot be built: "+err.Error()), 0o644)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// buildGuests gives `shamal build` a topology that only names them.
func (w workspace) buildGuests(ctx context.Context, binary, lang string) error {
	bolts := section{}
	for _, guest := range guestNames {
		bolts[guest] = section{
			"module": moduleName(lang, guest), "build": section{"lang": lang, "dir": w.path("guests", lang, guest)},
			"inputs": []section{{"from": "none"}},
		}
	}
	file := filepath.Join(w.modules(), lang+".yaml")
	if err := writeJSON(file, section{"spouts": section{"none": section{"uses": "generate"}}, "bolts": bolts}); err != nil {
		return err
	}
	_, err := output(command(ctx, binary, "build", file))
	return err
}

// buildPeer runs Maven if a source is newer than the last build.
func (w workspace) buildPeer(ctx context.Context, name string) error {
	listed := w.path("peers", "target", name, "classpath")
	if built, err := os.Stat(listed); err == nil {
		shared, _ := filepath.Glob(w.path("peers", "src", "main", "java", "bench", "*.java"))
		own, _ := filepath.Glob(w.path("peers", "src", "main", "java", "bench", name, "*.java"))
		jars, _ := os.ReadFile(listed)
		fresh := true
		for _, source := range append(append(append(shared, own...), w.path("peers", "pom.xml")), filepath.SplitList(string(jars))...) {
			info, err := os.Stat(source)
			fresh = fresh && err == nil && !info.ModTime().After(built.ModTime())
		}
		if fresh {
			return nil
		}
	}
	log.Printf("building %s's topologies", name)
	if err := os.Remove(listed); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	_, err := output(command(ctx, "mvn", "--quiet", "--batch-mode", "--file", w.path("peers", "pom.xml"), "-P"+name, "compile", "dependency:build-classpath"))
	return err
}

var peerJar = regexp.MustCompile(`(?:storm-server|flink-clients)-([\d.]+)\.jar`)

// classPath gives a built peer's class path, and the version of the peer that is on it.
func (w workspace) classPath(name string) (path, version string, _ error) {
	jars, err := os.ReadFile(w.path("peers", "target", name, "classpath"))
	if found := peerJar.FindSubmatch(jars); found != nil {
		version = string(found[1])
	}
	return w.path("peers", "target", name, "classes") + ":" + strings.TrimSpace(string(jars)), version, err
}
