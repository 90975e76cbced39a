package markdown

import (
	"unicode"
	"unicode/utf8"
)

// What each character adds to a text's WordPiece count, in hundredths of a
// token: a least-squares fit of the English embedder's vocabulary to technical
// documentation, abstracts and encyclopedia articles.
const (
	wordCost     = 100 // the first character of a word, a symbol, or an ideograph
	longWordCost = 19  // each letter after the first shortWord
	humpCost     = 160 // a change inside a word, to a capital or between letters and digits
	digitCost    = 35
	foreignCost  = 40 // a letter outside ASCII
	shortWord    = 6
)

// tokens estimates how many tokens the embedder makes of s.
func tokens(s string) int {
	_, n := measure(s, len(s)*2)
	return n
}

// measure returns the length of the longest prefix of s that holds at most
// limit tokens, and how many it holds.
func measure(s string, limit int) (length, count int) {
	const lower, upper, digit = 1, 2, 3
	sum, word, last := 0, 0, 0
	for i, r := range s {
		class, add := 0, 0
		switch {
		case 'a' <= r && r <= 'z':
			class = lower
		case r <= ' ':
		case 'A' <= r && r <= 'Z':
			class = upper
		case '0' <= r && r <= '9':
			class, add = digit, digitCost
		case r >= utf8.RuneSelf && !wide(r) && (unicode.IsLetter(r) || unicode.IsMark(r)):
			class, add = lower, foreignCost
		default:
			add = wordCost
		}
		word++
		switch {
		case class == 0:
			word = 0
		case last == 0:
			add = wordCost
		case class != last && (last != upper || class == digit):
			add, word = humpCost, 1
		case word > shortWord || class == upper:
			add = max(add, longWordCost)
		}
		if sum+add > limit*100 {
			return i, (sum + 99) / 100
		}
		sum, last = sum+add, class
	}
	return len(s), (sum + 99) / 100
}

// wide reports whether r belongs to Chinese or Japanese, which put no spaces between words.
func wide(r rune) bool {
	return r >= 0x2E80 && (r <= 0x30FF || r >= 0xFF00 && r <= 0xFF9F || unicode.Is(unicode.Han, r))
}
