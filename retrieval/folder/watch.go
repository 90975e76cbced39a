package folder

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"math"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// A signal follows when events have stopped for quiet, which outlasts the
	// steps of an atomic save and fineTick, and at the latest after maxDelay.
	quiet    = 30 * time.Millisecond
	maxDelay = 300 * time.Millisecond
	// The roots are checked at every tick, since an unmount sends no event.
	tick = 250 * time.Millisecond
	// With events, a full scan still finds what a network disk does not report.
	minPatrol, maxPatrol = 5 * time.Second, time.Minute
	// Full scans take one part in patrolCost of the time, or in pollCost when
	// there are no events.
	patrolCost, pollCost = 200, 8
)

// watchBudget is how many entries may be watched before polling takes over.
func watchBudget() int {
	switch runtime.GOOS {
	case "linux":
		return math.MaxInt // inotify refuses a watch beyond its own limit
	case "windows":
		return -1 // a watched folder would keep the user from renaming those above it
	}
	return 4096 // kqueue takes a descriptor for each file, and the server needs some too
}

// watcher turns events and the passing of time into signals. It watches the
// directories that the latest scan listed, so it follows the same rules.
type watcher struct {
	folder *Folder
	due    chan struct{}

	// These are guarded by folder.scanning.
	events  *fsnotify.Watcher // nil while polling
	budget  int
	watched map[string]identity
	listed  map[string]*contents // those read while they were watched

	mu       sync.Mutex
	dirty    map[string]bool // directories with an event since they were listed
	allDirty bool
	interval time.Duration // between full scans
	lastFull time.Time
}

// Watch returns a channel that says when a Rescan is due: once at the start,
// soon after a change, and now and then for changes that send no event. So a
// signal does not prove a change. Signals that are not taken merge into one.
//
// Where events cannot be had, it polls. The channel is closed when ctx ends.
// A Folder has one watcher at a time.
func (f *Folder) Watch(ctx context.Context) (<-chan struct{}, error) {
	return f.watch(ctx, watchBudget())
}

func (f *Folder) watch(ctx context.Context, budget int) (<-chan struct{}, error) {
	f.scanning.Lock()
	defer f.scanning.Unlock()
	if f.watcher != nil {
		return nil, errors.New("the folder is already watched")
	}
	w := &watcher{
		folder: f, due: make(chan struct{}, 1), budget: budget,
		watched: map[string]identity{}, dirty: map[string]bool{}, interval: minPatrol, lastFull: time.Now(),
	}
	var running sync.WaitGroup
	if events, err := fsnotify.NewWatcher(); err == nil {
		w.events = events
		running.Go(func() { w.listen(events) })
	}
	f.watcher = w
	roots := w.rootIdentities()
	w.signal()
	go func() {
		w.patrol(ctx, roots)
		f.scanning.Lock()
		f.watcher = nil
		w.stopEvents()
		f.scanning.Unlock()
		running.Wait()
		close(w.due)
	}()
	return w.due, nil
}

func (w *watcher) signal() {
	select {
	case w.due <- struct{}{}:
	default:
	}
}

// listen debounces events until they are closed. It never waits for a scan,
// which may be waiting for fsnotify.
func (w *watcher) listen(events *fsnotify.Watcher) {
	timer := time.NewTimer(0)
	timer.Stop()
	var deadline time.Time
	for {
		select {
		case <-timer.C:
			deadline = time.Time{}
			w.signal()
			continue
		case e, open := <-events.Events:
			if !open {
				return
			}
			w.markDirty(e.Name, filepath.Dir(e.Name))
			if !w.matters(e) {
				continue
			}
		case _, open := <-events.Errors: // such as a queue that overflowed
			if !open {
				return
			}
			w.markAllDirty()
		}
		if deadline.IsZero() {
			deadline = time.Now().Add(maxDelay)
		}
		timer.Reset(min(quiet, time.Until(deadline)))
	}
}

// matters is false for the steady writes to a swap file or a log.
func (w *watcher) matters(e fsnotify.Event) bool {
	name := filepath.Base(e.Name)
	if e.Op != fsnotify.Write || name == ignoreName {
		return true
	}
	return !isHidden(name) && w.folder.wants(name)
}

func (w *watcher) markDirty(paths ...string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	// Nobody may be scanning, and the names of temporary files never repeat.
	if len(w.dirty) > 1<<16 {
		w.allDirty = true
		clear(w.dirty)
	}
	for _, path := range paths {
		w.dirty[path] = true
	}
}

func (w *watcher) markAllDirty() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.allDirty, w.lastFull = true, time.Now()
}

// patrol asks for a full scan when a root comes or goes, or when it is time.
func (w *watcher) patrol(ctx context.Context, roots []identity) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		w.mu.Lock()
		late := time.Since(w.lastFull) >= w.interval
		w.mu.Unlock()
		if now := w.rootIdentities(); late || !slices.Equal(now, roots) {
			roots = now
			w.markAllDirty()
			w.signal()
		}
	}
}

func (w *watcher) rootIdentities() []identity {
	var ids []identity
	for _, root := range w.folder.roots {
		m, _ := lstat(root.Path) // zero while it is missing
		ids = append(ids, m.id)
	}
	return ids
}

// unchanged hands a scan the directories that it need not read again.
func (w *watcher) unchanged() map[string]*contents {
	listed := w.listed
	w.listed = nil // a scan that fails must not leave them looking clean
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.DeleteFunc(listed, func(path string, c *contents) bool { return w.allDirty || w.dirty[path] || c.unsettled })
	w.allDirty = false
	clear(w.dirty)
	return listed
}

// scanned watches the directories of a finished scan, and sets the pace.
func (w *watcher) scanned(listed map[string]*contents, full bool, took time.Duration) {
	if w.events != nil && !w.rewatch(listed) {
		w.stopEvents()
		w.signal()
	}
	if !full {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lastFull = time.Now()
	if w.interval = min(max(minPatrol, patrolCost*took), maxPatrol); w.events == nil {
		w.interval = max(tick, pollCost*took)
	}
}

// rewatch makes the watches match the directories. It is false at a limit.
func (w *watcher) rewatch(listed map[string]*contents) bool {
	entries := 0
	for _, c := range listed {
		entries += len(c.entries)
	}
	if entries > w.budget {
		return false
	}
	// Old watches go first: one on a moved directory would keep its old name.
	// fsnotify drops some by itself, so its list is the true one.
	live := map[identity]string{}
	for _, path := range w.events.WatchList() {
		if c := listed[path]; c != nil && c.id == w.watched[path] {
			live[c.id] = path
		} else {
			_ = w.events.Remove(path) // fails if the directory is gone
		}
	}
	maps.DeleteFunc(w.watched, func(path string, id identity) bool { return live[id] != path })

	added := false
	for path, c := range listed {
		if live[c.id] == path {
			continue
		}
		delete(listed, path)
		if live[c.id] != "" { // mounted twice: events come under the other path
			continue
		}
		live[c.id] = path
		if err := w.events.Add(path); err == nil {
			w.watched[path] = c.id
		} else if !errors.Is(err, fs.ErrNotExist) {
			return false
		}
		added = true
	}
	w.listed = listed
	if added { // a change between listing and watching sent no event
		w.signal()
	}
	return true
}

// stopEvents gives the descriptors back. From then on, patrol polls.
func (w *watcher) stopEvents() {
	if w.events != nil {
		_ = w.events.Close() // nothing more can be done with it
		w.events, w.listed = nil, nil
		w.mu.Lock()
		w.interval = tick
		w.mu.Unlock()
	}
}
