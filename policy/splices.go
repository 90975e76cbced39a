package policy

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/terms"
)

// These rules catch a claim that is put together from the halves of two statements.

// spliced reports whether the claim's clause starts as the rival's sentence
// does, and goes on as that of home: the subject of one with the value of the other.
func (t *trial) spliced(i int, home, rival span) bool {
	if home.line == rival.line || home.first().unit != rival.first().unit {
		return false
	}
	// In rows of one form, the other half may be clauses away.
	left, right := t.echo(i, i+1, rival)
	parallel := left+right >= 3 && !t.keys[rival.first().key] && slices.Contains(t.lines, rival.line)
	shared, theirs := false, false
	for _, w := range t.words {
		if (parallel || w.clause == t.words[i].clause) && w.content() && !w.isUnit && w.key != t.words[i].key && rival.line.has(w.key) {
			shared = shared || home.line.has(w.key)
			theirs = theirs || !t.about(home.line, w.key)
		}
	}
	return shared && theirs
}

// replacesWord reports whether a plain word stands where the support has
// another: one from a parallel sentence, or a subject that the passages lack.
func (t *trial) replacesWord(i int, subject bool) bool {
	home := t.homes[i]
	if home.line == nil && (!subject || t.holds(t.words[i].key) || lexicon().framing[t.words[i].text]) {
		return false
	}
	for _, l := range t.lines {
		for at, w := range l.words {
			if w.class != plain && w.class != maybeName || t.keys[w.key] || l == home.line {
				continue
			}
			rival := span{l, at, at + 1}
			left, right := t.echo(i, i+1, rival)
			if home.line == nil {
				if right == 3 && !slices.ContainsFunc(l.words[:at], word.content) {
					return true
				}
			} else if ownLeft, ownRight := t.echo(i, i+1, home); left+right >= 3 && ownLeft+ownRight >= 2 && t.spliced(i, home, rival) {
				return true
			}
		}
	}
	return false
}

// replacesCharacters does for a script without spaces or capitals what the check
// of names does for others. It reports whether the claim follows a sentence up to
// words[i], then has a word of its own in place of one there, and follows it again.
func (t *trial) replacesCharacters(i int) bool {
	const shortest, longest = 2, 9
	home := t.homes[i]
	if home.line == nil || !terms.Unspaced(t.words[i].key) {
		return false
	}
	source := home.line.words
	left, right := t.echo(i, i+1, home)
	from, at := i+1+right, home.to+right // where they part
	if left+right < 2 || right == 3 {
		return false
	}
	for to := from + shortest; to <= min(from+longest, len(t.words)); to++ {
		own := slices.ContainsFunc(t.words[from:to], func(w word) bool { return w.content() && !t.asked[w.key] })
		for end := at + shortest; own && end <= min(at+longest, len(source)); end++ {
			_, resumed := t.echo(from, to, span{home.line, at, end})
			if (resumed == 3 || to+resumed == len(t.words) && end+resumed == len(source)) &&
				!slices.ContainsFunc(source[at:end], func(w word) bool {
					return w.content() && slices.ContainsFunc(t.words[from:to], func(o word) bool { return o.key == w.key })
				}) {
				return true
			}
		}
	}
	return false
}

// misattributed reports whether the claim is about the rival's subject, while the
// number at home belongs to another subject that the claim never mentions.
func (t *trial) misattributed(i int, home, rival span) bool {
	mentioned := func(key string) bool {
		return t.keys[key] || slices.ContainsFunc(t.topic, func(w word) bool { return w.key == key })
	}
	only := func(a, b span) []string {
		other := b.subject()
		return slices.DeleteFunc(a.subject(), func(key string) bool { return slices.Contains(other, key) })
	}
	if !slices.ContainsFunc(only(rival, home), mentioned) {
		return false
	}
	if ours := only(home, rival); len(ours) == 0 || slices.ContainsFunc(ours, mentioned) {
		return false
	}
	// Two words that only the home has show that the claim is about it after all.
	distinct := 0
	for j, w := range slices.Concat(t.words, t.topic) {
		if topical(w) && (j >= len(t.words) || w.clause == t.words[i].clause) && home.line.has(w.key) && !rival.line.has(w.key) {
			distinct++
		}
	}
	return distinct < 2
}

func topical(w word) bool {
	return w.content() && w.class != number && !w.isUnit && !lexicon().telling[w.text]
}

// subject returns the first run of words with a topic in the statement around s.
// It is empty if the statement opens with a pronoun.
func (s span) subject() (keys []string) {
	words, start := s.line.words, s.from
	for start > 0 && !words[start].opens {
		start--
	}
	for _, w := range words[start:] {
		if len(keys) > 0 && (!topical(w) || w.comma) || lexicon().pronouns[w.text] || len(keys) == 3 {
			break
		} else if topical(w) {
			keys = append(keys, w.key)
		}
	}
	return keys
}

// checkRows wants a claim that draws on several rows of a table to name each by its first cell.
func (t *trial) checkRows() Fault {
	rows, unnamed := 0, false
	for _, l := range t.lines {
		first, _, isRow := strings.Cut(l.text, "; ")
		if _, value, labelled := strings.Cut(first, ": "); isRow && labelled {
			rows++
			unnamed = unnamed || !slices.ContainsFunc(t.reader.read(value), func(w word) bool { return w.content() && t.keys[w.key] })
		}
	}
	if rows > 1 && unnamed {
		return Unsupported
	}
	return ""
}
