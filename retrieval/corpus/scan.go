package corpus

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/policy"
	"github.com/sluice/sluice/retrieval"
	"github.com/sluice/sluice/retrieval/convert"
	"github.com/sluice/sluice/retrieval/folder"
	"github.com/sluice/sluice/retrieval/index"
)

func (c *Corpus) scanLoop(ctx context.Context, watch bool) {
	var events <-chan struct{}
	var watchErr error
	if watch {
		events, watchErr = c.folder.Watch(ctx)
	}
	for {
		event := false
		select {
		case <-ctx.Done():
			return
		case <-c.scanDue:
		case _, event = <-events:
		}

		// Only a full scan is sure to see everything, so only that takes a number.
		full := false
		c.progress.update(func(s *state) {
			if full = s.scansBegun < s.scansWanted; full {
				s.scansBegun++
			}
		})
		list := c.folder.Scan
		if !full && !event {
			continue
		} else if !full {
			list = c.folder.Rescan
		}
		err := errors.Join(c.scan(ctx, list), watchErr)
		if ctx.Err() != nil {
			return
		}
		c.progress.update(func(s *state) {
			s.scansDone, s.scanErr, s.filesDone = s.scansBegun, err, s.filesTotal
			if full {
				s.changes++ // a model that could not be had gets another try
			}
		})
		signal(c.fillDue)
	}
}

// scan makes the index match the folder.
func (c *Corpus) scan(ctx context.Context, list func(context.Context) (folder.Listing, error)) error {
	listing, err := list(ctx)
	if err != nil {
		return err
	}
	view := c.index.View()
	view.Close() // only its files are used

	var notes, pdfs []string
	for _, f := range listing.Files {
		switch stored := view.Find(f.Source); {
		case stored != nil && stored.Stamp.Same(f.Stamp):
		case strings.EqualFold(path.Ext(f.Source), ".pdf"):
			pdfs = append(pdfs, f.Source)
		default:
			notes = append(notes, f.Source)
		}
	}
	var batch index.Change
	for _, f := range view.Files() {
		if f != nil && !listed(&listing, f.Source) && !listing.IsOffline(f.Source) {
			batch.Remove = append(batch.Remove, f.Source)
		}
	}
	c.progress.update(func(s *state) {
		s.filesTotal, s.filesDone, s.offline = len(listing.Files), len(listing.Files)-len(notes)-len(pdfs), listing.Offline
		if len(notes)+len(pdfs) == len(s.unreadable) {
			s.filesDone = s.filesTotal // they are tried at every scan, which is no news
		}
	})

	// PDFs are slow to read, so they do not hold the notes up.
	unreadable, err := c.read(ctx, view, notes, batch)
	if err == nil && len(pdfs) > 0 {
		var more []retrieval.Remark
		more, err = c.read(ctx, view, pdfs, index.Change{})
		unreadable = append(unreadable, more...)
	}
	c.progress.update(func(s *state) { s.skipped, s.unreadable = listing.Skipped, unreadable })
	if err != nil {
		return indexFault(c.dir, err)
	}
	return c.checkNotEmpty()
}

func listed(l *folder.Listing, source string) bool {
	_, ok := slices.BinarySearchFunc(l.Files, source, func(f folder.File, source string) int { return strings.Compare(f.Source, source) })
	return ok
}

// read parses the sources on every core, and stores them in batches, the first of which is given.
func (c *Corpus) read(ctx context.Context, stored *index.View, sources []string, batch index.Change) (unreadable []retrieval.Remark, err error) {
	var mu, storing sync.Mutex
	files, passages := 0, 0

	// One batch is stored while the next is parsed. With a third full, all wait.
	flush := func() error { // unlocks mu
		storing.Lock()
		defer storing.Unlock()
		change, done := batch, files
		batch, files, passages = index.Change{}, 0, 0
		mu.Unlock()
		err := c.index.Apply(ctx, change)
		c.progress.update(func(s *state) {
			s.filesDone = min(s.filesDone+done, s.filesTotal)
			s.changes += min(1, len(change.Put)+len(change.Remove))
		})
		return err
	}

	group, working := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, source := range sources {
		if working.Err() != nil {
			break
		}
		group.Go(func() error {
			raw, stamp, err := c.folder.Read(source)
			file := index.File{Source: source, SHA256: sha256.Sum256(raw), Stamp: stamp}
			var doc *index.Document
			if before := stored.Find(source); err == nil && (before == nil || before.SHA256 != file.SHA256) {
				doc = parse(file, raw)
			}

			mu.Lock()
			files++
			switch {
			case doc != nil:
				batch.Put = append(batch.Put, doc)
				passages += doc.Count + 1
			case err == nil:
				batch.Restamp = append(batch.Restamp, &file)
			case !errors.Is(err, folder.ErrOffline):
				batch.Remove = append(batch.Remove, source)
			}
			if skip, ok := errors.AsType[*folder.Skip](err); ok && !errors.Is(err, fs.ErrNotExist) {
				unreadable = append(unreadable, retrieval.Remark{Source: source, Reason: skip.Reason, Fault: skip.Fault})
			}
			if passages >= index.BatchPassages {
				return flush()
			}
			mu.Unlock()
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return unreadable, err
	}
	mu.Lock()
	return unreadable, flush()
}

func parse(file index.File, raw []byte) *index.Document {
	note, err := convert.Read(file.Source, raw)
	if err != nil {
		file.Fault = err.Error()
		return &index.Document{File: file}
	}
	for i := range note.Passages {
		p := &note.Passages[i]
		if rule, blocked := builtInFilter().Check(file.Label(p) + "\n" + index.Body(p)); blocked {
			sum := sha256.Sum256([]byte(p.Text))
			file.Flags = append(file.Flags, retrieval.Flag{
				Source: file.Source, ChunkID: i, StartLine: p.StartLine, EndLine: p.EndLine, Page: p.Page,
				Rule: rule, TextSHA256: hex.EncodeToString(sum[:]),
			})
		}
	}
	return index.NewDocument(file, note)
}

var builtInFilter = sync.OnceValue(func() *policy.Filter {
	filter, _ := policy.NewFilter(nil) // only an operator's pattern can be bad
	return filter
})

func (c *Corpus) checkNotEmpty() error {
	view := c.index.View()
	defer view.Close()
	if view.Size().Passages > 0 {
		return nil
	}
	var paths []string
	for _, root := range c.folder.Roots() {
		paths = append(paths, root.Path)
	}
	message := fmt.Sprintf("%s holds no document to search. Add notes to it, or name another folder", strings.Join(paths, " and "))
	if _, skipped, _ := remarks(c.progress.now(), view); len(skipped) > 0 {
		first := skipped[max(0, slices.IndexFunc(skipped, func(r retrieval.Remark) bool { return r.Fault }))]
		message += fmt.Sprintf(". Left out: %s (%s)", first.Source, strings.TrimSuffix(first.Reason, "."))
		if len(skipped) > 1 {
			message += fmt.Sprintf(" and %d more, which `sluice status` lists", len(skipped)-1)
		}
	}
	return &retrieval.Error{Kind: retrieval.Unavailable, Message: message}
}
