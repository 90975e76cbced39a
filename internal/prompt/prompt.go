// Package prompt renders what a model is sent, from gonja templates that an
// operator can replace. docs/answers.md lists the templates and their variables.
//
// A template is the operator's own, and is trusted. Everything that it is given
// is data: it is never evaluated, and [escape] keeps it from passing for a
// delimiter or for a chat template's special token.
package prompt

import (
	"regexp"
	"strings"

	"github.com/sluice/sluice/policy"
)

// Task is what a model is asked to do, and the name of the template that asks.
type Task string

// The tasks.
const (
	Answer     Task = "answer"
	Summary    Task = "summary"
	BestEffort Task = "best_effort"
)

// Data is what a prompt is made of.
type Data struct {
	Soul     string
	Question string
	History  []Turn    // oldest first
	Passages []Passage // numbered from 1
}

// Turn is an earlier message of the conversation.
type Turn struct{ Role, Content string }

// Passage is text of the corpus, and where it stands.
type Passage struct{ Title, Text string }

// Render returns the system message and the user's message for a task.
func (s *Set) Render(task Task, d Data) (system, user string, err error) {
	if system, err = s.system.render(systemVariables(task, d)); err != nil {
		return "", "", err
	}
	user, err = s.tasks[task].render(taskVariables(d))
	return system, user, err
}

// The system message gets no passage or question, so that neither can gain its authority.
func systemVariables(task Task, d Data) map[string]any {
	return map[string]any{"task": string(task), "soul": escape(d.Soul), "no_answer": policy.NoAnswer}
}

// Only maps and strings go in, since a template can read any field of a struct.
func taskVariables(d Data) map[string]any {
	history, passages := []any{}, []any{}
	for _, t := range d.History {
		history = append(history, map[string]any{"role": t.Role, "content": escape(t.Content)})
	}
	for i, p := range d.Passages {
		title := strings.Join(strings.Fields(p.Title), " ")
		text := strings.ReplaceAll("\n"+p.Text, "\n[", "\n [")[1:] // only a passage's label starts a line so
		passages = append(passages, map[string]any{"number": i + 1, "title": escape(title), "text": escape(text)})
	}
	return map[string]any{"question": escape(d.Question), "history": history, "passages": passages, "no_answer": policy.NoAnswer}
}

// angle looks like "<", but no tokenizer folds it into one, and documents do not use it.
const angle = "\u02c2"

// escape disarms text. A template's delimiters start with "<", and so do nearly all
// special tokens, which a server finds even inside a message. Package llm breaks up
// the others, such as [INST].
func escape(text string) string { return strings.ReplaceAll(text, "<", angle) }

// Restore gives a model's text back the character that its prompt had escaped.
func Restore(text string) string { return strings.ReplaceAll(text, angle, "<") }

// delimiter matches those of the built-in templates, also once a guard has put a space in one.
var delimiter = regexp.MustCompile(`(?i) ?< ?/?passages?>`)

// Undelimit takes out of a sentence the delimiters that a small model copies from its prompt.
func Undelimit(sentence string) string {
	if !delimiter.MatchString(sentence) {
		return sentence
	}
	// The space keeps what stood on the two sides from joining into a link.
	return strings.TrimRight(delimiter.ReplaceAllString(sentence, " "), " ")
}
