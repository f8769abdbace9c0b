package cli

import (
	"errors"
	"math"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/shamal-stream/shamal/internal/api"
)

func addTenantFlags(command *cobra.Command) *api.TenantChange {
	c := new(api.TenantChange)
	addPathFlag(command, &c.AllowPaths, "allow-path", "let it read and write under `DIR`; may be repeated")
	addHostFlag(command, &c.AllowHosts, "allow-host", "let it reach `HOST:PORT`, such as *.example.com:443; may be repeated")
	addQuotaFlag(command, &c.CPU, parseQuotaRate, "cpu", "the `CORES` that its workers may use, such as 0.5")
	addQuotaFlag(command, &c.Memory, parseQuotaSize, "memory", "the `SIZE` of all its workers' worker_memory, such as 2GiB")
	addQuotaFlag(command, &c.Workers, parseQuotaCount, "workers", "let it have `N` workers")
	addQuotaFlag(command, &c.Topologies, parseQuotaCount, "topologies", "let it have `N` topologies")
	addQuotaFlag(command, &c.Stored, parseQuotaSize, "stored", "the `SIZE` of its modules and dead letters")
	addQuotaFlag(command, &c.LogRate, parseQuotaSize, "log-rate", "the `SIZE` of log that it may write in a second")
	addQuotaFlag(command, &c.APIRate, parseQuotaRate, "api-rate", "let it make `N` requests a second")
	return c
}

func checkChanges(change *api.TenantChange) error {
	if reflect.ValueOf(*change).IsZero() {
		return errors.New("there is nothing to change; give a flag such as --cpu or --allow-host")
	}
	return nil
}

func addPathFlag(command *cobra.Command, paths *[]string, name, usage string) {
	command.Flags().Func(name, usage, func(dir string) error {
		// An unset shell variable must not grant the working directory.
		if strings.TrimSpace(dir) == "" {
			return errors.New("give a directory")
		}
		dir, err := filepath.Abs(dir)
		*paths = append(*paths, dir)
		return err
	})
	completeDirs(command, name)
}

func addHostFlag(command *cobra.Command, hosts *[]string, name, usage string) {
	command.Flags().Func(name, usage, func(host string) error {
		*hosts = append(*hosts, host)
		return nil
	})
	completeFlag(command, name)
}

// addQuotaFlag leaves quota nil unless the flag is given.
func addQuotaFlag[T any](command *cobra.Command, quota **T, parse func(string) (T, error), name, usage string) {
	command.Flags().Func(name, usage+"; 0 is no limit", func(text string) error {
		value, err := parse(text)
		*quota = &value
		return err
	})
	completeFlag(command, name)
}

func parseQuotaCount(text string) (int, error) {
	count, err := strconv.Atoi(text)
	if err != nil || count < 0 {
		return 0, errors.New("give a whole number, or 0 for no limit")
	}
	return count, nil
}

func parseQuotaRate(text string) (float64, error) {
	rate, err := strconv.ParseFloat(text, 64)
	if err != nil || rate < 0 || math.IsNaN(rate) || math.IsInf(rate, 0) {
		return 0, errors.New("give a number such as 0.5 or 20, or 0 for no limit")
	}
	return rate, nil
}

func parseQuotaSize(text string) (int64, error) {
	size, err := humanize.ParseBytes(text)
	// A fraction of a byte, as in 0.5 with its unit forgotten, must not lift the quota.
	if err != nil || size > math.MaxInt64 || size == 0 && strings.ContainsAny(text, "123456789") {
		return 0, errors.New("give a size such as 64KiB or 2GiB, or 0 for no limit")
	}
	return int64(size), nil
}
