package daemon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/google/renameio/v2"
	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"github.com/shamal-stream/shamal/internal/cluster"
)

var tokenPattern = regexp.MustCompile(`^[!-~]{24,512}$`)

// ensureAdminToken makes the token in the file the operator's. With no file it
// writes one, unless another nimbus has given the cluster its token already.
func ensureAdminToken(ctx context.Context, config *Config, store *cluster.Store) error {
	path := config.Nimbus.AdminTokenFile
	text, err := os.ReadFile(path)
	token, fresh := strings.TrimSpace(string(text)), errors.Is(err, fs.ErrNotExist)
	switch {
	case fresh:
		token = cluster.NewTokenValue()
	case err != nil:
		return err
	case !tokenPattern.MatchString(token):
		return fmt.Errorf("%s is not a token; write 24 to 512 random ASCII characters with no spaces, or remove the file", path)
	}
	// An embedded etcd has no other nimbus, so a missing file there asks for a new token.
	replace := !fresh || len(config.Etcd) == 0
	complaints := rate.Sometimes{Interval: 30 * time.Second}
	for {
		ours, err := store.SetAdminToken(ctx, token, replace)
		switch {
		case ctx.Err() != nil && err != nil:
			return nil //nolint:nilerr // It was asked to stop.
		case errors.Is(err, cluster.ErrUnavailable):
			complaints.Do(func() { config.Log.Warn("waiting for etcd", zap.Error(err)) })
			time.Sleep(cluster.RetryPause)
		case err != nil || !fresh || !ours:
			return err
		default:
			config.Log.Info("the operator's token is in " + path)
			return renameio.WriteFile(path, []byte(token+"\n"), 0o600, renameio.WithTempDir(filepath.Dir(path)))
		}
	}
}
