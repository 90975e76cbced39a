package tokenizer

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"github.com/buger/jsonparser"
	"github.com/clipperhouse/uax29/v2/graphemes"
)

const (
	wordMark       = "▁" // starts every word
	unknownPenalty = 10  // below the least likely piece
	prefixBits     = 22
)

type unigram struct {
	*vocabulary
	scores       []float64 // log probabilities; 0 marks a special piece, which no text may spell
	unknown      int32
	unknownScore float64
	// prefixes has a bit set for the hash of whatever a piece can start with, so
	// a search ends as soon as nothing longer can match.
	prefixes [1 << prefixBits / 64]uint64
	// whole remembers the pieces that, as a word, are best left in one. Most words are.
	whole []atomic.Bool
	chars charsMap
	plain [utf8.RuneSelf]bool // ASCII that is not white space and has no replacement
}

func parseUnigram(data []byte) (*Tokenizer, error) {
	err := require(data, "normalizer.type=Precompiled", "pre_tokenizer.pretokenizers.[0].type=WhitespaceSplit",
		"pre_tokenizer.pretokenizers.[1].type=Metaspace", "pre_tokenizer.pretokenizers.[1].replacement="+wordMark)
	if err != nil {
		return nil, err
	}
	u := &unigram{vocabulary: newVocabulary()}
	encoded, _ := jsonparser.GetString(data, "normalizer", "precompiled_charsmap")
	if u.chars, err = parseCharsMap(encoded); err != nil {
		return nil, err
	}
	var bad error
	_, err = jsonparser.ArrayEach(data, func(entry []byte, _ jsonparser.ValueType, _ int, _ error) {
		bad = cmp.Or(bad, u.addEntry(entry))
	}, "model", "vocab")
	if err := cmp.Or(err, bad); err != nil {
		return nil, err
	}
	u.index()
	u.whole = make([]atomic.Bool, u.size())
	t, err := newTokenizer(u.vocabulary, "<s>", "</s>", "<unk>")
	if err != nil {
		return nil, err
	}
	u.unknown, u.unknownScore = t.Unknown, slices.Min(u.scores)-unknownPenalty
	for c := range rune(utf8.RuneSelf) {
		_, replaced := u.chars.replace(string(c))
		u.plain[c] = !replaced && !unicode.IsSpace(c)
	}
	t.model = u
	return t, nil
}

// addEntry reads ["piece", score].
func (u *unigram) addEntry(entry []byte) error {
	comma := bytes.LastIndexByte(entry, ',')
	if comma < 0 || comma == len(entry)-1 {
		return errors.New("a piece has no score")
	}
	quoted, _, _, err := jsonparser.Get(entry[1:])
	piece, unescapeErr := jsonparser.Unescape(quoted, nil)
	score, scoreErr := jsonparser.ParseFloat(bytes.TrimSpace(entry[comma+1 : len(entry)-1]))
	u.scores = append(u.scores, score)
	var h uint64
	for i, c := range piece {
		if utf8.RuneStart(c) && i > 0 {
			u.prefixes[h>>(64-prefixBits)/64] |= 1 << (h >> (64 - prefixBits) % 64)
		}
		h = extend(h, c)
	}
	return cmp.Or(err, unescapeErr, scoreErr, u.add(piece))
}

func (u *unigram) isPrefix(h uint64) bool {
	return u.prefixes[h>>(64-prefixBits)/64]>>(h>>(64-prefixBits)%64)&1 != 0
}

var lattices = sync.Pool{New: func() any { return new(lattice) }}

func (u *unigram) encode(dst []int32, text string, full int) []int32 {
	l := lattices.Get().(*lattice)
	defer lattices.Put(l)
	l.unigram, l.ids = u, l.ids[:0]
	l.reset()
	for len(text) > 0 && len(dst) < full {
		text = text[l.read(text):]
		if len(l.ids) > 0 {
			dst, l.ids = append(dst, l.ids...), l.ids[:0]
		}
	}
	l.endWord()
	return append(dst, l.ids...)
}

// read normalises the first grapheme of text, and returns its size. As in the
// tokenizers library, a grapheme under 6 bytes may be replaced whole, and any
// other goes a character at a time.
func (l *lattice) read(text string) int {
	n := 0
	for n+1 < min(len(text), maxPiece) && text[n]|text[n+1] < utf8.RuneSelf && l.plain[text[n]] {
		n++
	}
	if n > 0 {
		l.add(text[:n])
		return n
	}
	if len(text) > 1 && text[0] == ' ' && text[1] < utf8.RuneSelf {
		l.endWord()
		return 1
	}
	grapheme := graphemes.FromString(text).First()
	if len(grapheme) < 6 && l.addReplacement(grapheme) {
		return len(grapheme)
	}
	for _, r := range grapheme {
		if !l.addReplacement(string(r)) {
			l.addRune(r)
		}
	}
	return len(grapheme)
}

func (l *lattice) addReplacement(s string) bool {
	replacement, ok := l.chars.replace(s)
	for _, r := range replacement {
		l.addRune(r)
	}
	return ok
}

func (l *lattice) addRune(r rune) {
	if unicode.IsSpace(r) {
		l.endWord()
	} else {
		l.add(string(r))
	}
}
