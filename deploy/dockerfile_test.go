package deploy

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
)

// find returns the first group of a pattern in a file, whose continued lines are joined.
func find(t *testing.T, path, pattern string) string {
	t.Helper()
	match := regexp.MustCompile("(?m)" + pattern).FindStringSubmatch(strings.ReplaceAll(string(must(os.ReadFile(path))), "\\\n", ""))
	if match == nil {
		t.Fatalf("%s has nothing like %s", path, pattern)
	}
	return match[1]
}

func instruction(t *testing.T, name string) string { return find(t, "Dockerfile", "^"+name+" (.*)") }

const buildLine = `^RUN CGO_ENABLED=0 go build .*`

func builtPackage(t *testing.T) string { return find(t, "Dockerfile", buildLine+` (\S+)$`) }

func TestDockerfileBuildsAsTheRepositoryDoes(t *testing.T) {
	const stamp = `-X (\S+)=`
	for what, pair := range map[string][2]string{
		"Go version":         {find(t, "Dockerfile", `^FROM golang:(\S+)`), find(t, "../go.mod", `^go (\d+\.\d+)`)},
		"package":            {builtPackage(t), find(t, "../Makefile", `go build .* (\S+)$`)},
		"release's variable": {find(t, "Dockerfile", stamp), find(t, "../scripts/dist.sh", stamp)},
		"entry point": {
			instruction(t, "ENTRYPOINT"),
			`["` + find(t, "Dockerfile", `^COPY --from=build `+find(t, "Dockerfile", buildLine+`-o (\S+)`)+` (\S+)`) + `"]`,
		},
	} {
		if pair[0] != pair[1] {
			t.Errorf("the %s is %s, want %s", what, pair[0], pair[1])
		}
	}
	readManifests(t).eachRole(t, func(t *testing.T, _ *apps.Deployment, c *core.Container) {
		if tag := find(t, "../docs/operations.md", `^docker build .*-t (\S+)`); c.Image != tag || c.Command != nil {
			t.Errorf("it runs %v of %s, want the entry point of %s", c.Command, c.Image, tag)
		}
	})
}

func TestBuildContextHasEverySource(t *testing.T) {
	const format = `{{if and .Module .Module.Main}}{{range .GoFiles}}{{$.Dir}}/{{.}}
{{end}}{{range .EmbedFiles}}{{$.Dir}}/{{.}}
{{end}}{{end}}`
	root := strings.TrimSpace(string(must(exec.Command("go", "list", "-C", "..", "-m", "-f", "{{.Dir}}").Output())))
	sources := string(must(exec.Command("go", "list", "-C", "..", "-deps", "-f", format, builtPackage(t)).Output()))
	if sources == "" {
		t.Fatal("go list found no sources")
	}
	rules := strings.Split(string(must(os.ReadFile("../.dockerignore"))), "\n")
	for source := range strings.Lines("go.mod\ngo.sum\n" + sources) {
		parts := strings.Split(strings.TrimPrefix(strings.TrimSpace(source), root+"/"), "/")
		ignored := slices.ContainsFunc(parts, func(part string) bool { return slices.Contains(rules, "**/"+part) })
		if ignored || !slices.Contains(rules, "!"+parts[0]) {
			t.Errorf(".dockerignore leaves out %s", strings.Join(parts, "/"))
		}
	}
}

// Without them, `shamal run` has nowhere to keep dead letters, state or compiled modules.
func TestImageHasAWritableHomeAndTemporaryDirectory(t *testing.T) {
	owned := find(t, "Dockerfile", `^COPY .*--chown=`+instruction(t, "USER")+` \S+ (\S+)$`)
	for _, name := range []string{"SHAMAL_DATA_DIR", "HOME", "TMPDIR"} {
		if dir := find(t, "Dockerfile", `^ENV.* `+name+`=(\S+)`); dir != owned {
			t.Errorf("%s is %s, and the image's user owns only %s", name, dir, owned)
		}
	}
}
