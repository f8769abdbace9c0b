package deploy

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	policy "k8s.io/api/policy/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	documents "k8s.io/apimachinery/pkg/util/yaml"
	strict "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"
)

// manifests is all of kubernetes/.
type manifests struct {
	deployments []apps.Deployment
	services    []core.Service
	budgets     []policy.PodDisruptionBudget
	configMaps  []core.ConfigMap
}

func readManifests(t *testing.T) *manifests {
	t.Helper()
	m := &manifests{}
	for _, path := range must(filepath.Glob("kubernetes/*")) {
		reader := documents.NewYAMLReader(bufio.NewReader(bytes.NewReader(must(os.ReadFile(path)))))
		for {
			document, err := reader.Read()
			if errors.Is(err, io.EOF) {
				break
			}
			if err = errors.Join(err, m.add(document)); err != nil {
				t.Fatalf("%s: %v", path, err)
			}
		}
	}
	if len(m.deployments) != 2 || len(m.budgets) != 2 || len(m.services) != 1 {
		t.Fatal("want a Deployment and a disruption budget for each role, and a Service")
	}
	return m
}

func (m *manifests) add(document []byte) error {
	text, err := yaml.YAMLToJSONStrict(document)
	if err != nil {
		return err
	}
	var kind meta.TypeMeta
	if err := strict.UnmarshalCaseSensitivePreserveInts(text, &kind); err != nil {
		return err
	}
	switch kind.GroupVersionKind() {
	case apps.SchemeGroupVersion.WithKind("Deployment"):
		return decode(text, &m.deployments)
	case core.SchemeGroupVersion.WithKind("Service"):
		return decode(text, &m.services)
	case policy.SchemeGroupVersion.WithKind("PodDisruptionBudget"):
		return decode(text, &m.budgets)
	case core.SchemeGroupVersion.WithKind("ConfigMap"):
		return decode(text, &m.configMaps)
	}
	return errors.New("no type is known for " + kind.GroupVersionKind().String())
}

// decode is as strict as the API server, to which the case of a key matters.
func decode[T any](text []byte, all *[]T) error {
	var object T
	faults, err := strict.UnmarshalStrict(text, &object)
	*all = append(*all, object)
	return errors.Join(append(faults, err)...)
}

// eachRole runs a test on each Deployment and its one container.
func (m *manifests) eachRole(t *testing.T, test func(*testing.T, *apps.Deployment, *core.Container)) {
	for _, d := range m.deployments {
		t.Run(d.Name, func(t *testing.T) {
			pod := d.Spec.Template.Spec
			if len(pod.Containers) != 1 || len(pod.InitContainers) != 0 {
				t.Fatal("want one container")
			}
			test(t, &d, &pod.Containers[0])
		})
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestDecodingIsStrict(t *testing.T) {
	const service = "apiVersion: v1\nkind: Service\n"
	for document, valid := range map[string]bool{
		service + "spec: {ports: [{port: 1}]}":   true,
		service + "spec: {prots: [{port: 1}]}":   false,
		service + "spec: {Ports: [{port: 1}]}":   false,
		service + "spec: {ports: [{port: one}]}": false,
		service + "spec: {}\nspec: {}":           false,
		"apiVersion: v1\nkind: Deployment":       false,
	} {
		if err := new(manifests).add([]byte(document)); (err == nil) != valid {
			t.Errorf("%q: got %v, want valid to be %t", document, err, valid)
		}
	}
}
