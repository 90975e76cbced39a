package memory

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/retrieval"
)

// sourcePrefix and an id make a fact's source. No file has such a name, since
// every file of a corpus has an extension.
const sourcePrefix = "memory:fact:"

func factID(source string) (int64, bool) {
	digits, isFact := strings.CutPrefix(source, sourcePrefix)
	id, err := strconv.ParseInt(digits, 10, 64)
	return id, isFact && err == nil
}

func (f *fused) Read(ctx context.Context, source string, first, count int) (retrieval.Note, error) {
	id, isFact := factID(source)
	if !isFact {
		return f.Corpus.Read(ctx, source, first, count)
	}
	if err := f.memory.Book.Present(); err != nil {
		return retrieval.Note{}, err
	}
	x := f.memory.index
	x.Lock()
	defer x.Unlock()
	if err := x.update(ctx, f.memory.db); err != nil {
		return retrieval.Note{}, err
	}
	note := retrieval.Note{Total: len(x.facts[id])}
	for _, p := range x.facts[id] {
		if p.chunk.ChunkID >= first && len(note.Chunks) < count {
			note.Chunks = append(note.Chunks, placed(p.chunk, len(note.Chunks)))
		}
	}
	return note, nil
}

func (f *fused) Why(ctx context.Context, source string, q retrieval.Query) (retrieval.Explanation, error) {
	id, isFact := factID(source)
	if !isFact {
		return f.Corpus.Why(ctx, source, q)
	}
	found, err := readFacts(ctx, f.memory.db, `id = ? AND active = 1`, id)
	if err != nil {
		return retrieval.Explanation{}, err
	}
	hits, err := f.memory.search(ctx, q)
	e := retrieval.Explanation{Source: source}
	switch i := slices.IndexFunc(hits, func(h *hit) bool { return h.fact.ID == id }); {
	case len(found) == 0:
		e.Verdict, e.Reason = retrieval.Missing, "There is no such active fact. `sluice memory facts` lists them."
	case len(q.Scope) > 0 || !found[0].passes(q):
		e.Verdict, e.Reason = retrieval.OutOfScope, "The filters leave this fact out. A scope leaves out every fact."
	case i < 0 || i >= f.memory.config.RetrievalFusion.MaxHits:
		e.Verdict, e.Reason = retrieval.Outranked, "It is not among the facts nearest to the question. Use the fact's own words."
	default:
		e.Verdict, e.Reason = retrieval.Ranked, "It is among the facts nearest to the question."
		e.Rank, e.Best, e.Evidence = i+1, new(hits[i].chunk), hits[i].evidence()
	}
	return e, err
}
