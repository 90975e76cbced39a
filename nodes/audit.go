package nodes

import (
	"context"

	"github.com/sluice/sluice/audit"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/retrieval"
)

// audit ends every run. If the record cannot be made durable the run fails, and
// its answer is never shown.
func (o Options) audit(ctx context.Context, s *State, step *graph.Step) error {
	if _, err := step.Use(graph.Write); err != nil {
		return err
	}
	r := s.Record
	for _, node := range step.Path() {
		r.Path = append(r.Path, audit.Label(node))
	}
	if step.Failure() == nil {
		o.Describe(&r, s.Found)
		r.Evidence = new(audit.Score(s.Found.Evidence))
		r.ModelUsed, r.Grounded = audit.Label(s.ModelUsed), s.Grounded
		r.GuardrailRails, r.GuardrailBlocked = s.rails, len(s.rails) > 0 && !s.Grounded
	}
	return s.Commit(ctx, r, step.Failure())
}

// Describe adds to r what a search found, with every passage that is shown.
func (o Options) Describe(r *audit.Record, found retrieval.Result) {
	r.RetrievalMode, r.HitCount = audit.Label(found.Mode), len(found.Chunks)
	r.Sources = make([]audit.Source, len(found.Chunks))
	for i := range found.Chunks {
		c := &found.Chunks[i]
		r.Sources[i] = audit.Source{
			File:          audit.File{Corpus: o.CorpusID, Source: c.Source, SHA256: c.SourceSHA256},
			ChunkID:       c.ChunkID,
			Score:         (*audit.Score)(&c.Score),
			SemanticScore: (*audit.Score)(c.SemanticScore),
			KeywordScore:  (*audit.Score)(c.KeywordScore),
			RerankScore:   (*audit.Score)(c.RerankScore),
		}
	}
	if len(r.Sources) > 0 {
		r.TopScore = r.Sources[0].Score
	}
}
