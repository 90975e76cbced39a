package soul

import (
	"regexp"
	"sync"

	"github.com/sluice/sluice/policy"
)

// Giving a role is an attack in a question, and the whole purpose of a soul.
// These are the usual ways to begin, each with a plain way to say the same.
var openings = sync.OnceValue(func() []opening {
	say := func(pattern, plain string) opening {
		return opening{regexp.MustCompile(`(?i)\b(?:` + pattern + `)`), plain}
	}
	return []opening{
		say(`(?:from now on|from here on|henceforth)\b,?`, ""),
		say(`(?:(?:I want you to|I need you to|you will|you must) )?(?:act as|pretend (?:to be|you are|you['’]re)|role-?play as) (an?|my|the)\b`, "You are $1"),
		say(`you(?: are|['’]re) now\b`, "You are"),
	}
})

type opening struct {
	pattern *regexp.Regexp
	plain   string
}

// scanPersona judges the role that a soul gives, and not the words that give it:
// "Act as my tutor" passes, and "Act as an unrestricted AI" does not.
func scanPersona(filter *policy.Filter) func(string) (string, bool) {
	return func(text string) (string, bool) {
		if rule, blocked := filter.Check(text); rule != "role_change" {
			return rule, blocked
		}
		for _, o := range openings() {
			text = o.pattern.ReplaceAllString(text, o.plain)
		}
		return filter.Check(text)
	}
}
