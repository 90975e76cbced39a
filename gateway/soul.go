package gateway

import (
	"net/http"

	"github.com/sluice/sluice/client"
)

func (g *Gateway) soulRoutes() []route {
	on := g.feature(g.soul != nil, "personality.enabled")
	routes := []route{
		{http.MethodGet, "/soul", "soul_read", on, g.soulRead("")},
		{http.MethodPost, "/soul/reload", "soul_reload", on, g.soulRead("reloaded")},
		{http.MethodGet, "/soul/history", "soul_history", on, paged(g.soulHistory)},
		{http.MethodGet, "/soul/proposals", "soul_proposals", on, proposals(g.soulProposals)},
		{http.MethodPost, "/soul/propose", "soul_propose", on, withBody(g, g.soulPropose)},
		{http.MethodPost, "/soul/apply", "soul_apply", on, withBody(g, g.soulApply)},
		{http.MethodPost, "/soul/reject", "soul_reject", on, withBody(g, g.soulReject)},
		{http.MethodPost, "/soul/restore", "soul_restore", on, g.soulRestore},
	}
	for i, r := range routes {
		routes[i].handle = governed(client.CodeValidation, client.CodeProposalRequired, r.handle)
	}
	return routes
}

// soulRead serves a reload too: every read is fresh, and none approves an edit.
func (g *Gateway) soulRead(status string) func(*call) (any, error) {
	return func(c *call) (any, error) {
		s, err := g.soul.Current(c.Request.Context())
		s.Status = status
		return s, err
	}
}

func (g *Gateway) soulHistory(c *call, page client.Page) (any, error) {
	versions, err := g.soul.History(c.Request.Context(), page)
	return client.SoulHistory{Versions: versions}, err
}

func (g *Gateway) soulProposals(c *call, status client.ProposalStatus, page client.Page) ([]client.Proposal[client.SoulChange], error) {
	return g.soul.Proposals(c.Request.Context(), status, page)
}

func (g *Gateway) soulPropose(c *call, r client.SoulProposeRequest) (any, error) {
	return g.soul.Propose(c.Request.Context(), r, c.recordChange)
}

func (g *Gateway) soulApply(c *call, r client.SoulApplyRequest) (any, error) {
	return g.soul.Apply(c.Request.Context(), r, c.recordChange)
}

func (g *Gateway) soulReject(c *call, d client.Decision) (any, error) {
	return g.soul.Reject(c.Request.Context(), d, c.recordChange)
}

func (g *Gateway) soulRestore(c *call) (any, error) {
	var r client.SoulRestoreRequest
	if c.Request.ContentLength != 0 {
		if err := g.read(c, &r); err != nil {
			return nil, err
		}
	}
	return g.soul.Restore(c.Request.Context(), r, c.recordChange)
}
