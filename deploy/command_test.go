package deploy

import (
	"bytes"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
)

// environment is what the kubelet would give a container, less its Secrets.
func (m *manifests) environment(t *testing.T, c *core.Container) map[string]string {
	t.Helper()
	env := map[string]string{}
	for _, source := range c.EnvFrom {
		if ref := source.ConfigMapRef; ref != nil {
			i := slices.IndexFunc(m.configMaps, func(found core.ConfigMap) bool { return found.Name == ref.Name })
			if i < 0 {
				t.Fatalf("there is no ConfigMap %s", ref.Name)
			}
			maps.Copy(env, m.configMaps[i].Data)
		}
	}
	for _, variable := range c.Env {
		switch from := variable.ValueFrom; {
		case from == nil:
			env[variable.Name] = variable.Value
		case from.FieldRef != nil && from.FieldRef.FieldPath == "status.podIP":
			env[variable.Name] = "127.0.0.1"
		case from.ResourceFieldRef != nil:
			kind, name, _ := strings.Cut(from.ResourceFieldRef.Resource, ".")
			amount, set := map[string]core.ResourceList{"limits": c.Resources.Limits, "requests": c.Resources.Requests}[kind][core.ResourceName(name)]
			if !set {
				t.Fatalf("%s comes from %s.%s, which the container does not set", variable.Name, kind, name)
			}
			env[variable.Name] = strconv.FormatInt(amount.Value(), 10)
		default:
			t.Fatalf("the source of %s is not known", variable.Name)
		}
	}
	return env
}

// settings has a container's arguments and SHAMAL_ variables, by the name of the flag.
func (m *manifests) settings(t *testing.T, c *core.Container) map[string]string {
	t.Helper()
	settings := map[string]string{}
	var references []string
	for name, value := range m.environment(t, c) {
		references = append(references, "$("+name+")", value)
		if rest, ours := strings.CutPrefix(name, "SHAMAL_"); ours {
			settings[strings.ReplaceAll(strings.ToLower(rest), "_", "-")] = value
		}
	}
	for _, argument := range c.Args[1:] {
		argument = strings.NewReplacer(references...).Replace(argument)
		parts := regexp.MustCompile(`^--([a-z-]+)=([^$]+)$`).FindStringSubmatch(argument)
		if parts == nil {
			t.Fatalf("%s is not --FLAG=VALUE, or names a variable that is not set", argument)
		}
		settings[parts[1]] = parts[2]
	}
	return settings
}

// Each role runs with its manifest's settings, as flags so that an unknown one
// is refused, while etcd is down. Only files and addresses are the test's own.
func TestRolesAreAliveAndNotReadyWithoutEtcd(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "shamal")
	if output, err := exec.Command("go", "build", "-C", "..", "-o", binary, builtPackage(t)).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	silent := must(net.Listen("tcp", "127.0.0.1:0"))
	defer silent.Close()
	m := readManifests(t)
	m.eachRole(t, func(t *testing.T, _ *apps.Deployment, c *core.Container) {
		settings, credentials := m.settings(t, c), writeCredentials(t)
		args := []string{c.Args[0]}
		for flag, value := range settings {
			switch {
			case flag == "etcd":
				value = "https://" + silent.Addr().String()
			case flag == "blobs", flag == "data-dir":
				value = t.TempDir()
			case strings.HasSuffix(flag, "-file"):
				value = filepath.Join(credentials, filepath.Base(value))
			case strings.HasSuffix(flag, "listen"):
				value = onFreePort(value)
			}
			settings[flag], args = value, append(args, "--"+flag+"="+value)
		}
		log := must(os.Create(filepath.Join(t.TempDir(), "log")))
		defer log.Close()
		role := exec.CommandContext(t.Context(), binary, args...)
		role.Env, role.Stderr = []string{}, log
		if err := role.Start(); err != nil {
			t.Fatal(err)
		}
		ended := make(chan error, 1)
		go func() { ended <- role.Wait() }()
		// Both roles say so once they have given up on a first request.
		for deadline := time.After(time.Minute); !bytes.Contains(must(os.ReadFile(log.Name())), []byte("etcd is unavailable")); {
			select {
			case <-time.After(20 * time.Millisecond):
			case err := <-ended:
				t.Fatalf("it ended: %v\n%s", err, must(os.ReadFile(log.Name())))
			case <-deadline:
				t.Fatalf("it never missed etcd:\n%s", must(os.ReadFile(log.Name())))
			}
		}
		probeWithoutEtcd(t, settings)
		if err := role.Process.Signal(syscall.SIGTERM); err != nil {
			t.Fatal(err)
		}
		if err := <-ended; err != nil {
			t.Errorf("after SIGTERM: %v\n%s", err, must(os.ReadFile(log.Name())))
		}
	})
}

func probeWithoutEtcd(t *testing.T, settings map[string]string) {
	if address := settings["health-listen"]; address != "" {
		response, err := http.Get("http://" + address + "/healthz")
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusServiceUnavailable {
			t.Errorf("/healthz answered %s before the supervisor had joined", response.Status)
		}
	}
	connection, err := net.Dial("tcp", settings["listen"])
	if err != nil {
		t.Fatalf("it would be restarted for etcd's absence: %v", err)
	}
	connection.Close()
}

// onFreePort keeps the way in which the host is written.
func onFreePort(address string) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	host := address[:strings.LastIndex(address, ":")]
	if host == "" {
		host = "127.0.0.1"
	}
	return host + ":" + strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}
