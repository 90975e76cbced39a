package terms

import (
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/bleve/v2/analysis"
	"github.com/blevesearch/bleve/v2/analysis/lang/ar"
	"github.com/blevesearch/bleve/v2/analysis/lang/hi"
	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/russian"
)

// Stem returns the term that a token shares with its other forms in l.
func (l Language) Stem(token string) string {
	first, _ := utf8.DecodeRuneInString(token)
	switch {
	case strings.ContainsAny(token, "0123456789") || unspaced(first):
		return token
	case unicode.Is(unicode.Cyrillic, first):
		return snowball(russian.Stem, token)
	case unicode.Is(unicode.Arabic, first):
		return filter(token, ar.NewArabicNormalizeFilter(), ar.NewArabicStemmerFilter())
	case unicode.Is(unicode.Devanagari, first):
		return filter(token, hi.NewHindiNormalizeFilter(), hi.NewHindiStemmerFilter())
	case latin(token) && languages[l].stem != nil:
		return snowball(languages[l].stem, token)
	}
	// Most languages inflect at the end, so a word's start stands in for its stem.
	const keep = 6
	if letters := []rune(token); len(letters) > keep {
		return string(letters[:keep])
	}
	return token
}

func snowball(stem func(*snowballstem.Env) bool, word string) string {
	env := snowballstem.NewEnv(word)
	stem(env)
	return env.Current()
}

func filter(word string, filters ...analysis.TokenFilter) string {
	stream := analysis.TokenStream{{Term: []byte(word)}}
	for _, f := range filters {
		stream = f.Filter(stream)
	}
	return string(stream[0].Term)
}

// Stemming costs twenty times a look-up, and a few thousand words make up most text.
var stemCaches = sync.Pool{New: func() any { return new([len(languages)]map[string]string) }}

const maxCachedStems = 20_000

// Stems returns the stem of each token.
func (l Language) Stems(tokens []Token) []string {
	caches := stemCaches.Get().(*[len(languages)]map[string]string)
	defer stemCaches.Put(caches)
	if caches[l] == nil || len(caches[l]) > maxCachedStems {
		caches[l] = map[string]string{}
	}
	stems := make([]string, len(tokens))
	for i, token := range tokens {
		stem, ok := caches[l][token.Text]
		if !ok {
			word := strings.Clone(token.Text) // or the cache would hold the whole note
			stem = l.Stem(word)
			caches[l][word] = stem
		}
		stems[i] = stem
	}
	return stems
}
