package gateway

import (
	"cmp"
	"context"

	"github.com/sluice/sluice/audit"
	"github.com/sluice/sluice/client"
	"github.com/sluice/sluice/nodes"
)

func (g *Gateway) query(c *call) (any, error) {
	var r client.QueryRequest
	if err := g.read(c, &r); err != nil {
		return nil, err
	}
	if err := cmp.Or(
		oneOf("route", r.Route, client.RouteAuto, client.RouteCorpus, client.RouteCloud),
		oneOf("online_provider", r.OnlineProvider, "grok", "claude"),
	); err != nil {
		return nil, err
	}
	q, err := g.question(c, r.SearchRequest)
	if err != nil {
		return nil, err
	}

	ctx, leave, err := g.queue.enter(c.Request.Context())
	if err != nil {
		return nil, err
	}
	defer leave()
	s, err := g.graph.Run(ctx, nodes.Request{
		Query:    q,
		Route:    r.Route,
		Consents: r.ConsentToken != "" || r.UserConfirmedOnline != nil && *r.UserConfirmedOnline,
		Record:   c.record,
		Commit: func(ctx context.Context, record audit.Record, failure error) error {
			leave() // the next question need not wait for this one's disk
			return c.commit(ctx, record, failure)
		},
	})
	if err != nil {
		return nil, err
	}
	return client.QueryResponse{
		Answer:             s.Answer,
		Grounded:           s.Grounded,
		Citations:          list(s.Citations),
		Notices:            list(s.Notices),
		Evidence:           s.Found.Evidence,
		ModelUsed:          s.ModelUsed,
		RetrievalMode:      client.Mode(s.Found.Mode),
		HitCount:           len(s.Found.Chunks),
		Sources:            convert(s.Found.Chunks, wireChunk),
		AvailableProviders: []string{},
	}, nil
}
