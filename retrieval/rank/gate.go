package rank

import (
	"slices"
)

// coverage returns the share of the focus that the texts have, with rare words counting more.
func (q *question) coverage(texts ...[]match) float64 {
	return q.share(func(w *word) bool {
		return slices.ContainsFunc(texts, func(matches []match) bool {
			return slices.ContainsFunc(matches, func(m match) bool { return m.word == w })
		})
	})
}

func (q *question) share(has func(*word) bool) float64 {
	var got, all float64
	for _, w := range q.words {
		if w.own {
			all += w.weight * w.rarity
			if has(w) {
				got += w.weight * w.rarity
			}
		}
	}
	if all == 0 {
		return 0
	}
	return got / all
}

func (r *search) guessLogit(h *hit) float64 {
	return 20*r.question.share(func(w *word) bool { return w.in(h.slot) }) - 10
}

func (r *search) judge(sentences []*sentence) float64 {
	if Dump == nil {
		return min(1, max(0, r.guessLogit(r.hits[0])/20+0.5))
	}
	q := r.question
	var ws, hs, ss []map[string]any
	for _, w := range q.words {
		id := 0
		if r.Models.Reranker != nil {
			id, _ = r.Models.Reranker.Rarity(w.text)
		}
		ws = append(ws, map[string]any{"t": w.text, "kind": w.kind, "own": w.own, "w": w.weight, "r": w.rarity, "df": len(w.postings), "id": id})
	}
	idx := func(ms []match) []int {
		out := []int{}
		for _, m := range ms {
			out = append(out, slices.Index(q.words, m.word))
		}
		return out
	}
	for _, h := range r.hits {
		rd := r.read(h)
		var sm [][]int
		for _, m := range rd.sentences {
			sm = append(sm, idx(m))
		}
		in := []int{}
		for i, w := range q.words {
			if w.in(h.slot) {
				in = append(in, i)
			}
		}
		hs = append(hs, map[string]any{"src": h.file.Source, "score": h.score, "logit": h.logit, "rr": h.reranked, "cos": r.cosine[h.slot], "bm": r.passage[h.slot], "in": in,
			"label": idx(rd.label), "sents": sm, "tog": q.together(append(slices.Clip(rd.sentences), rd.label)...)})
	}
	for _, s := range sentences {
		ss = append(ss, map[string]any{"place": s.place, "n": s.number, "cov": s.coverage, "logit": s.logit, "score": s.score, "plain": s.Plain, "kind": s.Kind, "tog": q.together(r.read(s.hit).sentences[s.number])})
	}
	Dump(map[string]any{"q": r.query.Text, "hist": len(r.query.History), "focus": q.spelledOut, "kw": q.keywords(), "lean": q.lean, "N": r.size.Passages, "words": ws, "hits": hs, "sents": ss, "notices": r.notices})
	return 1
}
