package nodes

import (
	"context"

	"github.com/sluice/sluice/audit"
	"github.com/sluice/sluice/client"
	"github.com/sluice/sluice/retrieval"
)

// Request is one question, as the graph takes it.
type Request struct {
	Query retrieval.Query
	Route client.Route
	// Consents says that the caller agreed to a cloud call, or sent a token for one.
	Consents bool

	// Record is the request's audit record, as far as the caller knows it.
	Record audit.Record
	// Commit makes the finished record durable. failure is what stopped the
	// run, if anything, so that the caller can add how it will reply.
	Commit func(ctx context.Context, r audit.Record, failure error) error
}

// State is a request and what the nodes have made of it.
type State struct {
	Request
	Found   retrieval.Result
	Notices []string

	// Only guard_output sets these.
	Answer    string
	Citations []client.Citation
	Grounded  bool
	ModelUsed string

	quotes []retrieval.Quote // those that guard_input let through
	draft  draft
	rails  []audit.Label // the checks that withheld something
}

// draft is an answer that guard_output has yet to check.
type draft struct {
	model  string
	claims []claim
	// refusal is the answer when there are no claims.
	refusal string
}

// claim is a piece of an answer, and the quote that it rests on.
type claim struct {
	text  string
	quote retrieval.Quote
}

// The values of ModelUsed.
const (
	modelExtractive = "extractive"
	modelNone       = "none"
)
