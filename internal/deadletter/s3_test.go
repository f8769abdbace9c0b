//go:build toolchains

package deadletter

import (
	"strings"
	"testing"

	"github.com/shamal-stream/shamal/internal/blobs/blobstest"
)

func TestArchiveInS3(t *testing.T) {
	location, env := blobstest.S3(t)
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	t.Run("pages", func(t *testing.T) { pagesSurviveRemovals(t, inBlobsAt(t, location)) })
	t.Run("replay", func(t *testing.T) { replayRemovesOnlyWhatSucceeded(t, inBlobsAt(t, location)) })
}
