package nodes

import (
	"context"
	"slices"

	"github.com/sluice/sluice/graph"
)

func (o Options) retrieve(ctx context.Context, s *State, _ *graph.Step) error {
	q := s.Query
	q.Quote = true
	found, err := o.Corpus.Search(ctx, q)
	if err != nil {
		return err
	}
	s.Found, s.Notices = found, slices.Clone(found.Notices)
	return nil
}
