// Package blobs keeps bytes by key, in a directory or an S3 bucket, with the same
// promises for both. It knows nothing of what they are.
package blobs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"slices"
	"strings"
	"syscall"
	"unicode"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"
)

// Store is an open directory or bucket. Any goroutine may call it.
//
// A key is a relative path with slashes. No key may be the directory of another.
type Store struct {
	bucket *blob.Bucket
	// name is the location without its settings, for messages.
	name string
	// dir is empty for S3, where keys are kept under s3Prefix.
	dir      directory
	s3Prefix string
}

// Put stores all of from under key, or changes nothing. The blob is durable when it returns.
func (s *Store) Put(ctx context.Context, key string, from io.Reader) error {
	err := checkKey(key)
	if err == nil {
		err = s.write(ctx, key, from)
	}
	if err == nil {
		err = s.dir.syncNames(key)
	}
	return s.fault("storing", key, err)
}

// write does not use Bucket.Upload, which publishes what it has read when from fails.
func (s *Store) write(ctx context.Context, key string, from io.Reader) error {
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	var temporary *os.File
	options := &blob.WriterOptions{
		ContentType: "application/octet-stream",
		BeforeWrite: func(as func(any) bool) error { as(&temporary); return nil },
	}
	writer, err := s.bucket.NewWriter(ctx, s.s3Prefix+key, options)
	// A Delete may remove the key's empty directory just after it was made.
	for try := 0; try < 100 && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist)); try++ {
		writer, err = s.bucket.NewWriter(ctx, s.s3Prefix+key, options)
	}
	if err != nil {
		return err
	}
	_, err = io.Copy(writer, from)
	if err == nil && s.dir != "" {
		err = temporary.Sync()
	}
	if err != nil {
		abandon()
		_ = writer.Close() // It only reports that it was abandoned.
		return err
	}
	return writer.Close()
}

// Get opens a blob, which can be read while ctx lasts. The reader is also an
// io.Seeker. The error wraps fs.ErrNotExist if there is no such key.
func (s *Store) Get(ctx context.Context, key string) (io.ReadCloser, error) {
	if err := checkKey(key); err != nil {
		return nil, s.fault("reading", key, err)
	}
	reader, err := s.bucket.NewReader(ctx, s.s3Prefix+key, &blob.ReaderOptions{BeforeRead: quietly})
	if isMissingKey(err) {
		err = fs.ErrNotExist
	}
	if err != nil {
		return nil, s.fault("reading", key, err)
	}
	return reader, nil
}

// quietly stops the S3 client from writing to standard error whenever a server gives no checksum.
func quietly(as func(any) bool) error {
	var options *[]func(*s3.Options)
	if as(&options) {
		*options = append(*options, func(o *s3.Options) { o.DisableLogOutputChecksumValidationSkipped = true })
	}
	return nil
}

// Delete removes a blob, if it is there.
func (s *Store) Delete(ctx context.Context, key string) error {
	err := checkKey(key)
	if err == nil {
		err = s.bucket.Delete(ctx, s.s3Prefix+key)
	}
	if isMissingKey(err) {
		return nil
	} else if err == nil {
		err = s.dir.forget(key)
	}
	return s.fault("deleting", key, err)
}

// List yields the keys that start with prefix, in the order of their bytes. An
// error is the last thing that it yields.
func (s *Store) List(ctx context.Context, prefix string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		var keys []string
		for key, err := range s.ListAfter(ctx, prefix, "") {
			if err != nil {
				yield("", err)
				return
			}
			keys = append(keys, key)
		}
		slices.Sort(keys)
		for _, key := range keys {
			if !yield(key, nil) {
				return
			}
		}
	}
}

// ListAfter is List for the keys that sort after a given one, which need not
// exist, and reads no further than its caller does. So it relies on the server's
// order, and SeaweedFS puts a/1 before a-1: use it where no directory's name is
// the start of a neighbour's.
func (s *Store) ListAfter(ctx context.Context, prefix, after string) iter.Seq2[string, error] {
	list := s.listBucket
	if s.dir != "" {
		list = s.dir.list
	}
	return func(yield func(string, error) bool) {
		if err := list(ctx, prefix, after, func(key string) bool { return yield(key, nil) }); err != nil {
			yield("", s.fault("listing", prefix, err))
		}
	}
}

func (s *Store) listBucket(ctx context.Context, prefix, after string, visit func(string) bool) error {
	objects := s.bucket.List(&blob.ListOptions{
		Prefix: s.s3Prefix + prefix,
		BeforeList: func(as func(any) bool) error {
			var request *s3.ListObjectsV2Input
			if after != "" && as(&request) && request.ContinuationToken == nil {
				request.StartAfter = new(s.s3Prefix + after)
			}
			return nil
		},
	})
	for {
		object, err := objects.Next(ctx)
		// Only a bare EOF is the end: a connection that was cut gives a wrapped one.
		if err == io.EOF { //nolint:errorlint // See above.
			return nil
		} else if err != nil {
			return err
		}
		if key := strings.TrimPrefix(object.Key, s.s3Prefix); key > after && checkKey(key) == nil && !visit(key) {
			return nil
		}
	}
}

// Close releases the store.
func (s *Store) Close() error { return s.bucket.Close() }

func (s *Store) fault(doing, key string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %q in %s: %w", doing, key, s.name, err)
}

// isMissingKey tells a missing key from a missing bucket, which has the same portable code.
func isMissingKey(err error) bool {
	var service interface{ ErrorCode() string }
	if errors.As(err, &service) && service.ErrorCode() == "NoSuchBucket" {
		return false
	}
	return gcerrors.Code(err) == gcerrors.NotFound || errors.Is(err, syscall.ENOTDIR)
}

var errBadKey = errors.New(`a key is a clean relative path, with no control characters, that does not end in ".tmp" or ".attrs"`)

// checkKey refuses what the drivers would escape or reserve, so that a key is its file's name.
func checkKey(key string) error {
	if key == "." || !fs.ValidPath(key) || strings.ContainsFunc(key, unicode.IsControl) ||
		strings.Contains(key, "../") || strings.Contains(key, "__0x") ||
		strings.HasSuffix(key, ".tmp") || strings.HasSuffix(key, ".attrs") {
		return errBadKey
	}
	return nil
}
