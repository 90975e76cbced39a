package terms

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Letters that people type without their stroke, which Unicode does not decompose.
var plainLetters = strings.NewReplacer(
	"ß", "ss", "æ", "ae", "œ", "oe", "ø", "o", "ł", "l", "đ", "d", "ı", "i", "ς", "σ",
)

// fold removes what people do not type consistently: case, accents, vowel
// points, invisible characters and thousands separators.
func fold(word string) string {
	word = strings.ReplaceAll(strings.ToLower(clip(word)), ",", "")
	if !strings.ContainsFunc(word, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return word
	}
	bare := strings.Map(func(r rune) rune {
		// From Devanagari on, a mark is a vowel or a sound change, not an accent.
		const firstAbugida = 0x900
		if r < firstAbugida && unicode.IsMark(r) || unicode.In(r, unicode.Cf, unicode.Variation_Selector) {
			return -1
		}
		return r
	}, norm.NFD.String(word))
	return plainLetters.Replace(norm.NFC.String(bare))
}

func clip(word string) string {
	if len(word) <= maxTokenBytes {
		return word
	}
	return strings.ToValidUTF8(word[:maxTokenBytes], "")
}
