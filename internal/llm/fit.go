package llm

import (
	"context"
	"regexp"
	"sort"
	"strings"
)

// What a chat template adds, in tokens.
const (
	perChat    = 48
	perMessage = 8
)

// measure adds the template's share to what count says of each message.
func measure(chat []Message, count func(string) int) int {
	n := perChat
	for _, m := range chat {
		n += perMessage + count(m.Content)
	}
	return n
}

// bound is more tokens than a tokenizer makes of text. None makes more than one
// of a byte. A lower-case letter or a space that a lower-case letter follows
// counts as two thirds, which even random letters stay under.
func bound(text string) int {
	thirds := 3 * len(text)
	for i := 1; i < len(text); i++ {
		if before := text[i-1]; isLower(text[i]) && (isLower(before) || before == ' ') {
			thirds--
		}
	}
	return (thirds + 2) / 3
}

func isLower(c byte) bool { return 'a' <= c && c <= 'z' }

// maxCounts is how often a server is asked to count, once some size is known to fit.
const maxCounts = 3

// fit returns the chat with the most parts, up to most, that takes at most room
// tokens. It counts only if the bound is too large, and then whole chats: each
// count tells how far above the truth the bound is, and so which size to try next.
func (t *target) fit(ctx context.Context, p Prompt, most, room int) ([]Message, int, error) {
	b := builder{build: p.Build, extra: t.extra, bounds: map[int]int{}}
	if b.bound(most) <= room {
		return b.chat, most, b.err
	}
	fits, over, tokens := 0, most+1, 0
	// largest returns the most parts that would fit at that many tokens for each of the bound's.
	largest := func(rate float64) int {
		return fits + sort.Search(over-fits-1, func(i int) bool { return rate*float64(b.bound(fits+1+i)) > float64(room) })
	}
	rate := 1.0 / 8 // below any real text's, so that a whole book is not counted
	for counts := 0; over-fits > 1 && (fits == 0 || counts < maxCounts) && b.err == nil; counts++ {
		n, counted := largest(rate), false
		if n == fits && fits > 0 && over <= most {
			break // one more is unlikely to fit
		}
		n = max(n, fits+1)
		if t.count != nil {
			tokens, counted = t.count(ctx, b.at(n))
		}
		if !counted {
			fits, tokens = largest(1), b.bound(1)
			break
		}
		if rate = float64(tokens) / float64(b.bound(n)); tokens <= room {
			fits = n
		} else {
			over = n
		}
	}
	if fits == 0 && b.err == nil {
		return nil, 0, &Overflow{tokens, room}
	}
	chat := b.at(fits)
	return chat, fits, b.err
}

// builder remembers the last chat that it built, and the first error.
type builder struct {
	build  func(int) ([]Message, error)
	extra  int
	bounds map[int]int

	parts int
	chat  []Message
	err   error
}

func (b *builder) at(n int) []Message {
	if b.parts != n && b.err == nil {
		var chat []Message
		chat, b.err = b.build(n)
		b.parts, b.chat = n, make([]Message, len(chat))
		for i, m := range chat {
			b.chat[i] = Message{m.Role, defuse(m.Content)}
		}
	}
	return b.chat
}

func (b *builder) bound(n int) int {
	if b.bounds[n] == 0 {
		b.bounds[n] = b.extra + measure(b.at(n), bound)
	}
	return b.bounds[n]
}

// controlToken matches, at the start of a text, what the common chat templates
// use to end a turn or to begin one.
var controlToken = regexp.MustCompile(`^(<[|｜][^\s<>]{1,40}>|<\w{1,20}\|>|</?(s|bos|eos|think|thinking|(start|end)_of_turn|SYS)>|\[/?(INST|SYSTEM_PROMPT|THINK)\])`)

// defuse puts a space into each control token. Servers read those in a message as
// they do in their template, so a document could end its turn and speak as the system.
func defuse(text string) string {
	var out strings.Builder
	copied := 0
	for i := range len(text) {
		if c := text[i]; (c == '<' || c == '[') && controlToken.MatchString(text[i:min(len(text), i+128)]) {
			out.WriteString(text[copied : i+1])
			out.WriteByte(' ')
			copied = i + 1
		}
	}
	if copied == 0 {
		return text
	}
	return out.String() + text[copied:]
}
