package share

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sluice/sluice/retrieval"
)

// One connection carries one call, as three JSON values: the owner's greeting,
// a request and a reply. While it works, the owner sends a space at each
// heartbeat, which JSON ignores. The client cancels by hanging up.
//
// Raise protocol with any change to these types or to those of retrieval that
// they hold: a field that an older owner ignored could widen a search.
const (
	protocol        = 1
	heartbeat       = 250 * time.Millisecond
	maxRequestBytes = 64 << 20
)

// greeting keeps its fields in every version.
type greeting struct {
	Protocol int
	PID      int
}

const (
	opSearch  = "search"
	opWhy     = "why"
	opRead    = "read"
	opStatus  = "status"
	opRefresh = "refresh"
)

type request struct {
	Op           string
	Source       string          `json:",omitzero"`
	Query        retrieval.Query `json:",omitzero"`
	First, Count int             `json:",omitzero"`
}

type reply struct {
	Result      retrieval.Result      `json:",omitzero"`
	Explanation retrieval.Explanation `json:",omitzero"`
	Note        retrieval.Note        `json:",omitzero"`
	Status      retrieval.Status      `json:",omitzero"`
	Error       *retrieval.Error      `json:",omitzero"` // with no Kind, it was another error
}

func (req request) run(ctx context.Context, c retrieval.Corpus) (r reply, err error) {
	switch req.Op {
	case opSearch:
		r.Result, err = c.Search(ctx, req.Query)
	case opWhy:
		r.Explanation, err = c.Why(ctx, req.Source, req.Query)
	case opRead:
		r.Note, err = c.Read(ctx, req.Source, req.First, req.Count)
	case opStatus:
		r.Status, err = c.Status(ctx)
	case opRefresh:
		err = c.Refresh(ctx)
	default:
		err = fmt.Errorf("a corpus has no operation %q", req.Op)
	}
	return r, err
}

func failure(err error) reply {
	if e, ok := errors.AsType[*retrieval.Error](err); ok {
		return reply{Error: e}
	}
	return reply{Error: &retrieval.Error{Message: err.Error()}}
}

// err undoes failure.
func (r reply) err() error {
	switch {
	case r.Error == nil:
		return nil
	case r.Error.Kind == "":
		return errors.New(r.Error.Message)
	}
	return r.Error
}
