package client

import (
	"context"
	"net/http"
)

// Soul is the reply of GET /soul and POST /soul/reload: the approved persona.
type Soul struct {
	Raw
	Status  string   `json:"status,omitempty"` // "reloaded"
	Soul    string   `json:"soul"`
	Version int64    `json:"version"`
	SHA256  string   `json:"sha256"`
	Source  string   `json:"source"` // the path of its file
	Drift   *Drift   `json:"drift"`
	Notices []string `json:"notices"`
}

// Drift is an edit of the soul's file that nobody has approved.
type Drift struct {
	Text    string `json:"text"`
	Diff    string `json:"diff"`              // from the approved soul
	Problem string `json:"problem,omitempty"` // why it cannot be accepted as it is
}

// SoulChange is what a proposal for the soul holds.
type SoulChange struct {
	NewSoul string `json:"new_soul,omitzero"`
}

// SoulProposeRequest is the body of POST /soul/propose.
type SoulProposeRequest struct {
	SoulChange
	Reason string `json:"reason"`
}

// SoulApplyRequest is the body of POST /soul/apply. It names a proposal by its
// text or by its id.
type SoulApplyRequest struct {
	SoulProposeRequest
	ProposalID int64 `json:"proposal_id,omitzero"`
}

// SoulRestoreRequest is the body of POST /soul/restore, which may be left out.
type SoulRestoreRequest struct {
	Version int64  `json:"version,omitzero"` // zero means the one before the current one
	Reason  string `json:"reason,omitzero"`
}

// SoulProposed is the reply of POST /soul/propose.
type SoulProposed struct {
	Raw
	Status             string   `json:"status"` // "proposed"
	ProposalID         int64    `json:"proposal_id"`
	Base               int64    `json:"base_version"`
	Diff               string   `json:"diff"`
	InjectionFlags     []string `json:"injection_flags"`
	InjectionFlagCount int      `json:"injection_flag_count"`
	Reason             string   `json:"reason"`
	SafeToApply        bool     `json:"safe_to_apply"`
	ProposedSoul       string   `json:"proposed_soul"`
	CurrentSHA         string   `json:"current_sha"`
	ProposedSHA        string   `json:"proposed_sha"`
}

// SoulApplied is the reply of POST /soul/apply and POST /soul/restore.
type SoulApplied struct {
	Raw
	Status  string   `json:"status"` // "applied"
	Version int64    `json:"version"`
	SHA256  string   `json:"sha256"`
	Notices []string `json:"notices"`
}

// SoulVersion is a soul that was approved.
type SoulVersion struct {
	Version   int64  `json:"version"`
	Soul      string `json:"soul"`
	SHA256    string `json:"sha256"`
	Diff      string `json:"diff"` // from the version before
	Reason    string `json:"reason"`
	CreatedAt string `json:"created_at"`
}

// SoulHistory is the reply of GET /soul/history: a page of versions, newest first.
type SoulHistory struct {
	Raw
	Versions []SoulVersion `json:"versions"`
}

// Soul returns the approved soul, and any edit of its file that is not approved.
func (c *Client) Soul(ctx context.Context) (*Soul, error) {
	return call[Soul](ctx, c, http.MethodGet, "/soul", nil)
}

// SoulHistory lists the versions of the soul.
func (c *Client) SoulHistory(ctx context.Context, p Page) (*SoulHistory, error) {
	return call[SoulHistory](ctx, c, http.MethodGet, "/soul/history"+p.query(""), nil)
}

// SoulProposals lists the proposals for the soul that have a status.
func (c *Client) SoulProposals(ctx context.Context, status ProposalStatus, p Page) (*Proposals[SoulChange], error) {
	return call[Proposals[SoulChange]](ctx, c, http.MethodGet, "/soul/proposals"+p.query(status), nil)
}

// SoulPropose stores a new soul for review. It changes nothing else.
func (c *Client) SoulPropose(ctx context.Context, r SoulProposeRequest) (*SoulProposed, error) {
	return call[SoulProposed](ctx, c, http.MethodPost, "/soul/propose", r)
}

// SoulApply applies a proposal that was made against the current version.
func (c *Client) SoulApply(ctx context.Context, r SoulApplyRequest) (*SoulApplied, error) {
	return call[SoulApplied](ctx, c, http.MethodPost, "/soul/apply", r)
}

// SoulReject rejects a proposal for the soul.
func (c *Client) SoulReject(ctx context.Context, d Decision) (*Proposal[SoulChange], error) {
	return call[Proposal[SoulChange]](ctx, c, http.MethodPost, "/soul/reject", d)
}

// SoulRestore makes the text of an earlier version the newest.
func (c *Client) SoulRestore(ctx context.Context, r SoulRestoreRequest) (*SoulApplied, error) {
	return call[SoulApplied](ctx, c, http.MethodPost, "/soul/restore", r)
}
