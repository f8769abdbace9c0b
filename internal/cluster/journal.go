package cluster

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// A journal is a tenant's entries of one kind, kept for ever. An entry is
// written to etcd, where it can share a transaction with what it records, and
// is moved to the blob store later. Its id starts with its time.
type journal struct{ kind, tenant string }

const (
	idTime = "20060102T150405.000000000Z"
	idDay  = len("20060102")
)

// journalID sorts by time. What follows the time tells entries of one instant apart.
func journalID(when time.Time, distinction string) string {
	return when.UTC().Format(idTime) + "-" + distinction
}

func (s *Store) journalKey(j journal, id string) string {
	return s.key("journal", j.kind, j.tenant, id)
}

func (j journal) blobPrefix() string { return "tenants/" + j.tenant + "/" + j.kind + "/" }

// scan visits the entries whose ids are from first up to end, in order, until visit returns false.
func scan[T any](ctx context.Context, s *Store, j journal, first, end string, visit func(*T) bool) error {
	// etcd is read first, so that an entry which moves meanwhile is seen twice and not never.
	recent, err := s.read(ctx, s.journalKey(j, first), clientv3.WithRange(s.journalKey(j, end)))
	if err != nil {
		return err
	}
	files := map[string][]string{}
	for key, err := range s.blobs.ListAfter(ctx, j.blobPrefix(), j.blobPrefix()+first[:idDay]) {
		if err != nil {
			return blobError(err)
		}
		day := path.Base(path.Dir(key))
		if day > end {
			break
		}
		files[day] = append(files[day], key)
	}
	fresh := map[string]map[string][]byte{}
	for _, kv := range recent.Kvs {
		id := path.Base(string(kv.Key))
		day := id[:idDay]
		if fresh[day] == nil {
			fresh[day] = map[string][]byte{}
		}
		fresh[day][id] = kv.Value
	}
	days := slices.AppendSeq(slices.Collect(maps.Keys(files)), maps.Keys(fresh))
	slices.Sort(days)
	for _, day := range slices.Compact(days) {
		entries, err := s.readDay(ctx, files[day], first, end)
		if err != nil {
			return err
		}
		maps.Copy(entries, fresh[day])
		for _, id := range slices.Sorted(maps.Keys(entries)) {
			entry, err := decode[T]([]byte(j.blobPrefix()+id), entries[id])
			if err != nil || !visit(entry) {
				return err
			}
		}
	}
	return nil
}

// readDay reads lines of an id, a space and a record. A later file has an entry's later value.
func (s *Store) readDay(ctx context.Context, files []string, first, end string) (map[string][]byte, error) {
	entries := map[string][]byte{}
	for _, key := range slices.Sorted(slices.Values(files)) {
		reader, err := s.blobs.Get(ctx, key)
		if err != nil {
			return nil, blobError(err)
		}
		text, err := io.ReadAll(reader)
		if err = errors.Join(err, reader.Close()); err != nil {
			return nil, blobError(err)
		}
		for line := range bytes.Lines(text) {
			if id, record, _ := bytes.Cut(line, []byte(" ")); string(id) >= first && string(id) < end {
				entries[string(id)] = bytes.Clone(record)
			}
		}
	}
	return entries, nil
}

// Archive moves journals' entries to the blob store: those from before cutoff,
// and any of which one journal has gathered a thousand.
func (s *Store) Archive(ctx context.Context, cutoff time.Time) error {
	root := s.key("journal", "")
	for from := root; ; {
		next, err := s.read(ctx, from, clientv3.WithRange(clientv3.GetPrefixRangeEnd(root)), clientv3.WithLimit(1), clientv3.WithKeysOnly())
		if err != nil || len(next.Kvs) == 0 {
			return err
		}
		kind, rest, _ := strings.Cut(strings.TrimPrefix(string(next.Kvs[0].Key), root), "/")
		j := journal{kind, path.Dir(rest)}
		for more := true; more; {
			if more, err = s.archivePage(ctx, j, journalID(cutoff, "")); err != nil {
				return err
			}
		}
		from = clientv3.GetPrefixRangeEnd(s.journalKey(j, ""))
	}
}

func (s *Store) archivePage(ctx context.Context, j journal, cutoff string) (more bool, err error) {
	page, err := s.read(ctx, s.journalKey(j, ""), clientv3.WithPrefix(), clientv3.WithLimit(recordsPerRead))
	if err != nil {
		return false, err
	}
	var text bytes.Buffer
	var day, end string
	for _, kv := range page.Kvs {
		id := path.Base(string(kv.Key))
		if id >= cutoff && !page.More || day != "" && id[:idDay] != day {
			break
		}
		day, end = id[:idDay], string(kv.Key)+"\x00"
		fmt.Fprintf(&text, "%s %s\n", id, kv.Value)
	}
	if day == "" {
		return false, nil
	}
	if err := s.blobs.Put(ctx, j.blobPrefix()+day+"/"+journalID(time.Now(), rand.Text()[:8])+".txt", &text); err != nil {
		return false, blobError(err)
	}
	start := s.journalKey(j, "")
	same := clientv3.Compare(clientv3.ModRevision(start), "<", page.Header.Revision+1).WithRange(end)
	if _, err = s.write(ctx, []clientv3.Cmp{same}, clientv3.OpDelete(start, clientv3.WithRange(end))); errors.Is(err, ErrStale) {
		return false, nil // The next time stores them again, and a reader takes each id once.
	}
	return err == nil, err
}
