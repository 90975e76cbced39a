package proposal

import "fmt"

// Error is a refusal. Its message says what happened and what to do, and holds
// none of the proposed text.
type Error struct {
	Kind    Kind
	Message string
	Rule    string // of the scan, if Kind is Flagged
}

func (e *Error) Error() string { return e.Message }

// Kind says why a step was refused.
type Kind int

// The kinds.
const (
	Invalid     Kind = iota // the change makes no sense
	TooLong                 // a text is past its limit
	NoReason                // the reason is blank
	Flagged                 // by the injection scan
	NotPending              // there is no such proposal, or it is settled or stale
	Missing                 // there is nothing to go back to
	Unavailable             // the database cannot be used
)

// Refuse returns an Error.
func Refuse(kind Kind, format string, args ...any) *Error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}
