package blobs

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"gocloud.dev/blob"
)

// Size adds up the blobs whose keys start with prefix.
func (s *Store) Size(ctx context.Context, prefix string) (total int64, err error) {
	if s.dir != "" {
		return s.sizeOfFiles(ctx, prefix)
	}
	for objects := s.bucket.List(&blob.ListOptions{Prefix: s.s3Prefix + prefix}); ; {
		object, err := objects.Next(ctx)
		if err == io.EOF { //nolint:errorlint // A connection that was cut gives a wrapped one.
			return total, nil
		} else if err != nil {
			return 0, s.fault("listing", prefix, err)
		}
		total += object.Size
	}
}

func (s *Store) sizeOfFiles(ctx context.Context, prefix string) (total int64, err error) {
	for key, err := range s.ListAfter(ctx, prefix, "") {
		if err != nil {
			return 0, err
		}
		if info, err := os.Stat(filepath.Join(string(s.dir), key)); err == nil { // It may have been deleted since.
			total += info.Size()
		}
	}
	return total, nil
}
