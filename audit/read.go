package audit

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math"

	"golang.org/x/mod/sumdb/tlog"
)

// Head returns the number of records and the root of their tree.
func (l *Log) Head(ctx context.Context) (tlog.Tree, error) {
	f, err := scanFrontier(l.db.QueryRowContext(ctx, selectHead))
	if err != nil {
		return tlog.Tree{}, readError(err)
	}
	return f.tree()
}

// Read returns up to limit records, from the one whose Seq is from. It does
// not verify them.
func (l *Log) Read(ctx context.Context, from int64, limit int) ([]Record, error) {
	var records []Record
	err := l.rows(ctx, from, limit, func(r row) error {
		var record Record
		if err := json.Unmarshal(r.line, &record); err != nil {
			return &Damage{r.seq, "is not a record"}
		}
		records = append(records, record)
		return nil
	})
	return records, err
}

type row struct {
	seq          int64
	line, hashes []byte
}

// rows visits up to limit rows in order, from a sequence number.
func (l *Log) rows(ctx context.Context, from int64, limit int, visit func(row) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	// The driver starts a goroutine for each row if the context can end.
	rows, err := l.db.QueryContext(context.WithoutCancel(ctx),
		"SELECT seq, CAST(record AS BLOB), hashes FROM records WHERE seq >= ? ORDER BY seq LIMIT ?", from, max(limit, 0))
	if err != nil {
		return readError(err)
	}
	defer rows.Close()
	for rows.Next() {
		var r row
		if err := rows.Scan(&r.seq, &r.line, &r.hashes); err != nil {
			return readError(err)
		}
		if err := visit(r); err != nil {
			return err
		}
	}
	if err := rows.Err(); err != nil {
		return readError(err)
	}
	return nil
}

// Damage is the first fault that Verify found. The records before Seq are sound.
type Damage struct {
	Seq     int64
	Problem string // completes "record 7 ..."
}

func (d *Damage) Error() string {
	return fmt.Sprintf("the audit log is damaged: record %d %s", d.Seq, d.Problem)
}

// verifyPage is how many records one query reads. Short reads let writers
// reuse the write-ahead log meanwhile.
const verifyPage = 8192

// Verify hashes every record again, and returns the tree head that they add up
// to. A record that was changed, moved, removed or slipped in gives a *Damage.
//
// Someone who can write the file can also rewrite all its hashes. That shows
// only against a head that was kept elsewhere.
func (l *Log) Verify(ctx context.Context) (tlog.Tree, error) {
	// One statement is one snapshot, so appends by others do not confuse it.
	var last int64
	head, err := scanFrontier(l.db.QueryRowContext(ctx,
		"SELECT size, roots, (SELECT coalesce(max(seq), -1) FROM records) FROM head"), &last)
	if err != nil {
		return tlog.Tree{}, readError(err)
	}
	var tree frontier
	for from := int64(math.MinInt64); tree.size < head.size; from = tree.size {
		before := tree.size
		if err := l.rows(ctx, from, int(min(verifyPage, head.size-before)), tree.check); err != nil {
			return tlog.Tree{}, err
		}
		if tree.size == before {
			return tlog.Tree{}, &Damage{tree.size, "is missing"}
		}
	}
	if seq, differs := tree.firstDifference(head); differs {
		return tlog.Tree{}, &Damage{seq, "or a later one does not match the tree head"}
	}
	if last >= head.size {
		return tlog.Tree{}, &Damage{head.size, "lies beyond the tree head"}
	}
	return tree.tree()
}

// check adds r to the tree, if it is the next record and has the right hashes.
func (f *frontier) check(r row) error {
	switch {
	case r.seq > f.size:
		return &Damage{f.size, "is missing"}
	case r.seq < f.size:
		return &Damage{f.size, "has a foreign record before it"}
	}
	hashes, err := f.add(r.line)
	if err != nil {
		return err
	}
	if len(hashes) != len(r.hashes) || !bytes.HasPrefix(r.hashes, hashes[:tlog.HashSize]) {
		return &Damage{r.seq, "does not match its hash"}
	}
	// A row that was moved along with its hashes still says where it belongs.
	if !bytes.Contains(r.line, fmt.Appendf(nil, `"seq":%d,`, r.seq)) {
		return &Damage{r.seq, "is out of place"}
	}
	for level := 1; level*tlog.HashSize < len(hashes); level++ {
		// The hash of a subtree cannot say which of its records changed.
		if !bytes.HasPrefix(r.hashes, hashes[:(level+1)*tlog.HashSize]) {
			return &Damage{r.seq + 1 - 1<<level, fmt.Sprintf("or a later one does not match the hashes stored with record %d", r.seq)}
		}
	}
	return nil
}
