package rank

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/sluice/sluice/retrieval/index"
	"github.com/sluice/sluice/retrieval/terms"
)

// correctSpelling replaces each word that is in no passage and in no English
// word list with the commonest word of the corpus that is one slip away. A wrong
// guess would answer a question that was not asked, so it is always reported.
func (r *search) correctSpelling() error {
	const shortest, longest, most = 5, 24, 4
	q := r.question
	var said []string
	tried := 0
	tokens := terms.Split(nil, q.text)
	for _, t := range slices.Backward(tokens[:min(len(tokens), maxWords)]) { // backward keeps offsets true
		written := q.text[t.Start:t.End]
		if t.Kind != terms.Word || len(t.Text) < shortest || len(t.Text) > longest || tried == most ||
			strings.Trim(t.Text, alphabet) != "" || written[1:] != strings.ToLower(written[1:]) ||
			q.language.Stop(t.Text) || r.isEnglish(t.Text) ||
			slices.ContainsFunc(q.phrases, func(p string) bool { return strings.Contains(p, written) }) {
			continue
		}
		w, err := r.lookUp(t.Text)
		if err != nil {
			return err
		}
		if len(w.postings) > 0 {
			continue
		}
		tried++
		meant, err := r.nearestWord(t.Text)
		if err != nil {
			return err
		}
		if meant != "" {
			q.text = q.text[:t.Start] + meant + q.text[t.End:]
			said = append(said, fmt.Sprintf("%q as %q", written, meant))
		}
	}
	if len(said) > 0 {
		slices.Reverse(said)
		r.notices = append(r.notices, "Read "+strings.Join(said, " and ")+".")
	}
	return nil
}

const alphabet = "abcdefghijklmnopqrstuvwxyz"

func (r *search) isEnglish(token string) bool {
	if r.Models.Reranker == nil {
		return false
	}
	_, ok := r.Models.Reranker.Rarity(token)
	return ok
}

// nearestWord returns "" if the corpus has no word one slip from token.
func (r *search) nearestWord(token string) (string, error) {
	language := r.question.language
	spellings := map[string][]string{} // by stem
	for spelling := range slips(token) {
		stem := language.Stem(spelling)
		spellings[stem] = append(spellings[stem], spelling)
	}
	best, most := "", 0
	for stem, candidates := range spellings {
		if ok, err := r.View.MayHave(stem); err != nil {
			return "", err
		} else if !ok {
			continue
		}
		postings, err := r.View.Postings(stem)
		if err != nil {
			return "", err
		}
		if len(postings) < max(most, 1) {
			continue
		}
		// The index has only stems, and many spellings that are no word share one.
		written, err := r.writtenAs(candidates, postings)
		if err != nil {
			return "", err
		}
		if written != "" && (len(postings) > most || written < best) {
			best, most = written, len(postings)
		}
	}
	return best, nil
}

// writtenAs returns the spelling that is English, or that one of the passages has.
func (r *search) writtenAs(spellings []string, postings []index.Posting) (string, error) {
	if i := slices.IndexFunc(spellings, r.isEnglish); i >= 0 {
		return spellings[i], nil
	}
	const sample = 16
	var slots []index.Slot
	for _, p := range postings[:min(len(postings), sample)] {
		slots = append(slots, p.Slot)
	}
	passages, err := r.View.Passages(slots)
	if err != nil {
		return "", err
	}
	for i, p := range passages {
		for _, t := range terms.Split(nil, r.View.File(slots[i]).Label(p)+"\n"+index.Body(p)) {
			if slices.Contains(spellings, t.Text) {
				return t.Text, nil
			}
		}
	}
	return "", nil
}

// slips yields what token would be with one letter dropped, added, changed or
// swapped with the next. People seldom get the first letter wrong, and words
// that differ in it are seldom related.
func slips(token string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := 1; i <= len(token); i++ {
			head, tail := token[:i], token[i:]
			if tail != "" && !yield(head+tail[1:]) || len(tail) > 1 && !yield(head+tail[1:2]+tail[:1]+tail[2:]) {
				return
			}
			for _, letter := range alphabet {
				if !yield(head+string(letter)+tail) || tail != "" && !yield(head+string(letter)+tail[1:]) {
					return
				}
			}
		}
	}
}
