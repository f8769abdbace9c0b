//go:build shareddata

package test

import (
	"os"
	"path/filepath"
)

// The public values join each SDK's one run of the suite.
func init() {
	valueFlags = []string{"--values", filepath.Join(os.Getenv("SHAMAL_TEST_DATA"), "msgpack-test-suite.json")}
}
