package retrieval

// Verdict is the first reason that kept a file from an answer.
type Verdict string

// The verdicts, in the order in which they are tried. A corpus stops at Ranked.
// The gateway knows the threshold, and turns that into Gated or Answered.
const (
	Missing    Verdict = "missing"
	Skipped    Verdict = "skipped"
	Stale      Verdict = "stale"
	OutOfScope Verdict = "out_of_scope"
	Outranked  Verdict = "outranked"
	Ranked     Verdict = "ranked"
	Gated      Verdict = "gated"
	Answered   Verdict = "answered"
)

// Explanation says where one file stands for one question.
type Explanation struct {
	Source  string  `json:"source"`
	Verdict Verdict `json:"verdict"`
	Reason  string  `json:"reason"` // sentences for the user, with the next step

	Rank     int      `json:"rank,omitempty"`  // of the file among files, from 1
	Best     *Chunk   `json:"best,omitempty"`  // the file's best passage
	Ahead    []Chunk  `json:"ahead,omitempty"` // the best passage of the first files that beat it
	Signals  []Signal `json:"signals,omitempty"`
	Absent   []string `json:"absent_terms,omitempty"` // words of the question that the file lacks
	Evidence float64  `json:"evidence"`
}

// Signal compares what one signal adds to the file's score and to the winner's.
type Signal struct {
	Name   string  `json:"name"`
	File   float64 `json:"file"`
	Winner float64 `json:"winner"`
}
