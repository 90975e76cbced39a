package audit

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/gofrs/flock"
)

// writer is the one connection that a process appends through. It is on every
// request's path, so its statements, BEGIN and COMMIT too, are prepared once.
type writer struct {
	path string
	file os.FileInfo
	keys fileKeys
	conn *sql.Conn
	turn *flock.Flock

	begin, commit, rollback *sql.Stmt
	head, setHead, insert   *sql.Stmt
	findFile, addFile       *sql.Stmt
	prepared                []*sql.Stmt
}

// A plain fsync on macOS leaves the data in the drive's cache. secure_delete
// keeps rows of the table of files out of free pages.
const pragmas = "PRAGMA fullfsync = ON; PRAGMA secure_delete = ON"

func newWriter(ctx context.Context, db *sql.DB, path string, key []byte) (w *writer, err error) {
	w = &writer{path: path, turn: flock.New(path + ".turn")}
	if w.keys, err = newFileKeys(key); err != nil {
		return nil, err
	}
	if w.file, err = os.Stat(path); err != nil {
		return nil, err
	}
	if w.conn, err = db.Conn(ctx); err != nil {
		return nil, err
	}
	if _, err = w.conn.ExecContext(ctx, pragmas); err != nil {
		return nil, errors.Join(err, w.close())
	}
	for stmt, query := range map[**sql.Stmt]string{
		&w.begin:    "BEGIN IMMEDIATE",
		&w.commit:   "COMMIT",
		&w.rollback: "ROLLBACK",
		&w.head:     selectHead,
		&w.setHead:  "UPDATE head SET size = ?, roots = ?",
		&w.insert:   "INSERT INTO records (seq, record, hashes) VALUES (?, ?, ?)",
		&w.findFile: "SELECT id FROM files WHERE name = ? AND content = ?",
		&w.addFile:  "INSERT INTO files (name, content, id, sealed) VALUES (?, ?, ?, ?)",
	} {
		if *stmt, err = w.conn.PrepareContext(ctx, query); err != nil {
			return nil, errors.Join(err, w.close())
		}
		w.prepared = append(w.prepared, *stmt)
	}
	return w, nil
}

func (w *writer) close() error {
	var errs []error
	for _, stmt := range w.prepared {
		errs = append(errs, stmt.Close())
	}
	return errors.Join(append(errs, w.conn.Close())...)
}

// write appends records in one transaction, and fills in what the log sets.
func (w *writer) write(records []Record) error {
	if err := w.transact(records); err != nil {
		_, _ = w.rollback.Exec() // fails if SQLite has rolled back by itself
		return explain(fmt.Errorf("cannot write the audit log: %w", err))
	}
	return nil
}

func (w *writer) transact(records []Record) error {
	// SQLite would go on writing to a deleted file.
	if now, err := os.Stat(w.path); err != nil || !os.SameFile(now, w.file) {
		return errors.New("its file was removed or replaced while in use: restart Sluice")
	}
	if err := w.beginInTurn(); err != nil {
		return err
	}
	// The head is read each time, since another process may have appended, and
	// a commit that reported an error may have landed.
	tree, err := scanFrontier(w.head.QueryRow())
	if err != nil {
		return err
	}
	now := Label(time.Now().UTC().Format(timeLayout))
	ids := map[File]Label{}
	for i := range records {
		r := &records[i]
		r.Seq, r.Timestamp, r.Version = tree.size, now, version
		if err := w.identify(r.Sources, ids); err != nil {
			return err
		}
		line, err := json.Marshal(r)
		if err != nil {
			return err
		}
		hashes, err := tree.add(line)
		if err != nil {
			return err
		}
		if _, err := w.insert.Exec(r.Seq, string(line), hashes); err != nil {
			return err
		}
	}
	if _, err := w.setHead.Exec(tree.size, tree.encode()); err != nil {
		return err
	}
	_, err = w.commit.Exec()
	return err
}

// beginInTurn holds a second lock while it waits for SQLite's. SQLite keeps no
// queue, so a busy server would otherwise take its lock again ahead of a waiting
// command, time after time. The turn is only a courtesy: a stopped process may hold it.
func (w *writer) beginInTurn() error {
	ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
	defer cancel()
	if mine, _ := w.turn.TryLockContext(ctx, 200*time.Microsecond); mine {
		defer w.turn.Close()
	}
	_, err := w.begin.Exec()
	return err
}

// identify sets each source's ID. known holds those of this transaction.
func (w *writer) identify(sources []Source, known map[File]Label) (err error) {
	for i := range sources {
		s := &sources[i]
		if s.ID = known[s.File]; s.ID == "" {
			if s.ID, err = w.fileID(s.File); err != nil {
				return err
			}
			known[s.File] = s.ID
		}
	}
	return nil
}
