package gateway

import (
	"cmp"
	"context"
	"fmt"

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

	ctx, ticket, err := g.queue.enter(c.Request.Context())
	if err != nil {
		return nil, err
	}
	defer ticket.leave()
	request := nodes.Request{
		Query:    q,
		Route:    r.Route,
		Consents: r.ConsentToken != "" || r.UserConfirmedOnline != nil && *r.UserConfirmedOnline,
		Decided:  r.UserConfirmedOnline != nil,
		Record:   c.record,
		Searched: ticket.yield, // so that a slow model holds up no search
		Announce: c.announce,
		Commit: func(ctx context.Context, record audit.Record, failure error) error {
			ticket.yield() // the next question need not wait for this one's disk
			return c.commit(ctx, record, failure)
		},
	}
	if r.Stream {
		c.stream = &stream{call: c}
		request.Stream = c.stream.send
	}
	s, err := g.graph.Run(ctx, request)
	if err != nil {
		return nil, err
	}
	response := wireAnswer(&s)
	g.remember(c, q.Text, &response)
	if r.Stream {
		c.stream.complete(&response)
	}
	return response, nil
}

// announce records that a prompt is about to leave for a model, which may be on another host.
func (c *call) announce(ctx context.Context, r audit.Record) error {
	r.Event = "rag_query_prompt"
	if _, err := c.log.Append(ctx, r); err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("%w: %w", errAuditUnavailable, err))
	}
	c.announced = true
	return nil
}
