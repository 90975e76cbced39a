package terms

import (
	"math/bits"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/bleve/v2/analysis"
	"github.com/blevesearch/bleve/v2/analysis/lang/ar"
	"github.com/blevesearch/bleve/v2/analysis/lang/cs"
	"github.com/blevesearch/bleve/v2/analysis/lang/da"
	"github.com/blevesearch/bleve/v2/analysis/lang/de"
	"github.com/blevesearch/bleve/v2/analysis/lang/el"
	"github.com/blevesearch/bleve/v2/analysis/lang/en"
	"github.com/blevesearch/bleve/v2/analysis/lang/es"
	"github.com/blevesearch/bleve/v2/analysis/lang/fa"
	"github.com/blevesearch/bleve/v2/analysis/lang/fi"
	"github.com/blevesearch/bleve/v2/analysis/lang/fr"
	"github.com/blevesearch/bleve/v2/analysis/lang/hi"
	"github.com/blevesearch/bleve/v2/analysis/lang/hu"
	"github.com/blevesearch/bleve/v2/analysis/lang/id"
	"github.com/blevesearch/bleve/v2/analysis/lang/it"
	"github.com/blevesearch/bleve/v2/analysis/lang/nl"
	"github.com/blevesearch/bleve/v2/analysis/lang/no"
	"github.com/blevesearch/bleve/v2/analysis/lang/pt"
	"github.com/blevesearch/bleve/v2/analysis/lang/ro"
	"github.com/blevesearch/bleve/v2/analysis/lang/ru"
	"github.com/blevesearch/bleve/v2/analysis/lang/sv"
	"github.com/blevesearch/bleve/v2/analysis/lang/tr"
	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/danish"
	"github.com/blevesearch/snowballstem/dutch"
	"github.com/blevesearch/snowballstem/english"
	"github.com/blevesearch/snowballstem/finnish"
	"github.com/blevesearch/snowballstem/french"
	"github.com/blevesearch/snowballstem/german"
	"github.com/blevesearch/snowballstem/hungarian"
	"github.com/blevesearch/snowballstem/italian"
	"github.com/blevesearch/snowballstem/norwegian"
	"github.com/blevesearch/snowballstem/portuguese"
	"github.com/blevesearch/snowballstem/romanian"
	"github.com/blevesearch/snowballstem/spanish"
	"github.com/blevesearch/snowballstem/swedish"
	"github.com/blevesearch/snowballstem/turkish"
)

// Language chooses the stemmer and the stop words for words in Latin letters.
// A word in another script is handled by its script, whatever surrounds it.
type Language uint8

const (
	// English is also the language of code, and of text too short to tell.
	English Language = iota
	// OtherScript is text mostly outside Latin letters. The Latin words in it are
	// usually English.
	OtherScript
	// OtherLatin is text in Latin letters that has no stop words that we know.
	OtherLatin
)

// Languages is a set of languages.
type Languages uint32

// Set returns the set that holds only l.
func (l Language) Set() Languages { return 1 << l }

// All yields the languages of the set.
func (s Languages) All(yield func(Language) bool) {
	for ; s != 0 && yield(Language(bits.TrailingZeros32(uint32(s)))); s &= s - 1 {
	}
}

// languages is indexed by Language. Indexes store those numbers, so only append.
var languages = [...]struct {
	stops []byte
	stem  func(*snowballstem.Env) bool
}{
	English:     {en.EnglishStopWords, english.Stem},
	OtherScript: {nil, english.Stem},
	OtherLatin:  {nil, nil},
	{de.GermanStopWords, german.Stem},
	{fr.FrenchStopWords, french.Stem},
	{es.SpanishStopWords, spanish.Stem},
	{it.ItalianStopWords, italian.Stem},
	{pt.PortugueseStopWords, portuguese.Stem},
	{nl.DutchStopWords, dutch.Stem},
	{sv.SwedishStopWords, swedish.Stem},
	{da.DanishStopWords, danish.Stem},
	{no.NorwegianStopWords, norwegian.Stem},
	{fi.FinnishStopWords, finnish.Stem},
	{hu.HungarianStopWords, hungarian.Stem},
	{ro.RomanianStopWords, romanian.Stem},
	{tr.TurkishStopWords, turkish.Stem},
	{cs.CzechStopWords, nil},
	{id.IndonesianStopWords, nil},
}

// The lists above were made for documents, and lack some words that only ask.
const (
	askingWords = `can will may might must shall many much us please tell explain
		don doesn didn isn aren wasn weren hasn haven hadn couldn shouldn wouldn whose
		`
	foreignAskingWords = `wann warum wieso weshalb wer wen wem wessen woher wohin womit wofür wodurch worum wovon worauf woran
		wozu worin wieviel viele wurde wurden quand comment pourquoi combien quoi cual cuales cuanto cuantos cuantas quien
		perché quale quali quanti quanto quais quantos onde wanneer waarom welke hoeveel varför hvorfor`
	unspacedStops = `的 了 是 在 和 与 與 及 或 吗 嗎 呢 吧 啊 什 么 麼 哪 谁 誰 几 幾 何 怎 些 这 這 那 个 個 有 被 把 我 你 它 其 之 为 為
		什么 什麼 多少 如何 怎么 怎样 是否 时候 哪里 哪个 哪些 哪种 哪一 何时 请问
		の は を に が で と も か へ や な た だ し て い る す ま ど こ れ つ です ます ですか どこ いつ なぜ
		은 는 이 가 을 를 의 에 도 요 까 무엇 언제 어디 누구`
)

// stopWords maps a folded word to the languages in which it carries no topic.
var stopWords = sync.OnceValue(func() map[string]Languages {
	stops := map[string]Languages{}
	add := func(list []byte, in Languages) {
		words := analysis.NewTokenMap()
		_ = words.LoadBytes(list) // it fails only if reading from memory does
		for word := range words {
			stops[fold(word)] |= in
		}
	}
	for l, language := range languages {
		add(language.stops, Language(l).Set())
	}
	add([]byte(askingWords), English.Set())
	add([]byte(foreignAskingWords), ^(English.Set() | OtherScript.Set() | OtherLatin.Set()))
	for _, list := range [][]byte{
		ar.ArabicStopWords, el.GreekStopWords, fa.PersianStopWords, hi.HindiStopWords, ru.RussianStopWords, []byte(unspacedStops),
	} {
		add(list, ^Languages(0))
	}
	return stops
})

// Stop reports whether a token carries no topic in l, like "the" or "when".
func (l Language) Stop(token string) bool {
	if l == OtherScript {
		l = English
	}
	return stopWords()[token]&l.Set() != 0
}

func latin(word string) bool {
	r, _ := utf8.DecodeRuneInString(word)
	return r < utf8.RuneSelf || unicode.Is(unicode.Latin, r)
}

// Tally gathers evidence for the language of a text.
type Tally struct {
	words, accented, otherScript float32
	stops, kinds                 [len(languages)]float32 // stop words, and different ones
}

// Count returns the evidence in the tokens of a text.
func Count(tokens []Token) Tally {
	var t Tally
	stops, seen := stopWords(), map[string]bool{}
	for _, token := range tokens {
		first, _ := utf8.DecodeRuneInString(token.Text)
		switch {
		case token.Kind != Word || !unicode.IsLetter(first):
		case unspaced(first):
			const wordsPerCharacter = 0.6
			t.otherScript += wordsPerCharacter
		case utf8.RuneCountInString(token.Text) == 1: // a variable or an initial
		case !latin(token.Text):
			t.otherScript++
		default:
			t.words++
			if strings.ContainsFunc(token.Written, func(r rune) bool { return r >= utf8.RuneSelf }) {
				t.accented++
			}
			in := stops[token.Text]
			for l := range in.All {
				if int(l) >= len(languages) {
					break
				}
				t.stops[l]++
				if !seen[token.Text] {
					t.kinds[l]++
				}
			}
			if in != 0 {
				seen[token.Text] = true
			}
		}
	}
	return t
}

// Add joins the evidence of another text to t.
func (t *Tally) Add(other Tally) {
	t.words += other.words
	t.accented += other.accented
	t.otherScript += other.otherScript
	for l := range languages {
		t.stops[l] += other.stops[l]
		t.kinds[l] = max(t.kinds[l], other.kinds[l])
	}
}

// Language returns the language that the evidence shows, or else fallback.
func (t Tally) Language(fallback Language) Language {
	if t.otherScript > t.words/2 {
		return OtherScript
	}
	best := t.likeliest(^English.Set())
	foreign, english := t.stops[best], t.stops[English]
	switch {
	// Code and tables repeat a few short words, such as "com" or "per". Prose has many.
	case t.kinds[best] >= min(6, max(2, t.words/8)) && foreign >= 0.15*t.words && foreign > 2*english:
		if fallback != English && t.stops[fallback] >= 0.8*foreign {
			return fallback // neighbours share most stop words
		}
		return best
	case t.kinds[English] >= 3 && english >= 0.15*t.words && english > 2*foreign:
		return English
	case t.accented >= 3 && t.accented >= 0.15*t.words && fallback == English && english < 0.1*t.words:
		return OtherLatin
	}
	return fallback
}

// Among returns the language of a question, which is too short to tell by
// itself, but is likely in English or in one of the languages of the notes.
func (t Tally) Among(notes Languages) Language {
	if l := t.Language(English); l == OtherScript || l != English && notes&l.Set() != 0 {
		return l
	}
	if best := t.likeliest(notes); t.stops[best] > t.stops[English] {
		return best
	}
	return t.Language(English)
}

func (t Tally) likeliest(among Languages) Language {
	best := OtherLatin
	for l := range languages {
		if among&Language(l).Set() != 0 && t.stops[l] > t.stops[best] {
			best = Language(l)
		}
	}
	return best
}
