package nodes

import (
	"context"
	"fmt"

	"github.com/sluice/sluice/audit"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/retrieval"
)

// guardInput keeps text that addresses an assistant out of the answer, since
// anyone may have written a file, and an answer is often read by a model. The
// passage stays among the sources, unchanged.
func (o Options) guardInput(_ context.Context, s *State, step *graph.Step) error {
	for _, q := range s.Found.Quotes {
		rule, blocked := o.screen(q)
		if !blocked {
			s.quotes = append(s.quotes, q)
			continue
		}
		s.rails = append(s.rails, audit.Label(rule))
		s.Notices = append(s.Notices, fmt.Sprintf(
			"A quote from %s was left out, because it reads as an instruction to an assistant (filter rule %s).", s.place(q), rule))
	}
	step.Set(admitted, len(s.quotes) > 0)
	return nil
}

// screen checks both forms of a quote: markup can break up an instruction, and
// can hide one from a reader.
func (o Options) screen(q retrieval.Quote) (rule string, blocked bool) {
	if o.Filter == nil {
		return "", false
	}
	if rule, blocked = o.Filter.Check(q.Plain); blocked || q.Text == q.Plain {
		return rule, blocked
	}
	return o.Filter.Check(q.Text)
}

// chunk returns the passage that q claims to be from, or an empty one.
func (s *State) chunk(q retrieval.Quote) retrieval.Chunk {
	if q.Chunk < 0 || q.Chunk >= len(s.Found.Chunks) {
		return retrieval.Chunk{}
	}
	return s.Found.Chunks[q.Chunk]
}

// place says where q is, for a notice.
func (s *State) place(q retrieval.Quote) string {
	switch c := s.chunk(q); {
	case c.Source == "":
		return "an unknown passage"
	case c.Page > 0:
		return fmt.Sprintf("%s, page %d", c.Source, c.Page)
	default:
		return fmt.Sprintf("%s:%d", c.Source, q.StartLine)
	}
}
