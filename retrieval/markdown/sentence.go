package markdown

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/sentences"
)

// longSentence is the size, in bytes, past which a sentence ends at the next
// full stop even inside a link, an emphasis or a table's row.
const longSentence = 400

func (d *document) endProse(at span) { d.endBlock(Prose, at) }

// endBlock splits the rendered block, which lies at the given span, into
// sentences, and returns them. Only prose is split wherever it can be; any
// other kind stays whole until it is too long.
func (d *document) endBlock(kind Kind, at span) []unit {
	b := &d.block
	defer b.reset()
	b.dropEncoded()
	b.dropColours()
	plain := string(b.plain)
	rest := trim(plain, span{0, len(plain)})
	if rest.start == rest.end {
		return nil
	}
	// The first and last sentences reach the block's edges, to take in their markup.
	edges := span{at.start, at.end}
	if gap, clean := b.cut(0, rest.start); clean || gap.end-at.start > maxGap {
		edges.start = gap.end
	}
	if gap, clean := b.cut(rest.end, len(plain)); clean || at.end-gap.start > maxGap {
		edges.end = gap.start
	}
	if kind != Prose && kind != Code && at.end-edges.end < maxGap && edges.start-at.start < maxGap {
		edges = at
	}

	s := splitter{d: d, kind: kind, plain: plain, first: len(d.units), from: rest.start, source: edges.start, joint: d.joint}
	if kind == Code {
		s.code(rest)
	} else {
		s.prose(rest)
	}
	s.add(rest.end, edges.end)
	d.joint = newBlock
	if s.joint == leadIn || kind == TableHeader {
		d.joint = leadIn
	}
	return d.units[s.first:]
}

// splitter turns a block into units, from left to right.
type splitter struct {
	d     *document
	kind  Kind
	plain string
	first int // the index of the block's first unit

	from, source int // where the open sentence starts, in plain and in the source
	joint        joint
	orphan       string
}

func (s *splitter) prose(all span) {
	size := 0 // of the open sentence, in bytes that are not white space
	for at := all.start; at < all.end; {
		end := at + sentenceEnd(s.plain[at:all.end])
		text := trim(s.plain, span{at, end})
		next := trim(s.plain, span{end, all.end}).start
		size += text.end - text.start
		if next < all.end {
			gap, clean := s.d.block.cut(text.end, next)
			if clean && s.kind == Prose || size > longSentence || gap.end-gap.start > maxGap {
				s.add(text.end, gap.start)
				s.from, s.source, size = next, gap.end, 0
			}
		}
		at = next
	}
}

// code splits only where source is left out. add does the rest, by size.
func (s *splitter) code(all span) {
	for at := all.start; ; {
		i := strings.IndexByte(s.plain[at:all.end], '\n')
		if i < 0 {
			return
		}
		end := trim(s.plain, span{at, at + i}).end
		at = trim(s.plain, span{at + i, all.end}).start
		if gap, _ := s.d.block.cut(end, at); gap.end-gap.start > maxGap {
			s.add(end, gap.start)
			s.from, s.source = at, gap.end
		}
	}
}

// add ends the open sentence at the given offsets in plain and in the source.
// If it is too long it becomes several.
func (s *splitter) add(end, source int) {
	for {
		text := s.plain[s.from:end]
		n, count := measure(text, maxSentence)
		if n == len(text) {
			s.emit(text, count, source)
			s.joint = sameBlock
			if s.kind == Prose && len(s.d.units) > s.first && announces(s.d.src, s.d.units[len(s.d.units)-1]) {
				s.joint = leadIn
			}
			return
		}
		n, _ = measure(text, maxSentence*2/3) // leaves no scrap at the end
		n = s.from + bestCut(text[:n])
		head, next := trim(s.plain, span{s.from, n}), trim(s.plain, span{n, end}).start
		gap, _ := s.d.block.cut(head.end, next)
		text = s.plain[head.start:head.end]
		s.emit(text, tokens(text), gap.start)
		s.from, s.source, s.joint = next, gap.end, midSentence
	}
}

// announces reports whether a sentence introduces the next: it ends in a colon,
// or is a label in bold, such as "**Note**".
func announces(src string, u unit) bool {
	source := src[u.Start:u.End]
	return strings.HasSuffix(u.Plain, ":") || strings.HasPrefix(source, "**") && strings.HasSuffix(source, "**") && !strings.HasSuffix(u.Plain, ".")
}

func (s *splitter) emit(text string, count, end int) {
	if s.kind != Code {
		text = squeeze(text)
	}
	at := trim(s.d.src, span{min(s.source, end), end})
	// A cut inside a wiki link or a cell's label leaves text with no source of
	// its own. It stays with the sentence before it, or else the one after.
	if at.start == at.end {
		if n := len(s.d.units); n > s.first {
			s.d.units[n-1].Plain += " " + text
			s.d.units[n-1].tokens += count
		} else {
			s.orphan += text + " "
		}
		return
	}
	if s.orphan != "" {
		text, count, s.orphan = s.orphan+text, count+tokens(s.orphan), ""
	}
	if source := s.d.src[at.start:at.end]; source == text {
		text = source // share the bytes
	}
	s.d.units = append(s.d.units, unit{Sentence: Sentence{at.start, at.end, text, s.kind}, outer: at, tokens: count, joint: s.joint})
}

// bestCut returns where to end a piece of a long sentence that cannot go past text.
func bestCut(text string) int {
	for _, mark := range []string{"\n\n", "\n", ". ", "。", "; ", "；", ", ", "，", " ", ",", "/", ":", ".", "-"} {
		if i := strings.LastIndex(text, mark); i > len(text)/2 {
			return i + len(mark)
		}
	}
	return len(text)
}

// sentenceEnd returns the length of the first sentence of text.
func sentenceEnd(text string) int {
	// Unicode's rules look far ahead, so they are shown a bounded piece.
	const reach = 2048
	if len(text) > reach {
		end := reach
		for end < len(text) && !utf8.RuneStart(text[end]) {
			end++
		}
		if n := firstSentence(text[:end]); n < end {
			return n
		}
		return bestCut(text[:end])
	}
	return firstSentence(text)
}

func firstSentence(text string) int {
	for it := sentences.FromString(text); it.Next(); {
		if end := it.End(); end == len(text) || endsSentence(text[:end], text[end:]) {
			return end
		}
	}
	return len(text)
}

// endsSentence vets a boundary that Unicode's rules (UAX #29) found. They know
// no abbreviations, and break inside a URL's query or after "Yahoo!".
func endsSentence(before, after string) bool {
	if strings.HasSuffix(before, "\n") {
		return true
	}
	next, _ := utf8.DecodeRuneInString(after)
	body := strings.TrimRightFunc(before, unicode.IsSpace)
	last, _ := utf8.DecodeLastRuneInString(body)
	switch {
	case last >= utf8.RuneSelf && last != '”' && last != '’':
		return true
	case len(body) == len(before):
		return wide(next)
	case unicode.IsLower(next):
		return false
	case last != '.':
		return true
	}
	body = body[:len(body)-1]
	word := body[len(strings.TrimRightFunc(body, func(r rune) bool { return !unicode.IsSpace(r) && !strings.ContainsRune(`("'[“`, r) })):]
	initial, size := utf8.DecodeRuneInString(word)
	lower := strings.ToLower(word)
	switch {
	case word == "":
		return true
	case listed(neverFinal, word), listed(neverFinalAnyCase, lower):
		return false
	case listed(beforeNumber, lower):
		return !unicode.IsDigit(next)
	case unicode.IsDigit(initial) && (len(word) == len(body) && isItemNumber(word) || len(word) <= 2 && listed(germanMonths, firstWord(after))):
		return false // "1. Open the door", "am 3. Oktober"
	case size == len(word) && unicode.IsLetter(initial) && !wide(initial), dotted(word), listed(sometimesFinal, lower):
		return listed(openers, firstWord(after)) && !strings.HasPrefix(after, "A.") && !strings.HasPrefix(after, "I.")
	}
	return true
}

// isItemNumber reports whether word is like "7" or "2.10".
func isItemNumber(word string) bool {
	first, _, _ := strings.Cut(word, ".")
	return first != "" && len(first) <= 2 && strings.Trim(word, "0123456789.") == ""
}

// dotted reports whether word is like "U.S" or "Ph.D".
func dotted(word string) bool {
	for part := range strings.SplitSeq(word, ".") {
		if part == "" || len(part) > 2 || !unicode.IsLetter(rune(part[0])) {
			return false
		}
	}
	return strings.Contains(word, ".")
}

func firstWord(s string) string {
	if i := strings.IndexFunc(s, func(r rune) bool { return !unicode.IsLetter(r) }); i >= 0 {
		return s[:i]
	}
	return s
}

// listed reports whether word is in a list that has a space around every entry.
func listed(list, word string) bool {
	return word != "" && len(word) < 24 && strings.Contains(list, " "+word+" ")
}

// Abbreviations, without their last full stop, and the words that show a new
// sentence has begun after one that may also end a sentence.
const (
	neverFinal        = " Mr Mrs Ms Mx Dr Drs Prof Rev Hon Gen Col Maj Capt Lt Sgt Gov Sen Rep Pres Mt Ft Messrs Mme Mlle Hr Fr Sra "
	neverFinalAnyCase = " e.g i.e eg ie cf vs viz approx incl excl esp resp z.b d.h bzw vgl ggf sog inkl evtl "
	beforeNumber      = " no nos nr fig figs eq sec ch chap vol vols pp art ca est tel ext abs ref ver op jan feb mar apr jun jul aug sep sept oct nov dec "
	sometimesFinal    = " etc al inc ltd co corp bros jr sr st ave blvd rd dept univ usw "
	germanMonths      = " Januar Februar März April Mai Juni Juli August September Oktober November Dezember Jahrhundert Jahrhunderts "
	openers           = " A After All Also Although An And As At Because Before Both But By Das Der Die Do During Each For From He Her Here His How However" +
		" I If In It Its Many Most No Note Now On Once One Our See She Since So Some Such That The Their Then There These They This Those Thus To Use" +
		" We What When Where While Why With You Your "
	// danglers cannot end a sentence, so a line that ends in one runs on.
	danglers = " a an and are as at be by for from if in into is of on or than that the to via when which with "
)

// lineBreak renders the break between two lines of a paragraph. In wrapped text
// it is a space; in a note with one thought to a line it ends the sentence.
func lineBreak(line, next string) string {
	const narrowest, widest = 45, 160 // of wrapped text, in columns
	line, next = strings.TrimSpace(line), strings.TrimLeft(next, " \t*_[")
	last, _ := utf8.DecodeLastRuneInString(line)
	first, _ := utf8.DecodeRuneInString(next)
	width := (len(line) + utf8.RuneCountInString(line)) / 2 // an ideograph is three bytes and two columns
	wrapped := width+len(firstWord(next)) >= narrowest && width <= widest
	if wide(last) && wide(first) {
		if width >= narrowest && width <= widest || last == '，' || last == '、' {
			return ""
		}
		return "\n"
	}
	if wrapped || unicode.IsLower(first) || strings.ContainsRune(",(-/&", last) || first == '(' || first == '`' ||
		listed(danglers, strings.ToLower(line[strings.LastIndexByte(line, ' ')+1:])) || last == '.' {
		return " "
	}
	return "\n"
}
