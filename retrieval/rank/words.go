package rank

import (
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/sluice/sluice/retrieval/index"
	"github.com/sluice/sluice/retrieval/terms"
)

// word is a token of the question, with the passages that have it in any form.
type word struct {
	text     string
	kind     terms.Kind
	own      bool    // it is in the focus
	weight   float64 // in ranking
	rarity   float64 // how much it tells that a passage has it, or lacks it
	stems    map[terms.Language]string
	postings []index.Posting
	holders  map[index.Slot]bool // which of the hits have it
}

func (w *word) stem(l terms.Language) string { return w.stems[l] }
func (w *word) in(s index.Slot) bool         { return w.holders[s] }

// maxWords bounds the work for a pasted page.
const maxWords = 128

// addWords adds the words of text that carry a topic.
func (r *search) addWords(text string, weight float64, own bool) error {
	q := r.question
	tokens := r.topical(text, own)
	var whole *word // of the parts that follow
	for _, t := range tokens {
		if len(q.words) >= maxWords {
			break
		}
		// "SageMaker" is split only if no passage has it whole.
		if t.Kind == terms.Part && (whole == nil || len(whole.postings) > 0) {
			continue
		}
		w, err := r.findWord(t.Text)
		if err != nil {
			return err
		}
		if t.Kind == terms.Word {
			whole = w
		}
		if w.weight == 0 {
			// A pair of characters that no passage has most likely spans two words.
			if t.Kind != terms.Word && len(w.postings) == 0 && !isIdentifier(t.Text) {
				continue
			}
			w.kind, w.own, w.weight = t.Kind, own, weight*share(t)
			q.words = append(q.words, w)
		}
		if own && t.Kind == terms.Word {
			q.order = append(q.order, w)
		}
	}
	return nil
}

// share keeps text that gives several tokens from counting several times.
func share(t terms.Token) float64 {
	if terms.Unspaced(t.Text) && t.Kind == terms.Word {
		return k("uni", 0.5)
	} else if !terms.Unspaced(t.Text) && t.Kind != terms.Word && !isIdentifier(t.Text) {
		return k("joined", 0.5)
	}
	return 1
}

// isIdentifier reports whether a token is a code, such as a ticket or a version,
// which is either there or not: nothing else means the same.
func isIdentifier(token string) bool {
	return strings.ContainsAny(token, "0123456789")
}

// topical returns the tokens of text without its stop words, unless a focus has nothing else.
func (r *search) topical(text string, focus bool) []terms.Token {
	all := terms.Split(nil, text)
	shouting := strings.ToUpper(text) == text
	kept := slices.DeleteFunc(slices.Clone(all), func(t terms.Token) bool {
		if !shouting && len(t.Written) > 1 && !strings.ContainsFunc(t.Written, func(r rune) bool { return !unicode.IsUpper(r) }) {
			return false // IT, US, WHO
		}
		return r.question.language.Stop(t.Text) || r.question.period != nil && noteTaking[t.Text]
	})
	if len(kept) == 0 && focus && len(r.query.History) == 0 && r.question.period == nil && text == r.question.text {
		return all
	}
	return kept
}

// findWord returns the question's word with that stem, or a new one.
func (r *search) findWord(token string) (*word, error) {
	q := r.question
	stem := q.language.Stem(token)
	if i := slices.IndexFunc(q.words, func(w *word) bool { return w.stems[q.language] == stem }); i >= 0 {
		return q.words[i], nil
	}
	return r.lookUp(token)
}

// lookUp finds a token in the passages of each language, by its stem in that language.
func (r *search) lookUp(token string) (*word, error) {
	if w := r.looked[token]; w != nil {
		return w, nil
	}
	w := &word{text: token, stems: map[terms.Language]string{}}
	r.looked[token] = w
	languages := map[string]terms.Languages{}
	for l := range (r.size.Languages | r.question.language.Set()).All {
		w.stems[l] = l.Stem(token)
		languages[w.stems[l]] |= l.Set()
	}
	for stem, in := range languages {
		postings, err := r.View.Postings(stem)
		if err != nil {
			return nil, err
		}
		if len(languages) == 1 {
			w.postings = postings
			break
		}
		w.postings = slices.Grow(w.postings, len(postings))
		for _, p := range postings {
			if in&r.View.Language(p.Slot).Set() != 0 {
				w.postings = append(w.postings, p)
			}
		}
	}
	// In a small folder every word is rare or absent, so count as if there were more.
	w.rarity = math.Log((float64(r.size.Passages) + k("unseen", 300)) / float64(len(w.postings)+1))
	return w, nil
}
