package daemon

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/shamal-stream/shamal/internal/durable"
	"github.com/shamal-stream/shamal/internal/secret"
)

// keyring is nil for a role of its own that was given no file. A server makes one.
func keyring(config *Config) (*secret.Keyring, error) {
	path := config.SecretKeyFile
	if path == "" && len(config.Etcd) > 0 {
		return nil, nil
	}
	if path == "" {
		path = filepath.Join(config.DataDir, "secret.key")
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			err := renameio.WriteFile(path, secret.NewKey(), 0o600, renameio.WithTempDir(config.DataDir))
			if err = errors.Join(err, durable.SyncDir(config.DataDir)); err != nil {
				return nil, err
			}
		}
	}
	return secret.ReadKeyring(path)
}
