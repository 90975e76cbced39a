package tokenizer

import (
	"fmt"
	"unicode/utf8"

	"github.com/buger/jsonparser"
)

const (
	maxWord      = 100  // characters; a longer word is unknown
	continuation = "##" // starts a piece that does not start its word
)

type wordPiece struct {
	*vocabulary
	unknown int32
}

func parseWordPiece(data []byte) (*Tokenizer, error) {
	err := require(data,
		"normalizer.type=BertNormalizer", "normalizer.clean_text=true", "normalizer.handle_chinese_chars=true",
		"normalizer.strip_accents=null", "normalizer.lowercase=true", "pre_tokenizer.type=BertPreTokenizer",
		"model.continuing_subword_prefix="+continuation, fmt.Sprint("model.max_input_chars_per_word=", maxWord))
	if err != nil {
		return nil, err
	}
	v := newVocabulary()
	err = jsonparser.ObjectEach(data, func(piece, value []byte, _ jsonparser.ValueType, _ int) error {
		if id, err := jsonparser.ParseInt(value); err != nil || id != int64(v.size()) {
			return fmt.Errorf("piece %d has another id", v.size())
		}
		return v.add(piece)
	}, "model", "vocab")
	if err != nil {
		return nil, err
	}
	v.index()
	t, err := newTokenizer(v, "[CLS]", "[SEP]", "[UNK]")
	if err != nil {
		return nil, err
	}
	t.model = &wordPiece{v, t.Unknown}
	return t, nil
}

// A word collects normalised characters, after room for the continuation mark.
type word struct {
	buf          [len(continuation) + maxWord*utf8.UTFMax]byte
	bytes, chars int // chars goes on counting when buf is full
}

func (w *word) add(r rune) {
	if w.chars++; w.chars <= maxWord {
		w.bytes += utf8.EncodeRune(w.buf[len(continuation)+w.bytes:], r)
	}
}

func (p *wordPiece) encode(dst []int32, text string, full int) []int32 {
	var w word
	var parts [maxParts]rune
	for i := 0; i < len(text) && len(dst) < full; {
		if c := text[i]; c < utf8.RuneSelf {
			i++
			if r, k := classify(rune(c)); k == letter {
				w.add(r)
			} else {
				dst = p.take(dst, &w, r, k)
			}
			continue
		}
		n, size := decompose(&parts, text[i:])
		i += size
		for _, r := range parts[:n] {
			r, k := classify(r)
			dst = p.take(dst, &w, r, k)
		}
	}
	return p.flush(dst, &w)
}

// take handles the next normalised character.
func (p *wordPiece) take(dst []int32, w *word, r rune, k kind) []int32 {
	switch k {
	case letter:
		w.add(r)
	case space:
		dst = p.flush(dst, w)
	case alone:
		dst = p.flush(dst, w)
		w.add(r)
		dst = p.flush(dst, w)
	}
	return dst
}

// flush empties w into its pieces, each the longest that fits. If some part has
// no piece, the whole word is unknown.
func (p *wordPiece) flush(dst []int32, w *word) []int32 {
	rest, chars := w.buf[len(continuation):len(continuation)+w.bytes], w.chars
	w.bytes, w.chars = 0, 0
	switch {
	case chars == 0:
		return dst
	case chars > maxWord:
		return append(dst, p.unknown)
	}
	if id := p.id(rest); id >= 0 {
		return append(dst, id)
	}
	first, end := len(dst), len(continuation)+len(rest)
	for at, mark := len(continuation), 0; at < end; mark = len(continuation) {
		copy(w.buf[at-mark:at], continuation) // over bytes that are done with
		id, n := p.longest(w.buf[at-mark:end], mark)
		if id < 0 {
			return append(dst[:first], p.unknown)
		}
		dst, at = append(dst, id), at-mark+n
	}
	return dst
}

// longest finds the longest piece that starts s and has more than least bytes.
func (p *wordPiece) longest(s []byte, least int) (id int32, n int) {
	var hashes [maxPiece + 1]uint64
	s = s[:min(len(s), p.widest)]
	for i, c := range s {
		hashes[i+1] = extend(hashes[i], c)
	}
	for n := len(s); n > least; n-- {
		if id := p.find(hashes[n], s[:n]); id >= 0 {
			return id, n
		}
	}
	return -1, 0
}
