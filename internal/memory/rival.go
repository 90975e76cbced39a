package memory

import (
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/sluice/sluice/internal/terms"
	"github.com/sluice/sluice/retrieval/rank"
)

// aboutAnother reports whether p is about another thing of the kind that the question
// names: "INC-2041" for "INC-2042", or "the staging database" for "the production
// database". The reranker likes such a fact nearly as much as the right one.
// The embedder, which may be nil, tells a synonym from another thing.
func aboutAnother(question string, p *passage, embedder *rank.Model) (bool, error) {
	asked, told := wholeWords(question), wholeWords(p.chunk.Plain)
	stem, stop := p.language.Stem, p.language.Stop
	askedStems := p.language.Stems(terms.Split(nil, question))
	rivals := func(a, t string) bool {
		_, has := slices.BinarySearch(p.stems, stem(a))
		return !has && !slices.Contains(askedStems, stem(t)) && !stop(a) && !stop(t)
	}
	// Only the words that open a fact say what it is about. Later ones may be the answer.
	subject := slices.IndexFunc(told, func(w string) bool { return !stop(w) })
	for i, kind := range asked {
		for j := range told {
			if stop(kind) || stem(told[j]) != stem(kind) {
				continue
			}
			if i+1 < len(asked) && j+1 < len(told) && numbered(asked[i+1]) && numbered(told[j+1]) && rivals(asked[i+1], told[j+1]) {
				return true, nil
			}
			if i < 2 || !slices.Contains([]string{"the", "my", "our"}, asked[i-2]) || j <= subject || j > subject+2 || !rivals(asked[i-1], told[j-1]) {
				continue
			}
			if same, err := synonyms(asked[i-1], told[j-1], embedder); !same {
				return true, err
			}
		}
	}
	return false, nil
}

// wholeWords leaves out the "s" of a possessive, and bounds the work for a pasted page.
func wholeWords(text string) (words []string) {
	const most = 256
	for _, t := range terms.Split(nil, text) {
		if t.Kind == terms.Word && t.Text != "s" && len(words) < most {
			words = append(words, t.Text)
		}
	}
	return words
}

func numbered(word string) bool { return strings.ContainsFunc(word, unicode.IsDigit) }

func synonyms(a, b string, embedder *rank.Model) (bool, error) {
	if numbered(a) && numbered(b) {
		return false, nil
	}
	if short := strings.HasPrefix(a, b) || strings.HasPrefix(b, a); short || embedder == nil { // "prod"
		return short, nil
	}
	u, err := embedder.Embed(a)
	if err != nil {
		return false, err
	}
	v, err := embedder.Embed(b)
	var uv, uu, vv float64
	y := floats(&v)
	for i, x := range floats(&u) {
		uv, uu, vv = uv+float64(x*y[i]), uu+float64(x*x), vv+float64(y[i]*y[i])
	}
	const leastCosine = 0.65
	return uv >= leastCosine*math.Sqrt(uu*vv), err
}
