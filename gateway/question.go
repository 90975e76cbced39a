package gateway

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/sluice/sluice/audit"
	"github.com/sluice/sluice/client"
	"github.com/sluice/sluice/retrieval"
)

// The limits of a request, in characters and in items.
const (
	maxText  = 65536 // a question, or a turn of history
	maxName  = 4096  // a path or a tag
	maxItems = 100   // of history, scope or tags
)

// question is the one way from a request to a query: it checks the fields, and
// applies the injection filter.
func (g *Gateway) question(c *call, r client.SearchRequest) (retrieval.Query, error) {
	q, err := parse(r)
	if err != nil {
		return q, err
	}
	c.record.QueryHash = g.log.Fingerprint(q.Text)
	if n, most := utf8.RuneCountInString(q.Text), g.config.Policy.PromptFilter.MaxInputChars; n > most {
		e := refuse(client.CodeInjection, "The question has %d characters, and the limit is %d. Shorten it, or raise policy.prompt_filter.max_input_chars in the config.", n, most)
		e.Details = &client.Details{Length: n, Max: most}
		return q, blocked(c, e, "max_input_chars")
	}
	if err := g.screen(c, q.Text, "The question", "Ask about your documents in other words."); err != nil {
		return q, err
	}
	for i, turn := range q.History {
		// An assistant's turn quotes the corpus, which may discuss such things.
		if turn.Role == "user" {
			if err := g.screen(c, turn.Content, fmt.Sprintf("The turn history[%d]", i), "Leave it out."); err != nil {
				return q, err
			}
		}
	}
	return q, nil
}

func (g *Gateway) screen(c *call, text, subject, advice string) error {
	if g.nodes.Filter == nil {
		return nil
	}
	rule, found := g.nodes.Filter.Check(text)
	if !found {
		return nil
	}
	e := refuse(client.CodeInjection, "%s was refused by the injection filter (rule %s). %s", subject, rule, advice)
	e.Details = &client.Details{Rule: rule}
	return blocked(c, e, rule)
}

func blocked(c *call, e *client.Error, rule string) error {
	c.record.GuardrailBlocked, c.record.GuardrailRails = true, []audit.Label{audit.Label(rule)}
	return e
}

func parse(r client.SearchRequest) (retrieval.Query, error) {
	q := retrieval.Query{
		Text: r.Query, Mode: retrieval.Mode(r.Mode), Scope: r.Scope, Tags: r.Tags,
		NoRerank: r.Rerank != nil && !*r.Rerank,
	}
	for _, t := range r.History {
		q.History = append(q.History, retrieval.Turn(t))
	}
	if r.TopK != nil {
		if q.TopK = *r.TopK; q.TopK < 1 || q.TopK > retrieval.MaxTopK {
			return q, invalid("The field 'top_k' is %d, and must be from 1 to %d.", q.TopK, retrieval.MaxTopK)
		}
	}
	if err := cmp.Or(
		required("query", r.Query, maxText),
		oneOf("mode", r.Mode, client.Hybrid, client.Semantic, client.Keyword),
		each("history", r.History, turn),
		each("scope", r.Scope, name),
		each("tags", r.Tags, name),
		date("after", r.After, &q.After),
		date("before", r.Before, &q.Before),
	); err != nil {
		return q, err
	}
	if r.After != "" && r.Before != "" && !q.After.Before(q.Before) {
		return q, invalid("No date is on or after %s and before %s. Make 'before' later than 'after'.", r.After, r.Before)
	}
	return q, nil
}

func required(field, value string, most int) error {
	visible := func(r rune) bool { return unicode.IsGraphic(r) && !unicode.IsSpace(r) }
	if !strings.ContainsFunc(value, visible) {
		return invalid("The field '%s' is missing or blank. Give it some text.", field)
	}
	return within(field, value, most)
}

func within(field, value string, most int) error {
	if n := utf8.RuneCountInString(value); n > most {
		return invalid("The field '%s' has %d characters, and the limit is %d. Shorten it.", field, n, most)
	}
	return nil
}

func name(field, value string) error { return required(field, value, maxName) }

func turn(field string, t client.Turn) error {
	return cmp.Or(
		name(field+".role", t.Role),
		oneOf(field+".role", t.Role, "user", "assistant"),
		within(field+".content", t.Content, maxText),
	)
}

// oneOf accepts an empty value too, as one that was left out.
func oneOf[T ~string](field string, value T, choices ...T) error {
	if value == "" || slices.Contains(choices, value) {
		return nil
	}
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = quoted(string(choice))
	}
	return invalid("The field '%s' is %s, and must be %s.", field, quoted(string(value)), strings.Join(names, " or "))
}

func each[T any](field string, items []T, check func(string, T) error) error {
	if len(items) > maxItems {
		return invalid("The field '%s' has %d items, and the limit is %d. Send fewer.", field, len(items), maxItems)
	}
	for i, item := range items {
		if err := check(fmt.Sprintf("%s[%d]", field, i), item); err != nil {
			return err
		}
	}
	return nil
}

// date reads only forms that cannot be misread, as 01/02/2024 can.
func date(field, value string, into *time.Time) error {
	if value == "" {
		return nil
	}
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if t, err := time.ParseInLocation(layout, value, time.Local); err == nil {
			*into = t
			return nil
		}
	}
	return invalid("The field '%s' is %s, which is not a date. Write it as 2024-03-31, or as 2024-03-31T09:00:00Z.", field, quoted(value))
}
