package client

import "github.com/sluice/sluice/retrieval"

// Raw is a part of every response.
type Raw struct {
	// Body is the HTTP body as it was received.
	Body []byte `json:"-"`
}

func (r *Raw) keep(body []byte) { r.Body = body }

// Chunk is a passage with its scores. The RRF fields are CyClaw's and always
// null, since Sluice blends scores and not ranks.
type Chunk struct {
	retrieval.Chunk
	RRFScore           *float64 `json:"rrf_score"`
	RRFSemanticContrib *float64 `json:"rrf_semantic_contrib"`
	RRFKeywordContrib  *float64 `json:"rrf_keyword_contrib"`
}

// Citation is a quote that was checked against its passage. An answer's marker
// [n] names the nth.
type Citation struct {
	Source    string `json:"source"`
	Heading   string `json:"heading"`
	StartLine int    `json:"start_line"` // from 1
	EndLine   int    `json:"end_line"`   // inclusive
	Page      int    `json:"page,omitempty"`
	Quote     string `json:"quote"` // verbatim
}

// QueryResponse is the reply of POST /query. A question that the corpus does
// not answer is no error: Grounded is false, and Sources holds the nearest
// passages.
type QueryResponse struct {
	Raw
	Answer        string         `json:"answer"`
	Grounded      bool           `json:"grounded"`
	Citations     []Citation     `json:"citations"`
	Notices       []string       `json:"notices"`
	Evidence      float64        `json:"evidence"`
	ModelUsed     string         `json:"model_used"` // "extractive" or "none"
	RetrievalMode retrieval.Mode `json:"retrieval_mode"`
	HitCount      int            `json:"hit_count"`
	Sources       []Chunk        `json:"sources"`

	// These are CyClaw's. They are empty while no language model takes part.
	LLMModel           *string  `json:"llm_model"`
	NeedsConfirm       bool     `json:"needs_confirm"`
	ConfirmMessage     *string  `json:"confirm_message"`
	AvailableProviders []string `json:"available_providers"`
	Error              *string  `json:"error"`
}

// SearchResponse is the reply of POST /search.
type SearchResponse struct {
	Raw
	Chunks        []Chunk        `json:"chunks"`
	Notices       []string       `json:"notices"`
	Evidence      float64        `json:"evidence"`
	RetrievalMode retrieval.Mode `json:"retrieval_mode"`
}

// WhyResponse is the reply of POST /why.
type WhyResponse struct {
	Raw
	retrieval.Explanation
	Threshold float64 `json:"threshold"` // the evidence that an answer needs
}

// IndexStatus is the reply of GET /index/status and POST /index/build. Without
// a credential it holds only the state and the counts.
type IndexStatus struct {
	Raw
	retrieval.Status
}

// Health is the reply of GET /health.
type Health struct {
	Raw
	Status          string             `json:"status"` // "ok" or "degraded"
	Services        map[string]Service `json:"services"`
	IndexReady      bool               `json:"index_ready"`
	GraphReady      bool               `json:"graph_ready"`
	Mode            string             `json:"mode"`
	GraphTimeoutSec int                `json:"graph_timeout_sec"`
	Version         string             `json:"version"`
	CorpusPath      string             `json:"corpus_path,omitempty"` // only with a credential
}

// Service is the health of one part of the gateway.
type Service struct {
	Healthy   bool    `json:"healthy"`
	LatencyMS float64 `json:"latency_ms"`
	Error     *string `json:"error"`
}
