package worker

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime/pprof"
)

// profiled calls run, under the CPU profiler if the operator asked for it.
func (s *share) profiled(run func() error) error {
	dir := s.spec.Settings.ProfileDir
	if dir == "" {
		return run()
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return fmt.Errorf("--profile: %w", err)
	}
	file, err := os.Create(filepath.Join(dir, fmt.Sprintf("worker-%d.prof", s.spec.Index)))
	if err != nil {
		return fmt.Errorf("--profile: %w", err)
	}
	defer file.Close()
	if err := pprof.StartCPUProfile(file); err != nil {
		return fmt.Errorf("--profile: %w", err)
	}
	defer pprof.StopCPUProfile()
	return run()
}
