package tokenizer

import (
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/unicode/rangetable"
)

// BERT's normaliser decomposes text, drops accents and control characters, and
// lowers the case. It also sorts neighbouring marks, which is left out here: no
// piece holds a mark that would move, so such a word is unknown in any order.

// kind is what a character does to the word around it.
type kind uint32

const (
	letter  kind = iota + 1 // joins it
	dropped                 // leaves it as it is
	space                   // ends it
	alone                   // ends it, and is a word itself
)

// maxParts is the length of the longest canonical decomposition.
const maxParts = 4

// decompose puts the NFD of the first character of s in parts. It returns their
// number, and the character's size.
func decompose(parts *[maxParts]rune, s string) (n, size int) {
	r, size := utf8.DecodeRuneInString(s)
	if i := r - '가'; i >= 0 && r <= '힣' { // Hangul goes by arithmetic (Unicode §3.12)
		parts[0], parts[1], parts[2] = 0x1100+i/588, 0x1161+i%588/28, 0x11A7+i%28
		return 2 + int(min(i%28, 1)), size
	}
	for _, part := range string(norm.NFD.PropertiesString(s[:size]).Decomposition()) {
		parts[n] = part
		n++
	}
	if n == 0 {
		parts[0], n = r, 1
	}
	return n, size
}

// classes remembers classify's answers for the Basic Multilingual Plane, since
// working one out searches six tables.
var classes [1 << 16]atomic.Uint32

// classify returns r in lower case, and its kind.
func classify(r rune) (rune, kind) {
	var c uint32
	if int(r) < len(classes) {
		c = classes[r].Load()
	}
	if c == 0 {
		c = learn(r)
	}
	return rune(c >> 8), kind(c & 0xFF)
}

func learn(r rune) uint32 {
	c := uint32(unicode.ToLower(r))<<8 | uint32(kindOf(r))
	if int(r) < len(classes) {
		classes[r].Store(c)
	}
	return c
}

// recategorised holds the characters whose category has changed since Unicode 8.
var recategorised = map[rune]kind{
	0x166D: alone, 0x1734: dropped, 0x1885: letter, 0x1886: letter, 0xA9BD: letter, 0x111C9: alone, 0x1171E: dropped,
}

// ideographs is what the tokenizers library takes for Chinese.
var ideographs = &unicode.RangeTable{
	R16: []unicode.Range16{{Lo: 0x3400, Hi: 0x4DBF, Stride: 1}, {Lo: 0x4E00, Hi: 0x9FFF, Stride: 1}, {Lo: 0xF900, Hi: 0xFAFF, Stride: 1}},
	R32: []unicode.Range32{
		{Lo: 0x20000, Hi: 0x2A6DF, Stride: 1}, {Lo: 0x2A700, Hi: 0x2B81F, Stride: 1},
		{Lo: 0x2B920, Hi: 0x2CEAF, Stride: 1}, {Lo: 0x2F800, Hi: 0x2FA1F, Stride: 1},
	},
}

// kindOf follows the tokenizers library, whose categories are Unicode 8's.
func kindOf(r rune) kind {
	if k, ok := recategorised[r]; ok {
		return k
	}
	switch {
	case r == '\t' || r == '\n' || r == '\r':
		return space
	case unicode.Is(ideographs, r):
		return alone
	case !unicode.Is(rangetable.Assigned("8.0.0"), r):
		return letter
	case r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co, unicode.Mn):
		return dropped
	case unicode.IsSpace(r):
		return space
	case unicode.IsPunct(r) || (r < utf8.RuneSelf && unicode.IsSymbol(r)):
		return alone
	}
	return letter
}
