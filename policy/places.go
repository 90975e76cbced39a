package policy

import (
	"math"
	"slices"
)

// A number or a name can be in the passage and still be wrong. So each must fit
// its own place there at least as well as any rival fits: the words around it in
// the claim must not point to another number or name.

// span is words[from:to] of a line.
type span struct {
	line     *line
	from, to int
}

func (s span) first() word { return s.line.words[s.from] }

const reach = 24 // words on each side that count as context

func nearness(distance float64) float64 { return 1 / (1 + max(0, math.Abs(distance)-1)/3) }

// fit says how well the words around words[from:to] of the claim match those around s.
func (t *trial) fit(from, to int, s span) (fit float64) {
	source := s.line.words
	closest := func(key string, before bool) (best float64) {
		for _, at := range s.line.places[key] {
			var near float64
			if at < s.from {
				near = nearness(source[s.from].at - source[at].at)
			} else if at >= s.to {
				near = nearness(source[at].at - source[s.to-1].at)
			}
			if at < s.from != before {
				near *= 0.6
			}
			best = max(best, near)
		}
		return best
	}
	for i := max(0, from-reach); i < min(len(t.words), to+reach); i++ {
		w := t.words[i]
		if !w.content() || w.isUnit || i >= from && i < to {
			continue
		}
		near := closest(w.key, i < from)
		if near == 0 && !s.line.has(w.key) && t.about(s.line, w.key) {
			near = 0.5
		}
		fit += near * nearness(min(math.Abs(w.at-t.words[from].at), math.Abs(w.at-t.words[to-1].at)))
	}
	for _, w := range t.topic {
		fit += max(closest(w.key, true), closest(w.key, false)) / 2
	}
	left, right := t.echo(from, to, s)
	return fit + 0.3*float64(left+right)
}

// echo counts the words, up to three on each side, that are the same around both.
func (t *trial) echo(from, to int, s span) (left, right int) {
	source := s.line.words
	for left < min(3, from, s.from) && t.words[from-left-1].key == source[s.from-left-1].key {
		left++
	}
	for right < min(3, len(t.words)-to, len(source)-s.to) && t.words[to+right].key == source[s.to+right].key {
		right++
	}
	return left, right
}

func (t *trial) bestOf(from, to int, spans []span) (best span, most float64) {
	for _, s := range spans {
		if fit := t.fit(from, to, s); best.line == nil || fit > most {
			best, most = s, fit
		}
	}
	return best, most
}

// occurrences returns where lines have words[i]; a number only with its unit.
func (t *trial) occurrences(i int, lines []*line) (spans []span) {
	w := t.words[i]
	for _, l := range lines {
		for _, at := range l.places[w.key] {
			unit := l.words[at].unit
			if w.unit == "" || w.unit == unit || unit == "" && t.impliesUnit(l, at, w.unit) {
				spans = append(spans, span{l, at, at + 1})
			}
		}
	}
	return spans
}

// impliesUnit reports whether a bare number has its unit elsewhere, as in "retention_days: 27".
func (t *trial) impliesUnit(l *line, at int, unit string) bool {
	names := func(w word) bool { return !w.isUnit && lexicon().units[w.text] == unit }
	return slices.ContainsFunc(l.words, names) || l.intro != nil && slices.ContainsFunc(l.intro.words, names) ||
		t.passages[l.passage].heading[t.reader.key(unit)] || unit == "year" && l.has("age") ||
		at > 0 && l.words[at-1].unit == unit
}

// nameEnd returns the end of the run of names that starts at words[i].
func nameEnd(words []word, i int) int {
	for i++; i < len(words) && words[i].named() && !words[i].comma && sortOf(words[i]) == sortOf(words[i-1]); i++ {
	}
	return i
}

// sortOf tells apart the things that are not mistaken for each other.
func sortOf(w word) string {
	switch {
	case w.class == number && isYear(w):
		return "year"
	case w.class == number:
		return "number"
	case w.key[0] == '@':
		return "month"
	case w.named():
		return "name"
	}
	return ""
}

func (t *trial) checkPlaces() Fault {
	subject := true
	for i, w := range t.words {
		if !w.content() || w.isUnit {
			continue
		}
		fault := WrongName
		if sortOf(w) != "name" {
			fault = WrongNumber
		}
		switch {
		case w.class == number && !t.anchored(i):
			return fault
		case w.class == plain:
			if t.replacesWord(i, subject) {
				return Unsupported
			}
		case t.displaced(i, i+1):
			return fault
		case w.named() && (i == 0 || nameEnd(t.words, i-1) == i) && nameEnd(t.words, i) > i+1 && t.displaced(i, nameEnd(t.words, i)):
			return fault
		}
		subject = false
	}
	return ""
}

// anchored reports whether a number stands in a sentence about what its clause is about.
func (t *trial) anchored(i int) bool {
	home := t.homes[i].line
	if home == nil {
		return t.inHeading(t.words[i].key) && t.occurrences(i, t.pool) == nil
	}
	here, elsewhere := 0, 0
	for _, w := range t.words {
		if w.clause != t.words[i].clause || !w.content() || w.isUnit || w.class == number {
			continue
		}
		if home.has(w.key) {
			here++
		} else if t.holds(w.key) && !t.about(home, w.key) {
			elsewhere++
		}
	}
	return elsewhere <= here || t.inHeading(t.words[i].key)
}

// displaced reports whether a rival fits the place of words[from:to] better than they do.
func (t *trial) displaced(from, to int) bool {
	w := t.words[from]
	home, own := t.bestOf(from, to, t.ownPlaces(from, to))
	for _, p := range t.passages {
		for _, l := range p.lines {
			if !slices.ContainsFunc(t.words[max(0, from-reach):min(len(t.words), to+reach)], func(w word) bool { return w.content() && l.has(w.key) }) &&
				!slices.ContainsFunc(t.topic, func(w word) bool { return l.has(w.key) }) {
				continue
			}
			for at := 0; at < len(l.words); at++ {
				rival := span{l, at, at + 1}
				if r := l.words[at]; !r.content() || sortOf(r) != sortOf(w) && (r.class != number || w.class != number) {
					continue
				}
				if to > from+1 {
					rival.to = nameEnd(l.words, at)
					at = rival.to - 1
				}
				if !t.same(from, to, rival) && t.beats(from, to, rival, home, own) {
					return true
				}
			}
		}
	}
	return false
}

// same reports whether s can be what words[from:to] name: one is the other, or a part of it.
func (t *trial) same(from, to int, s span) bool {
	mine, theirs := t.words[from:to], s.line.words[s.from:s.to]
	if len(mine) > len(theirs) {
		mine, theirs = theirs, mine
	}
	return !slices.ContainsFunc(mine, func(w word) bool {
		return !slices.ContainsFunc(theirs, func(o word) bool { return o.key == w.key && (o.unit == w.unit || o.unit == "" || w.unit == "") })
	})
}

// ownPlaces returns where the passages have words[from:to], or a pronoun for them.
func (t *trial) ownPlaces(from, to int) (spans []span) {
	for i := from; i < to; i++ {
		for _, s := range t.occurrences(i, t.pool) {
			spans = append(spans, s)
			if !t.words[i].named() {
				continue
			}
			// "Kissinger" stands for "Henry Kissinger".
			for s.from > 0 && s.line.words[s.from-1].named() && nameEnd(s.line.words, s.from-1) > s.from {
				s.from--
			}
			s.to = nameEnd(s.line.words, s.from)
			if to > from+1 || nameEnd(t.words, from) == to && (from == 0 || !t.words[from-1].named()) {
				spans = append(spans, s)
			}
		}
	}
	if sortOf(t.words[from]) != "name" {
		return spans
	}
	for _, l := range t.lines {
		for at, w := range l.words {
			places := l.places[t.words[to-1].key]
			if lexicon().pronouns[w.text] && (t.precedes(l, t.words[to-1].key) || places != nil && places[0] < at) {
				spans = append(spans, span{l, at, at + 1})
			}
		}
	}
	return spans
}

// beats reports whether rival has a better right than home to the place of words[from:to].
func (t *trial) beats(from, to int, rival, home span, own float64) bool {
	w := t.words[from]
	fit := t.fit(from, to, rival)
	if fit < 0.25 {
		return false
	}
	left, right := t.echo(from, to, rival)
	if home.line == rival.line && sortOf(w) == "name" && listed(home, rival) {
		return false
	}
	// The claim may have the rival too, in a place of its own. Then the two may be exchanged.
	for j, h := range t.homes {
		if h.line != rival.line || h.from != rival.from || j >= from && j < to {
			continue
		}
		end := min(len(t.words), j+rival.to-rival.from)
		kept := t.fit(j, end, rival)
		if kept < fit/2 && left > 0 && right > 0 && fit > own+1 {
			return true
		}
		if home.line == nil || after(t.words, from, "by") || after(t.words, j, "by") || after(rival.line.words, rival.from, "by") || after(home.line.words, home.from, "by") {
			if left == 0 || right == 0 && to < len(t.words) {
				return false // the passive voice
			}
		}
		return home.line != nil && fit > own && fit+t.fit(j, end, home) > own+kept+0.6
	}
	switch {
	case sortOf(w) != sortOf(rival.first()):
		return left > 0 && fit > own+1
	case sortOf(w) != "name":
		return fit > own+0.15 || home.line != nil && t.spliced(from, home, rival)
	case home.line == nil && !t.inHeading(w.key):
		return left+right >= 2 || left+right == 1 && fit > 1.2
	}
	return (left+right > 0 || t.topic != nil) && fit > own+0.4 || fit > 2*own+1.5 || home.line != nil && left+right >= 2 && t.spliced(from, home, rival)
}

func after(words []word, i int, text string) bool {
	return i > 0 && words[i-1].text == text || i > 1 && words[i-2].text == text && words[i-1].class == filler
}

// listed reports whether two names are in one list, whose order means nothing.
func listed(a, b span) bool {
	if a.from > b.from {
		a, b = b, a
	}
	joined := b.first().comma
	for _, w := range a.line.words[min(a.to, b.from):b.from] {
		and := w.text == "and" || w.text == "or" || w.text == "und"
		if joined = joined || and || w.comma; !and && !w.named() && w.text != "the" {
			return false
		}
	}
	return joined
}

// spliced reports whether the claim's clause starts as the rival's sentence
// does, and goes on as that of home: the subject of one with the value of the other.
func (t *trial) spliced(i int, home, rival span) bool {
	if home.line == rival.line || home.first().unit != rival.first().unit {
		return false
	}
	shared, theirs := false, false
	for _, w := range t.words {
		if w.clause == t.words[i].clause && w.content() && !w.isUnit && w.key != t.words[i].key && rival.line.has(w.key) {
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
