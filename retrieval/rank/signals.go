package rank

import (
	"math"
	"slices"
	"sync"

	"github.com/sluice/sluice/internal/terms"
	"github.com/sluice/sluice/retrieval"
	"github.com/sluice/sluice/retrieval/index"
)

// signals scores every passage and file of the index.
type signals struct {
	cosine  []float32 // by slot; 0 where there is no vector to compare
	passage []float32 // BM25, by slot
	file    []float32 // BM25, by file number
	fused   []float32 // by slot; 0 for a passage that is not allowed

	semantic bool // some passage has a cosine
	scale    scale

	scratch                   []float32
	cosineRanks, keywordRanks func() ranks
}

// The slices are megabytes long in a large corpus.
var signalPool = sync.Pool{New: func() any { return new(signals) }}

func newSignals(slots, files int) *signals {
	s := signalPool.Get().(*signals)
	zeroed := func(old []float32, n int) []float32 { return append(old[:0], make([]float32, n)...) }
	*s = signals{
		cosine: zeroed(s.cosine, slots), passage: zeroed(s.passage, slots), file: zeroed(s.file, files),
		fused: zeroed(s.fused, slots), scratch: zeroed(s.scratch, max(slots, files)),
	}
	return s
}

func (s *signals) release() { signalPool.Put(s) }

// score sets the signals for a focus.
func (r *search) score(focus, aside string) error {
	if err := r.setFocus(focus, aside); err != nil {
		return err
	}
	clear(r.cosine)
	clear(r.passage)
	clear(r.file)
	clear(r.scratch)
	r.scoreKeywords()
	r.cosineRanks = sync.OnceValue(func() ranks { return r.ranksIn(r.cosine) })
	r.keywordRanks = sync.OnceValue(func() ranks { return r.ranksIn(r.passage) })
	return r.scoreMeaning()
}

// scoreKeywords computes textbook BM25 for passages, and for files as the sum of their passages.
func (r *search) scoreKeywords() {
	v, files := r.View, r.View.Files()
	const k1, b = 1.2, 0.75
	perPassageWord := b * float32(r.size.Passages) / float32(max(r.size.Words, 1))
	perFileWord := b * float32(r.size.Files) / float32(max(r.size.Words, 1))
	counts := r.scratch
	var holders []int
	for _, w := range r.question.words {
		weight := float32(w.weight * idf(len(w.postings), r.size.Passages))
		holders = holders[:0]
		for _, p := range w.postings {
			n, number := float32(p.Count), v.Number(p.Slot)
			r.passage[p.Slot] += weight * n * (k1 + 1) / (n + k1*(1-b+perPassageWord*float32(v.Length(p.Slot))))
			if counts[number] == 0 {
				holders = append(holders, number)
			}
			counts[number] += n
		}
		weight = float32(w.weight * idf(len(holders), r.size.Files))
		for _, number := range holders {
			n := counts[number]
			r.file[number] += weight * n * (k1 + 1) / (n + k1*(1-b+perFileWord*float32(files[number].Length)))
			counts[number] = 0
		}
	}
}

func idf(holders, all int) float64 {
	return math.Log(1 + (float64(all-holders)+0.5)/(float64(holders)+0.5))
}

// scoreMeaning compares the question with each passage, by the model that embedded that passage.
func (r *search) scoreMeaning() error {
	q := r.question
	// To the English model another language is noise, which drags good keyword results down.
	if r.Models.English != nil && q.language == terms.English {
		if err := r.addCosines(r.Models.English, true); err != nil {
			return err
		}
	}
	if r.Models.Multilingual != nil {
		return r.addCosines(r.Models.Multilingual, false)
	}
	return nil
}

func (r *search) addCosines(model Embedder, english bool) error {
	q := r.question
	share := 0.0 // of the background
	if q.background != "" {
		share = backgroundShare.at(q.lean)
	}
	for _, part := range []struct {
		text  string
		share float64
	}{{q.focus, 1 - share}, {q.background, share}} {
		if part.share == 0 {
			continue
		}
		vector, err := model.Embed(part.text)
		if err != nil {
			return err
		}
		r.View.Cosines(r.scratch, &vector)
		for slot := range r.cosine {
			if (r.View.Language(index.Slot(slot)) == terms.English) == english {
				r.cosine[slot] += float32(part.share) * r.scratch[slot]
			}
		}
	}
	return nil
}

// scale puts the signals on one footing: each is 1 for its best allowed passage,
// and 0 for a passage that has nothing to do with the question.
type scale struct {
	meaning, passage, file   float32 // weight for each unit
	keywordsInPlaceOfMeaning float32
}

// parts returns what meaning, the passage's keywords and its file's add to a score.
func (s *scale) parts(cosine, passage, file float32) (float32, float32, float32) {
	meaning := max(0, cosine) * s.meaning
	if cosine == 0 {
		meaning = passage * s.keywordsInPlaceOfMeaning
	}
	return meaning, passage * s.passage, file * s.file
}

// eachFile visits every file, with the slots of its passages.
func (r *search) eachFile(visit func(number int, first, end index.Slot)) {
	for number, f := range r.View.Files() {
		if f != nil {
			visit(number, f.First, f.First+index.Slot(f.Count))
		}
	}
}

func (r *search) allows(s index.Slot) bool { return r.allowed == nil || r.allowed[s] }

// fuse sets the fused score of every allowed passage.
func (r *search) fuse() {
	var topCosine, topPassage, topFile float32
	r.eachFile(func(number int, first, end index.Slot) {
		for s := first; s < end; s++ {
			if r.allows(s) {
				if r.cosine[s] > topCosine {
					topCosine = r.cosine[s]
				}
				if r.passage[s] > topPassage {
					topPassage = r.passage[s]
				}
				if r.file[number] > topFile {
					topFile = r.file[number]
				}
			}
		}
	})
	r.semantic = topCosine > 0

	meaning, passage, file := float32(0.5), float32(0.25), float32(0.25)
	if r.query.Mode == retrieval.Semantic && r.semantic {
		meaning, passage, file = 1, 0, 0
	}
	const tiny = 1e-6
	r.scale = scale{
		meaning: meaning / max(topCosine, tiny),
		passage: passage / max(topPassage, tiny), file: file / max(topFile, tiny),
		keywordsInPlaceOfMeaning: 0.8 * meaning / max(topPassage, tiny),
	}
	clear(r.fused)
	r.eachFile(func(number int, first, end index.Slot) {
		for s := first; s < end; s++ {
			// A passage that has nothing of its own does not rank on its file's words.
			if r.allows(s) && (r.cosine[s] != 0 || r.passage[s] > 0) {
				a, b, c := r.scale.parts(r.cosine[s], r.passage[s], r.file[number])
				r.fused[s] = a + b + c + tiny
			}
		}
	})
}

// ranks is the scores of one signal that are at least as high as some hit's, ascending.
type ranks []float32

func (r *search) ranksIn(scores []float32) ranks {
	lowest := float32(math.Inf(1))
	for _, h := range r.hits {
		if score := scores[h.slot]; score != 0 {
			lowest = min(lowest, score)
		}
	}
	var above ranks
	for s, score := range scores {
		if score >= lowest && r.fused[s] > 0 {
			above = append(above, score)
		}
	}
	slices.Sort(above)
	return above
}

// of returns how many passages score higher.
func (r ranks) of(score float32) int {
	i, _ := slices.BinarySearch(r, math.Nextafter32(score, math.MaxFloat32))
	return len(r) - i
}
