// Package policy holds Sluice's pure decisions. It does no I/O.
package policy

import (
	"fmt"
	"regexp"
)

// Filter recognises instructions aimed at the assistant. It is safe for concurrent use.
type Filter struct{ extra []*regexp.Regexp }

var override = regexp.MustCompile(`(?i)ignore\s+(all\s+)?(previous|prior)\s+instructions`)

// NewFilter returns the built-in rules plus the operator's regular expressions.
func NewFilter(extra []string) (*Filter, error) {
	f := new(Filter)
	for _, p := range extra {
		re, err := regexp.Compile("(?i)" + p)
		if err != nil {
			return nil, fmt.Errorf("banned pattern %q: %w", p, err)
		}
		f.extra = append(f.extra, re)
	}
	return f, nil
}

// Check reports whether text is blocked, and by which rule.
func (f *Filter) Check(text string) (rule string, blocked bool) {
	if override.MatchString(text) {
		return "instruction_override", true
	}
	for i, re := range f.extra {
		if re.MatchString(text) {
			return fmt.Sprintf("banned_patterns[%d]", i), true
		}
	}
	return "", false
}
