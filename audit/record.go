package audit

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"math"
	"slices"
)

// Record is one event. Only Event is required. No field can hold prose: see
// Label, Fingerprint and File.
//
// The fields stand in the order of their JSON names, which makes the encoding
// canonical. A field may be added, but never renamed or given a new meaning.
type Record struct {
	Change Change `json:"change,omitzero"`
	// Count is set by the log when the record stands for several refusals.
	Count int   `json:"count,omitempty"`
	Error Label `json:"error,omitempty"` // a code, never a message
	Event Label `json:"event"`
	// Evidence is what the gate compared with its threshold.
	Evidence         *Score  `json:"evidence,omitempty"`
	Grounded         bool    `json:"grounded,omitempty"`
	GuardrailBlocked bool    `json:"guardrail_blocked,omitempty"`
	GuardrailRails   []Label `json:"guardrail_rails,omitempty"` // the rules that fired
	HitCount         int     `json:"hit_count,omitempty"`
	LLMModel         Label   `json:"llm_model,omitempty"` // the model that was sent a prompt
	Method           Label   `json:"method,omitempty"`
	ModelUsed        Label   `json:"model_used,omitempty"`
	// Path is the nodes of the graph that ran, in order.
	Path          []Label     `json:"path,omitempty"`
	Principal     Label       `json:"principal,omitempty"`
	QueryHash     Fingerprint `json:"query_hash,omitzero"`
	RequestID     Label       `json:"request_id,omitempty"`
	RetrievalMode Label       `json:"retrieval_mode,omitempty"`
	// Route is the pattern that matched, never the URL that the client sent.
	Route Label `json:"route,omitempty"`
	// Seq is set by the log: the record's place, from 0.
	Seq     int64    `json:"seq"`
	Sources []Source `json:"sources,omitempty"` // everything that was shown
	Status  int      `json:"status,omitempty"`
	// Timestamp is set by the log, in UTC with microseconds.
	Timestamp Label  `json:"timestamp"`
	TopScore  *Score `json:"top_score,omitempty"`
	// Version is set by the log: the format of this record.
	Version int `json:"v"`
	// Withheld counts the sentences of a model that failed their check.
	Withheld int `json:"withheld,omitempty"`
}

const (
	version    = 1
	timeLayout = "2006-01-02T15:04:05.000000Z"
)

// Change is a step in changing something that is governed, such as the soul.
type Change struct {
	Action Label `json:"action,omitempty"`
	// Base is the version that the change was made against.
	Base        int64       `json:"base_version,omitempty"`
	ContentHash Fingerprint `json:"content_hash,omitzero"`
	Proposal    int64       `json:"proposal_id,omitempty"`
	ReasonHash  Fingerprint `json:"reason_hash,omitzero"`
	// Result is what applying it made: a version of the soul, or a fact's id.
	Result int64 `json:"result,omitempty"`
}

// Source is a passage, or a whole file, that was shown.
type Source struct {
	ChunkID int `json:"chunk_id"`
	// File goes into the table that can be erased, and the record gets its ID.
	File          File   `json:"-"`
	KeywordScore  *Score `json:"keyword_score,omitempty"`
	RerankScore   *Score `json:"rerank_score,omitempty"`
	Score         *Score `json:"score,omitempty"`
	SemanticScore *Score `json:"semantic_score,omitempty"`
	// ID is set by the log. Log.Resolve turns it back into File.
	ID Label `json:"source"`
}

// Score is a number that is recorded to six decimal places, or as null if it
// is not finite. A *float64 converts to a *Score.
type Score float64

// MarshalJSON implements json.Marshaler.
func (s Score) MarshalJSON() ([]byte, error) {
	rounded := math.Round(float64(s)*1e6) / 1e6
	switch {
	case math.IsNaN(rounded) || math.IsInf(rounded, 0):
		return []byte("null"), nil
	case rounded == 0: // also -0
		return []byte("0"), nil
	}
	return json.Marshal(rounded)
}

// Label is a name that the program chose, such as an event, a node or an error
// code: up to 128 ASCII letters, digits and "_-.:/@*+". Anything else may be
// someone's text, and is recorded as "hmac:" and its Fingerprint.
type Label string

const maxLabel = 128

func (l Label) plain() bool {
	for _, c := range []byte(l) {
		alphanumeric := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
		if !alphanumeric && !slices.Contains([]byte("_-.:/@*+"), c) {
			return false
		}
	}
	return len(l) <= maxLabel
}

// Fingerprint stands for a text. Only someone with the log's key can test a
// guess against it. Log.Fingerprint makes one.
type Fingerprint struct{ sum [32]byte }

// String returns 64 hex digits.
func (f Fingerprint) String() string { return hex.EncodeToString(f.sum[:]) }

// MarshalText implements encoding.TextMarshaler.
func (f Fingerprint) MarshalText() ([]byte, error) { return []byte(f.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (f *Fingerprint) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(f.sum)) {
		return errors.New("a fingerprint has 64 hex digits")
	}
	_, err := hex.Decode(f.sum[:], text)
	return err
}

// Fingerprint returns the HMAC-SHA256 of text under the log's key.
func (l *Log) Fingerprint(text string) Fingerprint {
	return Fingerprint{[32]byte(mac(l.key, []byte(text)))}
}

// scrub returns a copy of r whose labels are all plain, and which shares no
// slice with it.
func (l *Log) scrub(r Record) Record {
	r.GuardrailRails = slices.Clone(r.GuardrailRails)
	r.Path = slices.Clone(r.Path)
	r.Sources = slices.Clone(r.Sources)
	r.Count = 0

	labels := []*Label{&r.Change.Action, &r.Error, &r.Event, &r.LLMModel, &r.Method, &r.ModelUsed, &r.Principal, &r.RequestID, &r.RetrievalMode, &r.Route}
	for _, list := range [][]Label{r.GuardrailRails, r.Path} {
		for i := range list {
			labels = append(labels, &list[i])
		}
	}
	for _, label := range labels {
		if !label.plain() {
			*label = Label("hmac:" + l.Fingerprint(string(*label)).String())
		}
	}
	return r
}
