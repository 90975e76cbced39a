// Package rank orders the passages of an index for a question, judges whether
// they answer it, and picks the sentences that do.
//
// A search reads the question (question.go), decides which passages it may
// return (filter.go), scores them all by meaning and by keyword (signals.go),
// reads the best few closely (reading.go), and then weighs the evidence (gate.go)
// and quotes (quote.go). docs/retrieval.md has the reasons for each weight.
package rank

import (
	"cmp"
	"context"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/retrieval"
	"github.com/sluice/sluice/retrieval/index"
)

// Searcher searches one view of an index, on one goroutine.
type Searcher struct {
	View   *index.View
	Models Models
	Now    time.Time // what "last week" counts from
	// Current reports whether a file still has the text that was indexed.
	// Nothing of any other file is returned.
	Current func(*index.File) bool
}

// search is one run of a question.
type search struct {
	*Searcher
	query    retrieval.Query
	size     index.Size
	question *question
	looked   map[string]*word // by token
	allowed  []bool           // by slot; nil allows all
	*signals
	hits     []*hit // best first
	evidence float64
	quotes   []retrieval.Quote
	notices  []string
}

// Search ranks passages for q.
func (s *Searcher) Search(ctx context.Context, q retrieval.Query) (retrieval.Result, error) {
	r, err := s.run(ctx, q)
	if err != nil {
		return retrieval.Result{}, err
	}
	defer r.release()
	result := retrieval.Result{Mode: r.mode(), Evidence: r.evidence, Quotes: r.quotes, Notices: r.notices}
	for _, h := range r.hits {
		result.Chunks = append(result.Chunks, r.chunk(h))
	}
	return result, nil
}

// run returns a finished search, which the caller releases.
func (s *Searcher) run(ctx context.Context, q retrieval.Query) (*search, error) {
	const defaultTopK = 10
	q.TopK = min(cmp.Or(q.TopK, defaultTopK), retrieval.MaxTopK)
	r := &search{Searcher: s, query: q, size: s.View.Size(), looked: map[string]*word{}}
	if q.Mode == retrieval.Keyword {
		r.Searcher = &Searcher{s.View, Models{Reranker: s.Models.Reranker}, s.Now, s.Current}
	}
	r.signals = newSignals(r.size.Slots, len(s.View.Files()))
	if err := r.steps(ctx); err != nil {
		r.release()
		return nil, err
	}
	return r, nil
}

func (r *search) steps(ctx context.Context) (err error) {
	if err := r.readMessage(); err != nil {
		return err
	}
	if err := r.filter(); err != nil {
		return err
	}
	focus, aside := r.question.splitMessage(r.question.text)
	if err := r.score(focus, aside); err != nil {
		return err
	}
	if r.question.rambles() {
		if r.hits, err = r.gather(); err != nil {
			return err
		}
		focus, rest := r.narrow()
		if err := r.score(focus, strings.TrimSpace(aside+" "+rest)); err != nil {
			return err
		}
	}
	if err := r.requirePhrases(); err != nil {
		return err
	}
	if r.question.period != nil {
		return r.answerWithinPeriod(ctx)
	}
	return r.answer(ctx)
}

// answer ranks and judges the passages that are allowed.
func (r *search) answer(ctx context.Context) (err error) {
	r.evidence, r.quotes = 0, nil
	if r.hits, err = r.gather(); err != nil {
		return err
	}
	r.readClosely()
	r.spellOut()
	if err := r.rerank(ctx); err != nil {
		return err
	}
	r.hits = spread(r.hits, int(k("perfile", 3)))
	r.hits = r.hits[:min(len(r.hits), r.query.TopK)]
	if !r.query.Quote || len(r.hits) == 0 {
		return nil
	}
	sentences, err := r.weighSentences(ctx)
	if err != nil {
		return err
	}
	r.evidence, r.quotes = r.judge(sentences), r.quote(sentences)
	return nil
}

// spread halves the score of each file's passages after its first few, so that
// one long file leaves room for any other that is nearly as good.
func spread(hits []*hit, few int) []*hit {
	sortHits(hits)
	seen := map[*index.File]int{}
	for _, h := range hits {
		if seen[h.file]++; seen[h.file] > few {
			h.score /= 2
		}
	}
	sortHits(hits)
	return hits
}

// sortHits breaks ties by name, since slots depend on the order of indexing.
func sortHits(hits []*hit) {
	slices.SortFunc(hits, func(a, b *hit) int {
		if a.score != b.score {
			return cmp.Compare(b.score, a.score)
		}
		return cmp.Or(strings.Compare(a.file.Source, b.file.Source), cmp.Compare(a.slot, b.slot))
	})
}

func (r *search) mode() retrieval.Mode {
	switch {
	case len(r.hits) == 0:
		return retrieval.None
	case !r.semantic:
		return retrieval.Keyword
	case r.query.Mode == retrieval.Semantic:
		return retrieval.Semantic
	}
	return retrieval.Hybrid
}

func (r *search) chunk(h *hit) retrieval.Chunk {
	c := retrieval.Chunk{
		Source: h.file.Source, ChunkID: int(h.slot - h.file.First), SourceSHA256: hex.EncodeToString(h.file.SHA256[:]),
		Heading: strings.Join(h.Heading, " > "), Text: h.Text, Context: h.Context,
		StartLine: h.StartLine, EndLine: h.EndLine, Page: h.Page,
		StemTags: []string{}, Score: h.score,
	}
	if cosine := r.cosine[h.slot]; cosine != 0 {
		c.SemanticScore, c.SemanticRank = new(float64(cosine)), new(r.cosineRanks().of(cosine))
	}
	if bm25 := r.passage[h.slot]; bm25 > 0 {
		c.KeywordScore, c.KeywordRank = new(float64(bm25)), new(r.keywordRanks().of(bm25))
	}
	if h.reranked {
		c.RerankScore = new(h.logit)
	}
	const mostTags = 5
	for _, w := range r.question.words {
		if w.own && len(c.StemTags) < mostTags && w.in(h.slot) {
			c.StemTags = append(c.StemTags, w.stem(r.View.Language(h.slot)))
		}
	}
	return c
}
