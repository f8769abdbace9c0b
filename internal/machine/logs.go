package machine

import (
	"os"
	"path/filepath"
	"sync"

	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/internal/cluster"
	"github.com/shamal-stream/shamal/internal/logbook"
)

// logShelf has a log for each topology that has run here, in a directory named
// by its ID, for as long as the topology exists.
type logShelf struct {
	root  string
	limit int64
	log   *zap.Logger

	mu   sync.Mutex
	logs map[string]*shelved
}

type shelved struct {
	key     cluster.Key
	book    *logbook.Book
	writers int
	doomed  bool
}

func newLogShelf(root string, limit int64, log *zap.Logger) *logShelf {
	return &logShelf{root: root, limit: limit, log: log, logs: map[string]*shelved{}}
}

func (l *logShelf) dir(topologyID string) string { return filepath.Join(l.root, topologyID) }

// borrow shares one book between a topology's old workers and its new ones.
func (l *logShelf) borrow(t *cluster.Topology) (book *logbook.Book, giveBack func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	id := t.ID
	if l.logs[id] == nil {
		l.logs[id] = &shelved{key: t.Key, book: logbook.Open(l.dir(id), l.limit)}
	}
	entry := l.logs[id]
	entry.writers++
	return entry.book, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		entry.writers--
		l.tidy(id, entry)
	}
}

// sweep deletes the logs of topologies that no longer exist.
func (l *logShelf) sweep(update *cluster.Update) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if update.Whole && len(update.Unreadable) == 0 {
		l.adoptLeftovers(update)
	}
	for id, entry := range l.logs {
		t, mentioned := update.Topologies[entry.key]
		if (mentioned || update.Whole && len(update.Unreadable) == 0) && (!t.Exists() || t.ID != id) {
			entry.doomed = true
			l.tidy(id, entry)
		}
	}
}

// adoptLeftovers takes in what earlier processes wrote.
func (l *logShelf) adoptLeftovers(whole *cluster.Update) {
	keys := map[string]cluster.Key{}
	for key, t := range whole.Topologies {
		keys[t.ID] = key
	}
	dirs, _ := os.ReadDir(l.root) // There is none before the first log.
	for _, dir := range dirs {
		if id := dir.Name(); l.logs[id] == nil && cluster.IsID(id) {
			l.logs[id] = &shelved{key: keys[id], book: logbook.Open(l.dir(id), l.limit)}
		}
	}
}

func (l *logShelf) tidy(id string, entry *shelved) {
	if entry.writers > 0 {
		return
	}
	err := entry.book.Close()
	if entry.doomed {
		delete(l.logs, id)
		err = os.RemoveAll(l.dir(id))
	}
	if err != nil {
		l.log.Warn("cannot put away a log", zap.Stringer("topology", entry.key), zap.Error(err))
	}
}
