package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/client"
	"github.com/shamal-stream/shamal/internal/daemon"
	"github.com/shamal-stream/shamal/internal/machine"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/internal/vet"
)

const defaultEtcdPrefix = "/shamal"

func addDaemonFlags(flags *pflag.FlagSet, role roles) {
	addSettings(flags)
	flags.Lookup("cache-dir").Usage = "keep compiled modules in `DIR` (default: cache in the data directory)"
	flags.String("config", "", "read settings from `FILE`, in YAML, JSON or TOML")
	flags.String("data-dir", "", "keep what this process stores in `DIR` (required)")
	flags.String("name", "", "this process's `NAME` in the cluster (default: the host's)")
	flags.String("log-format", "text", "the `FORMAT` of this process's own log: text or json")
	flags.String("check-memory", humanize.IBytes(vet.DefaultMemory), "the `SIZE` of memory that checking and compiling a module may take")
	flags.String("check-timeout", "1m", "the `TIME` that checking and compiling a module may take")
	flags.String("secret-key-file", "", "the `FILE` of the keys that encrypt secrets (default for a server: secret.key in the data directory)")
	flags.Bool("allow-cleartext", false, "allow the API and etcd to go without TLS beyond loopback")
	if role.embedded() {
		flags.String("blobs", "", "keep modules and dead letters at `LOCATION`: a directory or s3://BUCKET (default: blobs in the data directory)")
	} else {
		flags.String("blobs", "", "the cluster's `LOCATION` for modules and dead letters: s3://BUCKET or a shared directory (required)")
		flags.String("etcd", "", "the `URLS` of etcd's members, with commas between (required)")
		flags.String("etcd-prefix", defaultEtcdPrefix, "the `PREFIX` of this cluster's keys")
		flags.String("etcd-ca-file", "", "trust the certificates in `FILE` for etcd, and not the system's")
		flags.String("etcd-cert-file", "", "the `FILE` of the certificate to show to etcd")
		flags.String("etcd-key-file", "", "the `FILE` of that certificate's key")
		flags.String("lease", "5s", "the `TIME` that this process may be silent before the cluster takes it for dead")
	}
	if role.nimbus {
		flags.String("listen", strings.TrimPrefix(client.DefaultServer, "http://"), "serve the API on `HOST:PORT`")
		flags.String("tls-cert-file", "", "serve HTTPS with the certificate chain in `FILE`")
		flags.String("tls-key-file", "", "the `FILE` of that certificate's key")
		flags.String("admin-token-file", "", "the `FILE` of the operator's token, made at the first start (default: admin.token in the data directory)")
	}
	if role.supervisor {
		flags.String("memory", "", "offer this `SIZE` of memory (default: the machine's)")
		flags.String("cpus", "0", "offer this `NUMBER` of CPUs; 0 is all that the process may use")
		flags.String("max-workers", "0", "take at most this `NUMBER` of worker processes; 0 is no limit")
		flags.String("cgroup", "", "a delegated cgroup v2 `DIR`, in which the kernel holds tenants to their quotas too, or off (default: this process's own, if delegated)")
		flags.String("log-size", "32MiB", "the `SIZE` of log that is kept for each topology")
		addExportFlag(flags)
	}
	if role == (roles{supervisor: true}) {
		flags.String("listen", "", "the `HOST:PORT` for nimbus's questions; workers take other ports of HOST (default: 127.0.0.1:0)")
		flags.String("advertise", "", "the `HOST` by which other machines reach this one (default: that of --listen)")
		flags.String("health-listen", "", "serve /healthz, in the clear, on `HOST:PORT`: 200 once this machine has joined the cluster")
	}
}

// readFile adds the --config file, whose keys are the flags' names.
func (r *settingsReader) readFile() {
	path := r.values.GetString("config")
	if path == "" {
		return
	}
	if !slices.Contains([]string{".yaml", ".yml", ".json", ".toml"}, filepath.Ext(path)) {
		r.fault("cannot tell the format of the settings in %s; end its name with .yaml, .json or .toml", path)
		return
	}
	r.values.SetConfigFile(path)
	text, err := os.ReadFile(path)
	if err == nil { // Only viper's YAML would skip a byte order mark.
		err = r.values.ReadConfig(bytes.NewReader(bytes.TrimPrefix(text, []byte("\ufeff"))))
	}
	if err != nil {
		r.fault("cannot read the settings in %s: %v", path, err)
		return
	}
	var known []string
	r.flags.VisitAll(func(flag *pflag.Flag) { known = append(known, flag.Name) })
	for _, key := range slices.Sorted(slices.Values(r.values.AllKeys())) {
		if !slices.Contains(known, key) {
			r.fault("%s has the key %q, which is not a setting of this command; %s", path, key, topology.Hint(key, known))
		} else if _, isList := r.values.Get(key).([]any); isList && key != "etcd" {
			r.fault("%s has a list for %s, which takes one value", path, key)
		} else if _, isMap := r.values.Get(key).(map[string]any); isMap {
			r.fault("%s has a map for %s, which takes one value", path, key)
		}
	}
}

func (r *settingsReader) daemon(role roles) daemon.Config {
	host, _ := os.Hostname() // Without one, the refusal below asks for a name.
	config := daemon.Config{Name: cmp.Or(r.values.GetString("name"), host), Blobs: r.values.GetString("blobs")}
	config.SecretKeyFile = r.values.GetString("secret-key-file")
	if !api.IsModuleName(config.Name) {
		r.refuse("name", "a name; "+api.ModuleNameRule)
	}
	config.DataDir, _ = filepath.Abs(r.required("data-dir", "a directory for this process alone")) // It fails only with no working directory.
	if role.embedded() {
		config.Blobs, config.EtcdPrefix, config.Lease = cmp.Or(config.Blobs, filepath.Join(config.DataDir, "blobs")), defaultEtcdPrefix, embeddedLease
	} else {
		r.required("blobs", "s3://BUCKET, or a directory that every machine shares")
		config.EtcdPrefix, config.Lease = r.required("etcd-prefix", "a prefix such as "+defaultEtcdPrefix), r.duration("lease", 2*time.Second)
		config.Etcd, config.EtcdTLS = r.etcd()
	}
	if role.nimbus {
		config.Nimbus = &daemon.Nimbus{
			TLS: r.serverTLS(), AdminTokenFile: cmp.Or(r.values.GetString("admin-token-file"), filepath.Join(config.DataDir, "admin.token")),
		}
	}
	if role.supervisor {
		config.Supervisor = r.supervisor()
		if !role.embedded() {
			config.Supervisor.Listen, config.Supervisor.Advertise = r.supervisorAddress(config.Etcd)
		}
	}
	return config
}

func (r *settingsReader) checkLimits() vet.Limits {
	return vet.Limits{Memory: int64(r.size("check-memory", humanize.TiByte)), Time: r.duration("check-timeout", time.Second)}
}

func (r *settingsReader) supervisor() *machine.Config {
	config := &machine.Config{
		Release: version(), Listen: loopback + ":0", Advertise: loopback, WorkerArgs: []string{workerCommand},
		LogSize: int64(r.size("log-size", humanize.TiByte)),
	}
	if r.values.GetString("memory") != "" {
		config.Memory = int64(r.size("memory", humanize.PiByte))
	}
	var err error
	if config.CPUs, err = strconv.ParseFloat(r.values.GetString("cpus"), 64); err != nil || math.IsNaN(config.CPUs) || config.CPUs < 0 || config.CPUs > 1<<20 {
		r.refuse("cpus", "a number such as 2 or 0.5")
	}
	if config.MaxWorkers, err = strconv.Atoi(r.values.GetString("max-workers")); err != nil || config.MaxWorkers < 0 {
		r.refuse("max-workers", "a whole number, or 0 for no limit")
	}
	return config
}

func (r *settingsReader) required(name, want string) string {
	value := r.values.GetString(name)
	if value == "" {
		r.fault("--%s is needed; give %s", name, want)
	}
	return value
}

func (r *settingsReader) choice(name string, choices ...string) string {
	value := r.values.GetString(name)
	if !slices.Contains(choices, value) {
		r.refuse(name, strings.Join(choices, " or "))
	}
	return value
}

func (r *settingsReader) fault(format string, args ...any) {
	r.err = errors.Join(r.err, fmt.Errorf(format, args...))
}
