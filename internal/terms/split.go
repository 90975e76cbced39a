// Package terms turns text in any script into the terms that keyword search
// matches. Notes and questions go through the same steps: Split, then Stem.
//
// Nothing is dropped, not even "the": whether a word matters is decided when a
// question is asked, so that a question made only of such words still works.
package terms

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Kind says how a token relates to the text.
type Kind uint8

const (
	// Word is a run of letters and digits, such as "kiln" or "2.10.4", or one
	// character of a script that has no spaces.
	Word Kind = iota
	// Part is a piece of the word before it: "root" in "PermitRootLogin".
	Part
	// Joined is several words before it as one: "max_idle_conns", "e-mail", or
	// two neighbouring characters of a script that has no spaces.
	Joined
)

// Token is a piece of text, folded so that case and accents do not count.
type Token struct {
	Text    string
	Written string // before folding
	Start   int    // of Written, in Normal(text)
	Kind    Kind
}

func token(text string, start, end int, kind Kind) Token {
	return Token{fold(text[start:end]), text[start:end], start, kind}
}

const (
	maxTokenBytes = 64 // anything longer is data, and is known by its start
	maxPieces     = 6  // a URL or a hash is not worth joining or splitting
)

// Normal gives each character one spelling, whichever keyboard or file system wrote it.
func Normal(text string) string { return norm.NFKC.String(text) }

// Split appends the tokens of text to dst.
func Split(dst []Token, text string) []Token {
	text = Normal(text)
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		switch {
		case unspaced(r):
			dst, i = splitUnspaced(dst, text, i)
		case spaced(r):
			dst, i = splitCompound(dst, text, i)
		case r >= firstEmoji && unicode.Is(unicode.So, r):
			dst = append(dst, token(text, i, i+size, Word))
			i += size
		default:
			i += size
		}
	}
	return dst
}

const firstEmoji = 0x2600 // skips box drawing and arrows

var unspacedScripts = []*unicode.RangeTable{
	unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul,
	unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar, unicode.Tibetan,
}

// unspaced reports whether r is a letter of a script where spaces do not mark words.
// Korean has spaces, but glues its particles to the word before.
func unspaced(r rune) bool {
	return r >= 0xE00 && unicode.IsLetter(r) && (r == 'ー' || unicode.In(r, unspacedScripts...))
}

// Unspaced reports whether token is in a script where spaces do not mark words.
func Unspaced(token string) bool {
	r, _ := utf8.DecodeRuneInString(token)
	return unspaced(r)
}

func spaced(r rune) bool {
	if r < utf8.RuneSelf {
		return isDigit(byte(r)) || r|0x20 >= 'a' && r|0x20 <= 'z'
	}
	return (unicode.IsLetter(r) || unicode.IsDigit(r)) && !unspaced(r)
}

// attached reports whether r belongs to the letter before it: a mark, or an
// invisible character such as a soft hyphen.
func attached(r rune) bool {
	const zeroWidthSpace = 0x200B
	return r >= utf8.RuneSelf && r != zeroWidthSpace && (unicode.IsMark(r) || unicode.Is(unicode.Cf, r))
}

func isDigit(b byte) bool { return b >= '0' && b <= '9' }

// splitUnspaced reads a run of characters, and gives each one and each pair.
func splitUnspaced(dst []Token, text string, i int) ([]Token, int) {
	var before Token
	for i < len(text) {
		r, size := utf8.DecodeRuneInString(text[i:])
		if !unspaced(r) {
			break
		}
		end := len(text) - len(strings.TrimLeftFunc(text[i+size:], attached))
		this := token(text, i, end, Word)
		dst = append(dst, this)
		if before.Text != "" {
			dst = append(dst, Token{before.Text + this.Text, text[before.Start:end], before.Start, Joined})
		}
		before, i = this, end
	}
	return dst, i
}

// splitCompound reads words that punctuation ties together, such as a path.
func splitCompound(dst []Token, text string, start int) ([]Token, int) {
	first, words, i := len(dst), 0, start
	for {
		end := wordEnd(text, i)
		dst = appendParts(append(dst, token(text, i, end, Word)), text, i, end)
		words++
		end += cliticLength(text[end:])
		if i = end + tieLength(text[end:]); i > end {
			continue
		}
		if words > 1 && words <= maxPieces {
			dst = append(dst, Token{join(dst[first:]), text[start:end], start, Joined})
		}
		return dst, end
	}
}

func join(tokens []Token) string {
	var joined []byte
	for _, t := range tokens {
		if t.Kind != Word || t.Text == "" {
			continue
		}
		if len(joined) > 0 && isDigit(joined[len(joined)-1]) && isDigit(t.Text[0]) {
			joined = append(joined, '-') // 3-5 is not 35
		}
		joined = append(joined, t.Text...)
	}
	return clip(string(joined))
}

// wordEnd finds the end of the word at i. Numbers keep their separators, and
// C++ and C# their signs.
func wordEnd(text string, start int) int {
	i := start
	for i < len(text) {
		r, size := utf8.DecodeRuneInString(text[i:])
		inNumber := (r == '.' || r == ',' && isThousands(text[i+1:])) &&
			isDigit(text[i-1]) && i+1 < len(text) && isDigit(text[i+1])
		if !spaced(r) && !attached(r) && !inNumber {
			break
		}
		i += size
	}
	if i == start+1 && !isDigit(text[start]) {
		for _, sign := range []string{"++", "#"} {
			if strings.HasPrefix(text[i:], sign) {
				return i + len(sign)
			}
		}
	}
	return i
}

func isThousands(s string) bool {
	return len(s) >= 3 && isDigit(s[0]) && isDigit(s[1]) && isDigit(s[2]) && (len(s) == 3 || !isDigit(s[3]))
}

// cliticLength measures an English ending such as 's or 'll at the start of s.
func cliticLength(s string) int {
	r, size := utf8.DecodeRuneInString(s)
	if r != '\'' && r != '’' {
		return 0
	}
	rest := s[size:]
	ending := rest[:len(rest)-len(strings.TrimLeftFunc(rest, spaced))]
	switch strings.ToLower(ending) {
	case "s", "t", "d", "m", "ll", "re", "ve":
		return size + len(ending)
	}
	return 0
}

// tieLength measures the punctuation at the start of s, if a word follows it directly.
func tieLength(s string) int {
	n := 0
	if strings.HasPrefix(s, "::") {
		n = 2
	} else if r, size := utf8.DecodeRuneInString(s); strings.ContainsRune("-‐–_./\\:@&'’", r) {
		n = size
	}
	if next, _ := utf8.DecodeRuneInString(s[n:]); n > 0 && spaced(next) {
		return n
	}
	return 0
}

// appendParts splits a word where its case changes, or letters meet digits.
func appendParts(dst []Token, text string, start, end int) []Token {
	lower := func(i int) bool { return i < end && text[i] >= 'a' && text[i] <= 'z' }
	upper := func(i int) bool { return text[i] >= 'A' && text[i] <= 'Z' }
	letter := func(i int) bool { return lower(i) || upper(i) }

	first, from, pieces := len(dst), start, 0
	for i := start + 1; i <= end; i++ {
		cut := i == end && pieces > 0 || i < end && (lower(i-1) && upper(i) ||
			upper(i-1) && upper(i) && lower(i+1) && lower(i+2) || // HTTPServer, but not URLs
			letter(i-1) && isDigit(text[i]) || isDigit(text[i-1]) && letter(i))
		if !cut {
			continue
		}
		if pieces++; pieces > maxPieces {
			return dst[:first]
		}
		if i-from > 1 || isDigit(text[from]) && from == start {
			dst = append(dst, token(text, from, i, Part))
		}
		from = i
	}
	return dst
}
