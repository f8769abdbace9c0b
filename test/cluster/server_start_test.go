package cluster_test

import (
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/shamal-stream/shamal/internal/api"
)

func TestServerFirstStart(t *testing.T) {
	t.Parallel()
	s, server := newServer(t)
	info, err := os.Stat(s.path("server/admin.token"))
	if s.must(err); info.Mode() != 0o600 || strings.Contains(server.log(), s.token) {
		t.Errorf("admin.token has mode %v, and the log is:\n%s", info.Mode(), server.log())
	}
	health, err := s.web.Get(s.urls[0] + "/healthz")
	s.must(err)
	if health.Body.Close(); health.StatusCode != http.StatusOK {
		t.Errorf("/healthz answered %s", health.Status)
	}
	s.says(s.failsWith(1, "server", "--data-dir", "server", "--listen", "127.0.0.1:0"), "in use by another shamal")
	s.says(s.failsWith(1, "server", "--data-dir", "other", "--listen", strings.TrimPrefix(s.urls[0], "http://")), "address already in use", "--listen")
	s.says(s.run("machine", "list").stdout, "server ", "ready")

	// Removing the file is how a token that has leaked is replaced.
	server.stop()
	leaked := *s
	s.must(os.Remove(s.path("server/admin.token")))
	s.token = ""
	s.serve(server)
	s.run("list")
	leaked.urls = s.urls
	leaked.says(leaked.failsWith(1, "list"), "does not know the token")
}

func TestServerSettingsComeFromFlagsThenEnvironmentThenFile(t *testing.T) {
	t.Parallel()
	const bom = "\ufeff"
	for name, text := range map[string]string{
		"windows.yaml": bom + "listen: 127.0.0.1:0\r\nmemory: 3GiB\r\ncpus: 3\r\nmax-workers: 3\r\n",
		"windows.json": bom + `{"listen": "127.0.0.1:0",` + "\r\n" + `"memory": 3221225472, "cpus": 3, "max-workers": 3}` + "\r\n",
		"windows.toml": bom + "listen = '127.0.0.1:0'\r\nmemory = '3GiB'\r\ncpus = 3\r\nmax-workers = 3\r\n",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.env = []string{"SHAMAL_CPUS=5", "SHAMAL_MAX_WORKERS=5", "SHAMAL_CONFIG=" + s.write(name, text)}
			s.serve(s.daemon("server", "server", "--max-workers", "7"))
			var all api.Machines
			s.must(s.get("/machines", &all))
			if m := all.Machines[0]; m.Memory != 3<<30 || m.CPUs != 5 || m.MaxWorkers != 7 {
				t.Errorf("got %+v", m)
			}
		})
	}
}

func TestServerRefusesBadSettings(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	refusal := func(flags ...string) string {
		return s.failsWith(2, append([]string{"server", "--data-dir", "data", "--listen", "127.0.0.1:0"}, flags...)...)
	}
	for _, test := range [][3]string{
		{"a.yaml", "max_workers: 3", `did you mean "max-workers"`},
		{"b.yaml", "etcd: [x]", `"etcd", which is not a setting of this command`},
		{"c.yaml", "log-size: lots", `log-size in c.yaml is "lots"`},
		{"d.yaml", "cpus: [1, 2]", "takes one value"},
		{"e.yaml", "memory: {a: 1}", "a map for memory"},
		{"f.yaml", "cpus: 1\n\tmemory", "f.yaml"},
		{"g.conf", "cpus: 1", ".yaml"},
	} {
		s.write(test[0], test[1])
		s.says(refusal("--config", test[0]), test[2])
	}
	s.says(refusal("--config", "absent.yaml"), "absent.yaml")
	s.says(refusal("--tls-cert-file", "a.yaml"), "--tls-key-file")
	s.says(refusal("--tls-cert-file", "a.yaml", "--tls-key-file", "a.yaml"), "PEM")
	for _, address := range []string{"0.0.0.0:0", ":0"} {
		s.says(refusal("--listen", address), "--allow-cleartext")
	}
	s.env = []string{"SHAMAL_WORKER_TIMEOUT=soon"}
	s.says(refusal(), `SHAMAL_WORKER_TIMEOUT is "soon"`)
	if _, err := os.Stat(s.path("data")); err == nil {
		t.Error("a server that was refused made its data directory")
	}
}

func TestServerSpeaksTLS(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	// httptest has a certificate for 127.0.0.1 that signs itself.
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	s.must(err)
	s.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	s.write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})))
	s.serve(s.daemon("server", "server", "--listen", "127.0.0.1:0", "--tls-cert-file", "cert.pem", "--tls-key-file", "key.pem", "--max-module-size", "1MiB"))
	s.says(s.failsWith(1, "list"), "--ca-file")
	s.says(s.failsWith(1, "list", "--server", strings.Replace(s.urls[0], "https", "http", 1)), "speaks TLS")
	s.env = []string{"SHAMAL_CA_FILE=" + s.path("cert.pem")}
	s.says(s.failsWith(2, "module", "upload", s.write("large.wasm", strings.Repeat("x", 4<<20))), "4.0 MiB", "--max-module-size")
	s.run("module", "upload", s.tinyModule("tiny.wasm", 0))
	s.deployNumbered("secure").awaitFlow()
}
