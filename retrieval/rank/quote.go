package rank

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sluice/sluice/retrieval"
	"github.com/sluice/sluice/retrieval/markdown"
)

const (
	passagesQuoted = 3
	sentencesRead  = 6 // by the reranker
	mostQuotes     = 3
	longEnough     = 300 // characters
	nearlyAsGood   = 0.75
)

// sentence is a sentence of one of the best passages, weighed as an answer.
type sentence struct {
	markdown.Sentence
	hit      *hit
	place    int // of hit, among the hits
	number   int // in its passage
	coverage float64
	together float64
	logit    float64
	score    float64
}

// weighSentences returns the likeliest answers, best first.
func (r *search) weighSentences(ctx context.Context) ([]*sentence, error) {
	q := r.question
	var all []*sentence
	for place, h := range r.hits[:min(len(r.hits), passagesQuoted)] {
		reading := r.read(h)
		for number, plain := range h.Sentences {
			s := &sentence{Sentence: plain, hit: h, place: place, number: number}
			s.coverage = q.coverage(reading.sentences[number], reading.label)
			s.together = q.together(reading.sentences[number])
			s.score = s.coverage + 0.3*s.together + h.score - r.hits[0].score
			if s.Kind == markdown.Heading || s.Kind == markdown.TableHeader {
				s.score -= 0.5
			}
			all = append(all, s)
		}
	}
	byScore := func(a, b *sentence) int { return cmp.Compare(b.score, a.score) }
	slices.SortStableFunc(all, byScore)
	all = all[:min(len(all), sentencesRead)]

	err := onEveryCore(ctx, all, func(s *sentence) (err error) {
		if s.logit = s.hit.logit; s.hit.reranked && len(s.hit.Sentences) > 1 {
			s.logit, err = r.Models.Reranker.Score(q.spelledOut, s.Plain)
		}
		s.score += 0.1 * s.logit
		return err
	})
	slices.SortStableFunc(all, byScore)
	return all, err
}

// quote takes the best sentences, while they are nearly as good as the first and the answer is short.
func (r *search) quote(sentences []*sentence) (quotes []retrieval.Quote) {
	length := 0
	for _, s := range sentences {
		if len(quotes) == mostQuotes || length > longEnough || s.score < sentences[0].score-nearlyAsGood {
			break
		}
		q := quoteFrom(s.hit, s.place, s.number)
		if !slices.ContainsFunc(quotes, func(have retrieval.Quote) bool { return repeats(have, q) }) {
			quotes = append(quotes, q)
			length += utf8.RuneCountInString(q.Plain)
		}
	}
	return quotes
}

func repeats(a, b retrieval.Quote) bool {
	return strings.Contains(a.Plain, b.Plain) || strings.Contains(b.Plain, a.Plain)
}

// quoteFrom quotes a sentence with what it introduces: "To restore it, run:" is no answer alone.
func quoteFrom(h *hit, place, number int) retrieval.Quote {
	first := h.Sentences[number]
	plain, end := first.Plain, first.End
	for _, next := range introduced(h.Passage, number) {
		between := " "
		if lineEnds(h.Text[end:next.Start]) > 0 {
			between = "\n"
		}
		plain, end = plain+between+next.Plain, next.End
	}
	return h.span(place, first.Start, end, plain)
}

func (h *hit) span(place, start, end int, plain string) retrieval.Quote {
	text := h.Text[start:end]
	line := h.StartLine + lineEnds(h.Text[:start])
	return retrieval.Quote{Chunk: place, Text: text, Plain: plain, StartLine: line, EndLine: line + lineEnds(text)}
}

var listItem = regexp.MustCompile(`(?m)^[\s>]*([-+*]|\d+[.)])\s`)

// introduced returns the code, list or table after a sentence that ends in a
// colon, or the reply to one that asks.
func introduced(p *markdown.Passage, number int) []markdown.Sentence {
	lead, rest := p.Sentences[number], p.Sentences[number+1:]
	last, _ := utf8.DecodeLastRuneInString(lead.Plain)
	colon := last == ':' || last == '：'
	if len(rest) == 0 || lead.Kind != markdown.Prose || !colon && last != '?' && last != '？' && rest[0].Kind != markdown.Code {
		return nil
	}
	n := 1
	for ; n < len(rest) && (colon || rest[n].Kind == markdown.Code); n++ {
		between := p.Text[rest[n-1].End:rest[n].Start]
		sameKind := rest[n].Kind == rest[0].Kind || rest[n].Kind == markdown.TableRow
		newParagraph := rest[n].Kind == markdown.Prose && lineEnds(between) > 1 && !listItem.MatchString(between+" ")
		if !sameKind || newParagraph {
			break
		}
	}
	return rest[:n]
}

// opening quotes the first prose of a passage.
func opening(h *hit, place int) retrieval.Quote {
	return quoteFrom(h, place, max(0, slices.IndexFunc(h.Sentences, func(s markdown.Sentence) bool { return s.Kind == markdown.Prose })))
}

func lineEnds(text string) int {
	return strings.Count(text, "\n") + strings.Count(text, "\r") - strings.Count(text, "\r\n")
}
