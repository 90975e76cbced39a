package convert

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sluice/sluice/retrieval/markdown"
)

// wrapHyphen is what PDFium puts for a hyphen that ends a line. It joins the next line on.
const wrapHyphen = '\x02'

type page struct {
	lines  []line
	unread bool // it is a picture, or much of its text is illegible
}

type line struct {
	text        string
	size        int     // of its type, in points
	top, bottom float64 // its baselines, upwards; two if it has a wrapHyphen
}

func readPDF(raw []byte) (markdown.Note, error) {
	pages, err := pdfPages(raw, pdfTime)
	if err != nil {
		return markdown.Note{}, err
	}
	mendHyphens(pages)
	note, err := markdown.FromBlocks(layout(pages))
	var unread []int
	for i, p := range pages {
		if p.unread {
			unread = append(unread, i+1)
		}
	}
	const fix = "run it through text recognition (OCR)"
	switch {
	case err != nil || len(unread) == 0:
	case len(note.Passages) == 0:
		err = errors.New("it is a scan, or its fonts do not map to letters; " + fix)
	default:
		note.Unread = fmt.Sprintf("%d of its %d pages, from page %d, are pictures or have fonts that do not map to letters; %s", len(unread), len(pages), unread[0], fix)
	}
	return note, err
}

// layout finds paragraphs and headings, which a PDF does not mark, from the
// size, spacing and length of lines.
func layout(pages []page) []markdown.Block {
	sizes, leadings := map[int]int{}, map[int]int{}
	var wrapped []int // the lengths of lines that break off in a sentence
	for _, p := range pages {
		for i, l := range p.lines {
			sizes[l.size] += len(l.text)
			if i > 0 {
				leadings[int(p.lines[i-1].bottom-l.top)] += len(p.lines[i-1].text)
				if before := p.lines[i-1]; startsLower(l.text) && before.top == before.bottom {
					wrapped = append(wrapped, len(before.text))
				}
			}
		}
	}
	column := 0
	if slices.Sort(wrapped); len(wrapped) > 0 {
		column = wrapped[len(wrapped)/2]
	}
	body := commonest(sizes)
	spacing := max(1.2, float64(commonest(leadings))/float64(max(1, body))) // between lines, as a multiple of their size

	leaders := regexp.MustCompile(`(?:\. ?){5,}`) // in a table of contents

	var blocks []markdown.Block
	for n, p := range pages {
		var text []byte
		for i, l := range p.lines {
			text = append(text, l.text...)
			large := l.size*100 >= body*115
			if i+1 < len(p.lines) {
				next := p.lines[i+1]
				drop := l.bottom - next.top
				near := drop <= 1.25*spacing*float64(l.size)
				alike := next.size == l.size || !large && startsLower(next.text)
				level := math.Abs(drop) < 0.5*float64(body) // PDFium breaks the line at a superscript
				if level || near && alike && (large && drop > 0 || runsOn(p.lines, i, column)) {
					if last, _ := utf8.DecodeLastRune(text); !unspaced(last) {
						text = append(text, ' ')
					}
					continue
				}
			}
			b := markdown.Block{Page: n + 1, Text: leaders.ReplaceAllString(string(text), " ")}
			if large && len(text) <= 120 && !strings.HasSuffix(b.Text, ".") && strings.ContainsFunc(b.Text, unicode.IsLetter) {
				b.Kind, b.Level = markdown.Heading, max(1, 1000-l.size) // only the order of levels matters
			}
			blocks, text = append(blocks, b), text[:0]
		}
	}
	return blocks
}

// runsOn reports whether lines[i] ends only because the next word did not fit.
// The document's prose is usually column bytes wide.
func runsOn(lines []line, i, column int) bool {
	const narrowest = 25 // column of prose, in bytes
	text, next := lines[i].text, lines[i+1].text
	first, _ := utf8.DecodeRuneInString(next)
	last, _ := utf8.DecodeLastRuneInString(text)
	word, _, _ := strings.Cut(next, " ")
	numbered := unicode.IsDigit(first) && len(word) <= len("10.") && strings.HasSuffix(word, ".") && word != next
	switch {
	case len(text) < narrowest || strings.ContainsRune("•◦▪‣●○■–", first) || numbered:
		return false
	case unicode.IsLower(first):
		return true
	case unicode.IsDigit(last), 2*len(text) < column && !unspaced(last): // a row of a table, or of the contents
		return false
	}
	widest := 0
	for _, l := range lines[max(0, i-2):min(len(lines), i+3)] {
		if l.top == l.bottom {
			widest = max(widest, len(l.text))
		}
	}
	return (len(text)+min(len(word), narrowest))*100 >= widest*85
}

func startsLower(s string) bool {
	r, _ := utf8.DecodeRuneInString(s)
	return unicode.IsLower(r)
}

func unspaced(r rune) bool {
	return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai) || strings.ContainsRune("。，、", r)
}

func commonest(counts map[int]int) (value int) {
	most := 0
	for _, v := range slices.Sorted(maps.Keys(counts)) {
		if counts[v] > most {
			value, most = v, counts[v]
		}
	}
	return value
}

// mendHyphens decides, for each hyphen that ends a line, whether it split a word
// ("im-proving") or belongs to it ("first-class"). The rest of the document is
// the dictionary; where it is silent, its other hyphens show its habit.
func mendHyphens(pages []page) {
	const mark = string(wrapHyphen)
	inWord := func(r rune) bool { return unicode.IsLetter(r) || r == '-' || r == wrapHyphen }
	words := map[string]bool{}
	for _, p := range pages {
		for _, l := range p.lines {
			for word := range strings.FieldsFuncSeq(strings.ToLower(l.text), func(r rune) bool { return !inWord(r) }) {
				words[word] = true
			}
		}
	}
	splits := false
	for word := range words {
		splits = splits || strings.Contains(word, mark) && words[strings.ReplaceAll(word, mark, "")]
	}
	for _, p := range pages {
		for i, l := range p.lines {
			parts := strings.Split(l.text, mark)
			for j := range len(parts) - 1 {
				head := parts[j][len(strings.TrimRightFunc(parts[j], inWord)):]
				tail := strings.TrimSuffix(parts[j+1], strings.TrimLeftFunc(parts[j+1], inWord))
				if !words[strings.ToLower(head+tail)] && (!splits || !startsLower(tail) || words[strings.ToLower(head+"-"+tail)]) {
					parts[j] += "-"
				}
			}
			p.lines[i].text = strings.Join(parts, "")
		}
	}
}
