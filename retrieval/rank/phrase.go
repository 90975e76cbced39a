package rank

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/terms"
	"github.com/sluice/sluice/retrieval"
	"github.com/sluice/sluice/retrieval/index"
)

var quotation = regexp.MustCompile(`"([^"]+)"|“([^”]+)”|„([^“]+)“|«([^»]+)»|「([^」]+)」`)

func quoted(text string) (phrases []string) {
	const most = 8
	for _, m := range quotation.FindAllStringSubmatch(text, most) {
		if phrase := strings.Join(m[1:], ""); len(terms.Split(nil, phrase)) > 0 {
			phrases = append(phrases, strings.TrimSpace(phrase))
		}
	}
	return phrases
}

// holdingAll returns, by slot, whether a passage has every one of the words.
func (r *search) holdingAll(words []*word) []bool {
	holding := make([]bool, r.size.Slots)
	seen := make([]int, r.size.Slots)
	for i, w := range words {
		for _, p := range w.postings {
			if seen[p.Slot] == i {
				seen[p.Slot]++
				holding[p.Slot] = i == len(words)-1
			}
		}
	}
	return holding
}

// requirePhrases allows only the passages that have every quoted phrase, if any does.
func (r *search) requirePhrases() error {
	q := r.question
	if len(q.phrases) == 0 {
		return nil
	}
	var words []*word
	var wanted []string
	for _, phrase := range q.phrases {
		wanted = append(wanted, wordsOf(phrase))
		for _, t := range terms.Split(nil, phrase) {
			if t.Kind == terms.Word && len(words) < maxWords {
				w, err := r.lookUp(t.Text)
				if err != nil {
					return err
				}
				words = append(words, w)
			}
		}
	}

	// The index has no positions, so the passages with all the words are read, best first.
	r.fuse()
	var suspects []index.Slot
	for s, holds := range r.holdingAll(words) {
		if holds && r.allows(index.Slot(s)) {
			suspects = append(suspects, index.Slot(s))
		}
	}
	slices.SortFunc(suspects, func(a, b index.Slot) int { return cmp.Compare(r.fused[b], r.fused[a]) })
	allowed, found := make([]bool, r.size.Slots), 0
	for slots := range slices.Chunk(suspects, 2*retrieval.MaxTopK) {
		passages, err := r.View.Passages(slots)
		if err != nil {
			return err
		}
		for i, p := range passages {
			text := wordsOf(r.View.File(slots[i]).Context()) + wordsOf(strings.Join(p.Heading, "\n")) + wordsOf(index.Body(p))
			if !slices.ContainsFunc(wanted, func(phrase string) bool { return !strings.Contains(text, phrase) }) {
				allowed[slots[i]] = true
				r.passage[slots[i]] = max(r.passage[slots[i]], 1e-3) // a phrase of stop words scores nothing
				found++
			}
		}
		if found >= 4*retrieval.MaxTopK {
			break
		}
	}
	if q.exact = found > 0; q.exact {
		r.allowed = allowed
	} else {
		r.notices = append(r.notices, `No passage has exactly "`+strings.Join(q.phrases, `" and "`)+`", so the words were searched one by one.`)
	}
	return nil
}

// wordsOf spells text so that a phrase is a substring whatever its case and punctuation.
func wordsOf(text string) string {
	var spelled strings.Builder
	for _, t := range terms.Split(nil, text) {
		if t.Kind == terms.Word {
			spelled.WriteString(" " + t.Text)
		}
	}
	return spelled.String() + " "
}
