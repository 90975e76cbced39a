package tokenizer

import (
	"bytes"
	"fmt"
	"math/bits"
)

const (
	maxPiece = 48 // bytes: SentencePiece's 16 characters, of 3 bytes each
	idBits   = 20
	idMask   = 1<<idBits - 1
)

// A vocabulary maps pieces to ids. Unlike a Go map it holds no pointers, is
// built in one pass, and has a hash that extends by a byte in one step, which
// makes it cheap to try every prefix of a word.
type vocabulary struct {
	text  []byte   // the pieces, end to end
	ends  []uint32 // piece id is text[ends[id]:ends[id+1]]
	slots []uint32 // open addressing: bits of the hash above id+1, or 0
	shift int      // from a hash to its first slot

	widest int // the longest piece, in bytes
}

func extend(h uint64, c byte) uint64 { return (h + uint64(c) + 1) * 0x9E3779B97F4A7C15 }

func hash(piece []byte) (h uint64) {
	for _, c := range piece {
		h = extend(h, c)
	}
	return h
}

func newVocabulary() *vocabulary { return &vocabulary{ends: []uint32{0}} }

func (v *vocabulary) size() int32 { return int32(len(v.ends) - 1) }

func (v *vocabulary) piece(id int32) []byte { return v.text[v.ends[id]:v.ends[id+1]] }

// add gives the next id to a piece.
func (v *vocabulary) add(piece []byte) error {
	if len(piece) == 0 || len(piece) > maxPiece || v.size() == idMask {
		return fmt.Errorf("piece %d is empty, over %d bytes long or one too many", v.size(), maxPiece)
	}
	v.widest = max(v.widest, len(piece))
	v.text = append(v.text, piece...)
	v.ends = append(v.ends, uint32(len(v.text)))
	return nil
}

// index makes the pieces findable, in a table that is at most half full.
func (v *vocabulary) index() {
	n := bits.Len32(uint32(v.size())) + 1
	v.slots, v.shift = make([]uint32, 1<<n), 64-n
	for id := range v.size() {
		h := hash(v.piece(id))
		i := int(h >> v.shift)
		for v.slots[i] != 0 {
			i = (i + 1) & (len(v.slots) - 1)
		}
		v.slots[i] = uint32(h)&^idMask | uint32(id+1)
	}
}

// id returns the id of a piece, or -1.
func (v *vocabulary) id(piece []byte) int32 { return v.find(hash(piece), piece) }

// find is id for a caller who has the hash.
func (v *vocabulary) find(h uint64, piece []byte) int32 {
	for i := int(h >> v.shift); v.slots[i] != 0; i = (i + 1) & (len(v.slots) - 1) {
		if slot := v.slots[i]; slot^uint32(h) <= idMask {
			if id := int32(slot&idMask) - 1; bytes.Equal(v.piece(id), piece) {
				return id
			}
		}
	}
	return -1
}
