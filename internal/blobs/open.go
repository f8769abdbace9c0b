package blobs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"gocloud.dev/blob/fileblob"
	"gocloud.dev/blob/s3blob"

	"github.com/shamal-stream/shamal/internal/durable"
)

const forms = "give a directory, file:///directory or s3://bucket?region=REGION"

var (
	schemePattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*:`)

	errCredentials = errors.New("the blob store's URL must not hold credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY instead")
)

// Open opens a directory, which it makes if need be, a file:// URL, or
// s3://bucket/optional/prefix with the settings of gocloud.dev's s3blob. It does
// not contact S3. No error repeats the URL, in case it holds a secret.
func Open(ctx context.Context, location string) (*Store, error) {
	if location == "" {
		return nil, errors.New("no blob store is named; " + forms)
	}
	if !schemePattern.MatchString(location) && !strings.Contains(location, "://") {
		return openDirectory(location)
	}
	u, err := url.Parse(location)
	switch {
	case err != nil || u.Opaque != "":
		return nil, errors.New("the blob store's URL is malformed; " + forms)
	case u.Scheme == "s3":
		return openS3(ctx, u)
	case u.Scheme != "file":
		return nil, fmt.Errorf("%s:// is not a kind of blob store; %s", u.Scheme, forms)
	case u.Host != "" && u.Host != "localhost", u.User != nil, u.Path == "", u.RawQuery != "", u.Fragment != "":
		return nil, errors.New("the blob store's file:// URL must be an absolute path and no more, as in file:///var/lib/shamal/blobs")
	}
	return openDirectory(u.Path)
}

func openDirectory(name string) (*Store, error) {
	dir, err := filepath.Abs(name)
	if err == nil {
		err = makePrivate(dir)
	}
	store := &Store{name: dir, dir: directory(dir)}
	if err == nil {
		store.bucket, err = fileblob.OpenBucket(dir, &fileblob.Options{
			DirFileMode: 0o700, NoTempDir: true, Metadata: fileblob.MetadataDontWrite,
		})
	}
	if err != nil {
		return nil, fmt.Errorf("cannot keep blobs in %s: %w; name a directory that you can write", name, err)
	}
	return store, nil
}

func makePrivate(dir string) error {
	if err := durable.MkdirAll(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return durable.SyncDir(filepath.Dir(dir))
}

func openS3(ctx context.Context, u *url.URL) (*Store, error) {
	query, err := url.ParseQuery(u.RawQuery)
	switch {
	// A slash or a hash in a secret moves the @ out of the URL's user part.
	case u.User != nil, strings.Contains(u.Path+u.Fragment+query.Get("endpoint"), "@"):
		return nil, errCredentials
	case err != nil, u.Host == "", strings.Contains(u.Host, ":"), u.Fragment != "":
		return nil, errors.New("the blob store's URL is malformed; " + forms)
	}
	store := &Store{name: "s3://" + u.Host + u.Path}
	if prefix := strings.Trim(path.Join(u.Path, query.Get("prefix")), "/"); prefix != "" {
		if err := checkKey(prefix); err != nil {
			return nil, store.fault("using the prefix", prefix, err)
		}
		store.s3Prefix = prefix + "/"
	}
	query.Del("prefix")
	u.RawQuery = query.Encode()
	if store.bucket, err = new(s3blob.URLOpener).OpenBucketURL(ctx, u); err != nil {
		reason := strings.TrimPrefix(err.Error(), "open bucket "+u.String()+": ")
		return nil, fmt.Errorf("cannot open the blob store %s: %s", store.name, reason)
	}
	return store, nil
}
