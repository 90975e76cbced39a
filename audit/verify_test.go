package audit

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/tlog"
)

// rfc6962 is the tree hash as that document defines it.
func rfc6962(leaves [][]byte) [32]byte {
	switch len(leaves) {
	case 0:
		return sha256.Sum256(nil)
	case 1:
		return sha256.Sum256(slices.Concat([]byte{0}, leaves[0]))
	}
	k := 1 << (bits.Len(uint(len(leaves)-1)) - 1)
	left, right := rfc6962(leaves[:k]), rfc6962(leaves[k:])
	return sha256.Sum256(slices.Concat([]byte{1}, left[:], right[:]))
}

func TestHeadAtEverySize(t *testing.T) {
	l := open(t, newPath(t))
	for n := range int64(35) {
		want := tlog.Tree{N: n, Hash: rfc6962(lines(t, l))}
		head, err := l.Head(t.Context())
		must(t, err)
		if verified, err := l.Verify(t.Context()); head != want || verified != want {
			t.Fatalf("head %v, verified %v, %v; want %v", head, verified, err, want)
		}
		add(t, l, Record{Event: "e"})
	}
}

// Receipts will need proofs from the hashes that are stored today.
func TestStoredHashesProveEachRecord(t *testing.T) {
	l := open(t, newPath(t))
	for range 13 {
		add(t, l, Record{Event: "e"})
	}
	stored := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, _ error) {
		for _, index := range indexes {
			level, n := tlog.SplitStoredHashIndex(index)
			var row []byte
			must(t, l.db.QueryRow("SELECT hashes FROM records WHERE seq = ?", (n+1)<<level-1).Scan(&row))
			hashes = append(hashes, tlog.Hash(row[level*tlog.HashSize:]))
		}
		return hashes, nil
	})
	head, err := l.Head(t.Context())
	must(t, err)
	for n, line := range lines(t, l) {
		proof, err := tlog.ProveRecord(head.N, int64(n), stored)
		must(t, err)
		must(t, tlog.CheckRecord(proof, head.N, head.Hash, int64(n), tlog.RecordHash(line)))
	}
}

func TestTriggersRefuseChanges(t *testing.T) {
	l := open(t, newPath(t))
	add(t, l, Record{Event: "e"})
	for _, change := range []string{
		"UPDATE records SET record = ''", "DELETE FROM records", "REPLACE INTO records VALUES (0, '', x'')",
		"UPDATE head SET size = 0", "UPDATE head SET roots = x''", "DELETE FROM head", "REPLACE INTO head VALUES (1, 0, x'')",
	} {
		if _, err := l.db.Exec(change); err == nil || !strings.Contains(err.Error(), "append-only") {
			t.Errorf("%s: %v", change, err)
		}
	}
	all(t, l)
}

// unguarded returns a log without triggers, and a way to put its rows back.
func unguarded(t *testing.T, size int) (l *Log, restore func()) {
	l = open(t, newPath(t))
	for i := range size {
		add(t, l, Record{Event: "e", Status: i})
	}
	for _, trigger := range []string{"records_no_update", "records_no_delete", "records_in_order", "head_only_grows", "head_no_delete", "head_no_insert"} {
		exec(t, l.db, "DROP TRIGGER "+trigger)
	}
	exec(t, l.db, "PRAGMA synchronous = OFF; CREATE TABLE good AS SELECT * FROM records; CREATE TABLE good_head AS SELECT * FROM head")
	return l, func() {
		exec(t, l.db, "DELETE FROM records; INSERT INTO records SELECT * FROM good; DELETE FROM head; INSERT INTO head SELECT * FROM good_head")
	}
}

func damagedAt(t *testing.T, l *Log, want int, what string) {
	t.Helper()
	_, err := l.Verify(t.Context())
	if d, ok := errors.AsType[*Damage](err); !ok || d.Seq != int64(want) {
		t.Fatalf("%s: %v, want damage at record %d", what, err, want)
	}
}

func TestEveryChangedByteIsCaught(t *testing.T) {
	l, restore := unguarded(t, 7)
	var rows []row
	must(t, l.rows(t.Context(), 0, 7, func(r row) error { rows = append(rows, r); return nil }))
	for seq, r := range rows {
		for c, column := range [][]byte{r.line, r.hashes} {
			for i := range column {
				first := seq + 1 - 1<<(c*i/tlog.HashSize) // of the records that this byte covers
				column[i] ^= 1 << (i % 7)
				exec(t, l.db, "UPDATE records SET record = ?, hashes = ? WHERE seq = ?", string(r.line), r.hashes, seq)
				damagedAt(t, l, first, fmt.Sprint("byte ", i))
				column[i] ^= 1 << (i % 7)
			}
		}
		restore()
	}
	all(t, l)
}

func TestEveryMovedRecordIsCaught(t *testing.T) {
	const size = 7
	l, restore := unguarded(t, size)
	try := func(want int, change string, args ...any) {
		t.Helper()
		change = fmt.Sprintf(change, args...)
		exec(t, l.db, change)
		damagedAt(t, l, want, change)
		restore()
	}
	const shift = "DELETE FROM records WHERE seq >= %[1]d; INSERT INTO records SELECT seq + %[2]d, record, hashes FROM good WHERE seq > %[1]d - (%[2]d > 0)"
	for i := range size {
		try(i, "DELETE FROM records WHERE seq = %d", i)
		try(i, "DELETE FROM records WHERE seq >= %d", i)
		try(i, shift, i, -1)
		try(i+1, shift+"; INSERT INTO records SELECT * FROM good WHERE seq = %[1]d", i, 1)
		for j := i + 1; j < size; j++ {
			try(i, "UPDATE records SET (record, hashes) = (SELECT record, hashes FROM good WHERE good.seq = %[1]d + %[2]d - records.seq) WHERE seq IN (%[1]d, %[2]d)", i, j)
		}
	}
	try(0, "INSERT INTO records SELECT %d, record, hashes FROM good LIMIT 1", -1)
	try(size, "INSERT INTO records SELECT %d, record, hashes FROM good LIMIT 1", size+5)
	all(t, l)
}

func TestRecordChangedWithItsOwnHashIsCaught(t *testing.T) {
	const size = 7
	l, restore := unguarded(t, size)
	var tree frontier
	for seq, line := range lines(t, l) {
		forgedTree, forged := tree, strings.Replace(string(line), `"e"`, `"f"`, 1)
		hashes, err := forgedTree.add([]byte(forged))
		must(t, err)
		exec(t, l.db, "UPDATE records SET record = ?, hashes = ? WHERE seq = ?", forged, hashes, seq)
		_, err = l.Verify(t.Context())
		if d, ok := errors.AsType[*Damage](err); !ok || d.Seq > int64(seq) {
			t.Errorf("record %d: %v", seq, err)
		}
		restore()
		_, err = tree.add(line)
		must(t, err)
	}
}

func TestAppendingDoesNotHideACutOff(t *testing.T) {
	l, _ := unguarded(t, 4)
	exec(t, l.db, "DELETE FROM records WHERE seq = 3")
	add(t, l, Record{Event: "e"})
	damagedAt(t, l, 3, "cut off")
}

func TestDamagedHead(t *testing.T) {
	l, restore := unguarded(t, 4)
	for _, change := range []string{"DELETE FROM head", "UPDATE head SET size = 3", "UPDATE head SET size = -1", "UPDATE head SET size = 2", "UPDATE head SET roots = zeroblob(32)"} {
		exec(t, l.db, change)
		if _, err := l.Verify(t.Context()); err == nil || !strings.Contains(err.Error(), "tree head") {
			t.Errorf("%s: %v", change, err)
		}
		restore()
	}
}

func TestVerifyAcrossPages(t *testing.T) {
	l, _ := unguarded(t, 0)
	must(t, l.writer.write(slices.Repeat([]Record{{Event: "e"}}, verifyPage+2)))
	if n := len(all(t, l)); n != verifyPage+2 {
		t.Errorf("verified %d records", n)
	}
	exec(t, l.db, "DELETE FROM records WHERE seq = ?", verifyPage)
	damagedAt(t, l, verifyPage, "removed")
}

func BenchmarkVerifyMillion(b *testing.B) {
	l := open(b, newPath(b))
	batch := slices.Repeat([]Record{answered(l, "why?")}, 10_000)
	for range 100 {
		must(b, l.writer.write(batch))
	}
	for b.Loop() {
		_, err := l.Verify(b.Context())
		must(b, err)
	}
}
