package audit

import (
	"database/sql"
	"errors"
	"math/bits"

	"golang.org/x/mod/sumdb/tlog"
)

// frontier is the right edge of the Merkle tree: the root of one full subtree
// for each bit that is set in size. It is all that appending needs.
type frontier struct {
	size  int64
	roots [63]tlog.Hash // by level
}

// ReadHashes implements tlog.HashReader for tlog.StoredHashes and
// tlog.TreeHash, which ask only for the newest subtree of a level.
func (f *frontier) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	hashes := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		level, _ := tlog.SplitStoredHashIndex(index)
		hashes[i] = f.roots[level]
	}
	return hashes, nil
}

// add appends a record, and returns the hashes to store beside it: its own,
// and then that of each subtree that it completes.
func (f *frontier) add(record []byte) ([]byte, error) {
	hashes, err := tlog.StoredHashes(f.size, record, f)
	if err != nil {
		return nil, err
	}
	f.size++
	stored := make([]byte, 0, len(hashes)*tlog.HashSize)
	for level, h := range hashes {
		f.roots[level] = h
		stored = append(stored, h[:]...)
	}
	return stored, nil
}

func (f *frontier) tree() (tlog.Tree, error) {
	root, err := tlog.TreeHash(f.size, f)
	return tlog.Tree{N: f.size, Hash: root}, err
}

// firstDifference returns the first record of the first subtree in which two
// trees of one size differ.
func (f *frontier) firstDifference(other *frontier) (seq int64, differs bool) {
	for level := len(f.roots) - 1; level >= 0; level-- {
		if f.size>>level&1 == 1 {
			if f.roots[level] != other.roots[level] {
				return seq, true
			}
			seq += 1 << level
		}
	}
	return 0, false
}

// encode returns the roots, the smallest subtree's first.
func (f *frontier) encode() []byte {
	encoded := []byte{}
	for level := range f.roots {
		if f.size>>level&1 == 1 {
			encoded = append(encoded, f.roots[level][:]...)
		}
	}
	return encoded
}

const selectHead = "SELECT size, roots FROM head"

var errHead = errors.New("its tree head is damaged")

// scanFrontier reads the columns of selectHead, and any further ones into more.
func scanFrontier(row *sql.Row, more ...any) (*frontier, error) {
	var f frontier
	var encoded []byte
	if err := row.Scan(append([]any{&f.size, &encoded}, more...)...); errors.Is(err, sql.ErrNoRows) {
		return nil, errHead
	} else if err != nil {
		return nil, err
	}
	if f.size < 0 || len(encoded) != bits.OnesCount64(uint64(f.size))*tlog.HashSize {
		return nil, errHead
	}
	for level := range f.roots {
		if f.size>>level&1 == 1 {
			encoded = encoded[copy(f.roots[level][:], encoded):]
		}
	}
	return &f, nil
}
