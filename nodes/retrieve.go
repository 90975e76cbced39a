package nodes

import (
	"context"
	"slices"

	"github.com/sluice/sluice/graph"
)

func (o Options) retrieve(ctx context.Context, s *State, _ *graph.Step) error {
	o.Model.Prepare()
	q := s.Query
	q.Quote = true
	if choice, err := o.chooseNote(ctx, q); err != nil {
		return err
	} else if choice != nil {
		return o.readNote(ctx, s, *choice)
	}
	found, err := o.Corpus.Search(ctx, q)
	if err != nil {
		return err
	}
	s.Found, s.Notices = found, slices.Clone(found.Notices)
	return nil
}
