package deploy

import (
	"fmt"
	"maps"
	"net"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
)

func TestEachSelectorFindsItsOwnPods(t *testing.T) {
	m := readManifests(t)
	check := func(what, name string, selector *meta.LabelSelector) {
		var found []string
		for _, d := range m.deployments {
			if must(meta.LabelSelectorAsSelector(selector)).Matches(labels.Set(d.Spec.Template.Labels)) {
				found = append(found, d.Name)
			}
		}
		if !slices.Equal(found, []string{name}) {
			t.Errorf("the %s of %s selects the pods of %v", what, name, found)
		}
	}
	for _, d := range m.deployments {
		check("Deployment", d.Name, d.Spec.Selector)
		for _, spread := range d.Spec.Template.Spec.TopologySpreadConstraints {
			check("spread", d.Name, spread.LabelSelector)
		}
	}
	for _, budget := range m.budgets {
		check("disruption budget", budget.Name, budget.Spec.Selector)
	}
	for _, service := range m.services {
		check("Service", service.Name, &meta.LabelSelector{MatchLabels: service.Spec.Selector})
	}
}

func TestPortsAndProbesAgree(t *testing.T) {
	m := readManifests(t)
	m.eachRole(t, func(t *testing.T, d *apps.Deployment, c *core.Container) {
		settings := m.settings(t, c)
		// flagOf has, by the name of each port, the flag that opens it.
		flagOf := map[intstr.IntOrString]string{}
		for _, flag := range []string{"listen", "health-listen"} {
			_, port, _ := net.SplitHostPort(settings[flag])
			for _, declared := range c.Ports {
				if port == strconv.Itoa(int(declared.ContainerPort)) {
					flagOf[intstr.FromString(declared.Name)] = flag
				}
			}
		}
		if len(flagOf) != len(c.Ports) {
			t.Errorf("the ports are %v, but only these are opened: %v", c.Ports, flagOf)
		}
		health := map[string]string{"nimbus": "listen", "supervisor": "health-listen"}[c.Args[0]]
		ready := c.ReadinessProbe.HTTPGet
		if ready.Path != "/healthz" || flagOf[ready.Port] != health || (ready.Scheme == core.URISchemeHTTPS) != (settings["tls-cert-file"] != "") {
			t.Errorf("the readiness probe %v misses /healthz of --%s", ready, health)
		}
		if alive := c.LivenessProbe.TCPSocket; alive == nil || flagOf[alive.Port] == "" {
			t.Error("liveness must be a connection to an open port, since /healthz depends on etcd")
		}
		for _, service := range m.services {
			for _, port := range service.Spec.Ports {
				if service.Name == d.Name && flagOf[port.TargetPort] != "listen" {
					t.Errorf("the Service's target %s is not the port of --listen", &port.TargetPort)
				}
			}
		}
	})
}

// documentedSecrets has the keys of each Secret that the manual's commands make.
func documentedSecrets() map[string][]string {
	manual := strings.ReplaceAll(string(must(os.ReadFile("../docs/operations.md"))), "\\\n", "")
	secrets := map[string][]string{}
	for _, command := range regexp.MustCompile(`kubectl create secret generic (\S+)(.*)`).FindAllStringSubmatch(manual, -1) {
		for _, key := range regexp.MustCompile(`--from-\w+=([^=\s]+)`).FindAllStringSubmatch(command[2], -1) {
			secrets[command[1]] = append(secrets[command[1]], key[1])
		}
	}
	return secrets
}

func TestEachFileIsMountedFromADocumentedSecret(t *testing.T) {
	m, secrets := readManifests(t), documentedSecrets()
	unused := maps.Clone(secrets)
	m.eachRole(t, func(t *testing.T, d *apps.Deployment, c *core.Container) {
		volumes, settings := d.Spec.Template.Spec.Volumes, m.settings(t, c)
		var files, writable []string
		for _, mount := range c.VolumeMounts {
			i := slices.IndexFunc(volumes, func(v core.Volume) bool { return v.Name == mount.Name })
			if i < 0 || len(volumes) != len(c.VolumeMounts) {
				t.Fatalf("the volumes and their mounts differ, at %s", mount.Name)
			}
			secret := volumes[i].Secret
			if secret == nil {
				writable = append(writable, mount.MountPath)
				continue
			}
			delete(unused, secret.SecretName)
			if *secret.DefaultMode != 0o440 {
				t.Errorf("%s has mode %o; the group must read it, and nobody else", secret.SecretName, *secret.DefaultMode)
			}
			for _, key := range secrets[secret.SecretName] {
				if secret.Items == nil || slices.Contains(secret.Items, core.KeyToPath{Key: key, Path: key}) {
					files = append(files, path.Join(mount.MountPath, key))
				}
			}
		}
		for flag, value := range settings {
			if strings.HasSuffix(flag, "-file") && !slices.Contains(files, value) {
				t.Errorf("--%s is %s, but the Secrets give only %v", flag, value, files)
			}
		}
		if !slices.Contains(writable, settings["data-dir"]) {
			t.Errorf("--data-dir is none of the writable volumes, %v", writable)
		}
		for _, source := range c.EnvFrom {
			if source.SecretRef != nil && secrets[source.SecretRef.Name] == nil {
				t.Errorf("the manual makes no Secret %s", source.SecretRef.Name)
			} else if source.SecretRef != nil {
				delete(unused, source.SecretRef.Name)
			}
		}
	})
	if len(unused) > 0 {
		t.Errorf("the manual makes Secrets that no pod uses: %v", unused)
	}
}

func TestPodsAreConfined(t *testing.T) {
	readManifests(t).eachRole(t, func(t *testing.T, d *apps.Deployment, c *core.Container) {
		is := func(flag *bool, want bool) bool { return flag != nil && *flag == want }
		pod, own := d.Spec.Template.Spec, c.SecurityContext
		user := fmt.Sprintf("%d:%d", *pod.SecurityContext.RunAsUser, *pod.SecurityContext.FSGroup)
		for what, holds := range map[string]bool{
			"no service links":         is(pod.EnableServiceLinks, false),
			"no service account token": is(pod.AutomountServiceAccountToken, false),
			"a user other than root":   is(pod.SecurityContext.RunAsNonRoot, true),
			"the image's user":         user == instruction(t, "USER"),
			"the default seccomp":      pod.SecurityContext.SeccompProfile.Type == core.SeccompProfileTypeRuntimeDefault,
			"no escalation":            is(own.AllowPrivilegeEscalation, false),
			"a read-only root":         is(own.ReadOnlyRootFilesystem, true),
			"no capabilities":          slices.Equal(own.Capabilities.Drop, []core.Capability{"ALL"}) && own.Capabilities.Add == nil,
		} {
			if !holds {
				t.Errorf("want %s", what)
			}
		}
	})
}
