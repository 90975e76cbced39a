package rank

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/sluice/sluice/retrieval"
	"github.com/sluice/sluice/retrieval/markdown"
)

// sentence is a sentence of one of the best passages, weighed as an answer.
type sentence struct {
	markdown.Sentence
	hit      *hit
	place    int // of hit, among the hits
	number   int // in its passage
	coverage float64
	logit    float64
	score    float64
}

// weighSentences returns the likeliest answers, best first.
func (r *search) weighSentences(ctx context.Context) ([]*sentence, error) {
	q := r.question
	var all []*sentence
	for place, h := range r.hits[:min(len(r.hits), int(k("qpass", 3)))] {
		reading := r.read(h)
		for number, plain := range h.Sentences {
			s := &sentence{Sentence: plain, hit: h, place: place, number: number}
			s.coverage = q.coverage(reading.sentences[number], reading.label)
			s.score = s.coverage + k("qtog", 0.3)*q.together(reading.sentences[number]) + k("qhit", 1)*(h.score-r.hits[0].score)
			if s.Kind == markdown.Heading || s.Kind == markdown.TableHeader {
				s.score -= 0.5
			}
			all = append(all, s)
		}
	}
	byScore := func(a, b *sentence) int { return cmp.Compare(b.score, a.score) }
	slices.SortStableFunc(all, byScore)
	all = all[:min(len(all), int(k("qdepth", 8)))]

	err := onEveryCore(ctx, all, func(s *sentence) (err error) {
		if s.logit = s.hit.logit; s.hit.reranked && len(s.hit.Sentences) > 1 {
			text := s.Plain
			if k("qtitle", 0) > 0 {
				text = r.titled(s.hit, text)
			}
			s.logit, err = r.Models.Reranker.Score(q.asked(), text)
		}
		s.score += k("qlogit", 0.1) * s.logit
		return err
	})
	slices.SortStableFunc(all, byScore)
	return all, err
}

// quote takes the best sentences, while they are nearly as good as the first and the answer is short.
func (r *search) quote(sentences []*sentence) (quotes []retrieval.Quote) {
	length := 0
	for _, s := range sentences {
		if len(quotes) == int(k("qmost", 3)) || length > int(k("qlen", 300)) || s.score < sentences[0].score-k("qgap", 1) {
			break
		}
		if slices.ContainsFunc(quotes, func(q retrieval.Quote) bool { return q.Plain == s.Plain }) {
			continue
		}
		text := s.hit.Text[s.Start:s.End]
		first := s.hit.StartLine + lineEnds(s.hit.Text[:s.Start])
		quotes = append(quotes, retrieval.Quote{Chunk: s.place, Text: text, Plain: s.Plain, StartLine: first, EndLine: first + lineEnds(text)})
		length += len([]rune(s.Plain))
	}
	return quotes
}

func lineEnds(text string) int {
	return strings.Count(text, "\n") + strings.Count(text, "\r") - strings.Count(text, "\r\n")
}

func opening(h *hit, place int) retrieval.Quote {
	s := h.Sentences[max(0, slices.IndexFunc(h.Sentences, func(s markdown.Sentence) bool { return s.Kind == markdown.Prose }))]
	text := h.Text[s.Start:s.End]
	first := h.StartLine + lineEnds(h.Text[:s.Start])
	return retrieval.Quote{Chunk: place, Text: text, Plain: s.Plain, StartLine: first, EndLine: first + lineEnds(text)}
}
