package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"
	"github.com/spf13/viper"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/shamal-stream/shamal/internal/control"
)

const envPrefix = "SHAMAL"

// settings are the operator's, from flags and the environment. A topology never
// passes through viper, which would change the case of its keys.
type settings struct {
	control.Settings
	workerTimeout time.Duration
	// cacheRoot is --cache-dir. CacheDir becomes its part for modules.
	cacheRoot string
}

func addSettings(flags *pflag.FlagSet) {
	flags.String("cache-dir", "", "keep compiled modules and what builds share in `DIR` (default: shamal in the user's cache directory)")
	flags.String("log-level", "info", "the lowest `LEVEL` to log: debug, info, warn or error")
	flags.String("max-tuple-size", "8MiB", "the `SIZE` of the largest tuple or input line")
	flags.String("max-module-size", "64MiB", "the `SIZE` of the largest module")
	flags.String("max-log-line", "4KiB", "the `SIZE` at which a guest's log line is cut")
	flags.String("max-log-rate", "1MiB", "the `SIZE` of log that a guest may write in a second")
	flags.String("worker-timeout", "10s", "the `TIME` that a worker may be silent before it is restarted")
}

func readSettings(flags *pflag.FlagSet) (settings, error) {
	r := newSettingsReader(flags)
	s := r.settings()
	return s, r.err
}

func newSettingsReader(flags *pflag.FlagSet) *settingsReader {
	r := &settingsReader{values: viper.New(), flags: flags}
	r.values.SetEnvPrefix(envPrefix)
	r.values.SetEnvKeyReplacer(strings.NewReplacer("-", "_"))
	r.values.AutomaticEnv()
	r.err = r.values.BindPFlags(flags)
	return r
}

func (r *settingsReader) settings() settings {
	return settings{
		Settings: control.Settings{
			LogLevel: r.level("log-level"),
			// A tuple and its envelope must fit in one of the transport's frames.
			MaxTupleSize:      r.size("max-tuple-size", 64*humanize.MiByte),
			MaxModuleSize:     r.size("max-module-size", humanize.GiByte),
			LogLineSize:       r.size("max-log-line", humanize.MiByte),
			LogBytesPerSecond: r.size("max-log-rate", humanize.GiByte),
		},
		workerTimeout: r.duration("worker-timeout", 500*time.Millisecond),
		cacheRoot:     r.values.GetString("cache-dir"),
	}
}

// settingsReader gathers the faults of all settings.
type settingsReader struct {
	values *viper.Viper
	flags  *pflag.FlagSet
	err    error
}

func (r *settingsReader) refuse(name, want string) {
	source := "--" + name
	if variable := envPrefix + "_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_")); !r.flags.Changed(name) && os.Getenv(variable) != "" {
		source = variable
	} else if !r.flags.Changed(name) && r.values.InConfig(name) {
		source = name + " in " + r.values.ConfigFileUsed()
	}
	r.err = errors.Join(r.err, fmt.Errorf("%s is %q; give %s", source, r.values.GetString(name), want))
}

func (r *settingsReader) size(name string, most uint64) int {
	size, err := humanize.ParseBytes(r.values.GetString(name))
	if err != nil || size == 0 || size > most {
		r.refuse(name, fmt.Sprintf("a size such as %s, from 1 byte to %s", cmp.Or(r.flags.Lookup(name).DefValue, "8GiB"), humanize.IBytes(most)))
	}
	return int(size)
}

func (r *settingsReader) duration(name string, least time.Duration) time.Duration {
	duration, err := time.ParseDuration(r.values.GetString(name))
	if err != nil || duration < least {
		r.refuse(name, fmt.Sprintf("a time such as %s, of at least %s", r.flags.Lookup(name).DefValue, least))
	}
	return duration
}

func (r *settingsReader) boolean(name string) bool {
	value, err := strconv.ParseBool(r.values.GetString(name))
	if err != nil {
		r.refuse(name, "true or false")
	}
	return value
}

func (r *settingsReader) level(name string) zapcore.Level {
	level, err := zapcore.ParseLevel(r.values.GetString(name))
	if err != nil || level > zapcore.ErrorLevel {
		r.refuse(name, "debug, info, warn or error")
	}
	return level
}

// moduleCache is the directory for compiled modules, or "" if there can be none.
func (a *app) moduleCache() string {
	dir, err := a.settings.cache("modules")
	if err != nil {
		a.log.Warn("modules are compiled at every start until --cache-dir names a writable directory", zap.Error(err))
	}
	return dir
}

// cache returns a part of the cache directory, if it could be written. The path
// is absolute, because build tools run in directories of their own.
func (s *settings) cache(part string) (string, error) {
	root := s.cacheRoot
	if root == "" {
		user, err := os.UserCacheDir()
		if err != nil {
			return "", err
		}
		root = filepath.Join(user, "shamal")
	}
	dir, err := filepath.Abs(filepath.Join(root, part))
	if err == nil {
		err = checkCreatable(dir)
	}
	if err != nil {
		return "", err
	}
	return dir, nil
}
