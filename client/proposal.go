package client

import (
	"cmp"
	"net/url"
	"strconv"
)

// The codes of the routes that change the soul and memory.
const (
	CodeFeatureOff       Code = "FEATURE_OFF"
	CodeInvalidReason    Code = "INVALID_REASON"
	CodeProposalRequired Code = "PROPOSAL_REQUIRED"
	CodeMemoryBadRequest Code = "MEMORY_BAD_REQUEST"
)

// ProposalStatus is where a proposal stands. It leaves Pending once.
type ProposalStatus string

// The statuses. AnyStatus is only for listing.
const (
	Pending   ProposalStatus = "pending"
	Applied   ProposalStatus = "applied"
	Rejected  ProposalStatus = "rejected"
	AnyStatus ProposalStatus = "all"
)

// Proposal is a change, described by a P, that waits for review or has had it.
type Proposal[P any] struct {
	Raw
	ID      int64          `json:"id"`
	Action  string         `json:"action"`
	Payload P              `json:"payload"`
	Reason  string         `json:"reason"`
	Status  ProposalStatus `json:"status"`
	// Base is the version that it was made against, and the only one that it applies to.
	Base int64  `json:"base_version"`
	Diff string `json:"diff"` // unified
	// Stale says that it is pending, and can no longer be applied.
	Stale          bool     `json:"stale"`
	InjectionFlags []string `json:"injection_flags"` // the filter's rules that it breaks
	CreatedAt      string   `json:"created_at"`
	ResolvedAt     *string  `json:"resolved_at"`
	ResolvedReason *string  `json:"resolved_reason"`
}

// Proposals is a page of proposals, newest first.
type Proposals[P any] struct {
	Raw
	Proposals []Proposal[P] `json:"proposals"`
}

// Decision applies or rejects a proposal.
type Decision struct {
	ProposalID int64  `json:"proposal_id"`
	Reason     string `json:"reason"`
}

// The size of a page, unless one is asked for, and the most that can be.
const (
	DefaultLimit = 100
	MaxLimit     = 500
)

// Page is a part of a list. A zero Limit means DefaultLimit.
type Page struct{ Limit, Offset int }

func (p Page) query(status ProposalStatus) string {
	q := url.Values{"limit": {strconv.Itoa(cmp.Or(p.Limit, DefaultLimit))}, "offset": {strconv.Itoa(p.Offset)}}
	if status != "" {
		q.Set("status", string(status))
	}
	return "?" + q.Encode()
}
