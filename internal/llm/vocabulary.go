package llm

import (
	"context"
	"math"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// vocabulary counts tokens for Ollama, which has no way to count but gives out a
// model's tokens. Byte-pair and SentencePiece vocabularies both list them in about
// the order of their merges, so one method comes close for either.
type vocabulary struct {
	rank     map[string]int32
	bytewise bool // merges start from bytes, not characters
	apart    bool // punctuation does not join the space before it
}

// lazyVocabulary is fetched on first need, since it runs to megabytes.
type lazyVocabulary struct {
	mu    sync.Mutex
	asked bool
	value *vocabulary
}

// get returns nil if the server does not give the vocabulary.
func (l *lazyVocabulary) get(ctx context.Context, s *server, model string) *vocabulary {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.asked {
		return l.value
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	var shown struct {
		Info struct {
			Kind   string   `json:"tokenizer.ggml.model"`
			Split  string   `json:"tokenizer.ggml.pre"`
			Tokens []string `json:"tokenizer.ggml.tokens"`
		} `json:"model_info"`
	}
	_, err := s.ask(ctx, "/api/show", map[string]any{"model": model, "verbose": true}, &shown)
	if l.asked = err == nil; len(shown.Info.Tokens) > 0 {
		l.value = newVocabulary(shown.Info.Kind == "gpt2", shown.Info.Tokens)
		l.value.apart = l.value.bytewise && shown.Info.Split == "default"
	}
	return l.value
}

func newVocabulary(bytewise bool, tokens []string) *vocabulary {
	// GPT-2's files spell each byte that is not printable as a character from U+0100 on.
	var unprintable []byte
	for c := range 256 {
		if c <= ' ' || 0x7f <= c && c <= 0xa0 || c == 0xad {
			unprintable = append(unprintable, byte(c))
		}
	}
	v := &vocabulary{rank: make(map[string]int32, len(tokens)), bytewise: bytewise}
	for i, token := range slices.Backward(tokens) {
		if bytewise {
			raw := make([]byte, 0, len(token))
			for _, r := range token {
				if i := int(r) - 0x100; 0 <= i && i < len(unprintable) {
					r = rune(unprintable[i])
				}
				raw = append(raw, byte(r))
			}
			token = string(raw)
		} else {
			token = strings.ReplaceAll(token, "▁", " ")
		}
		v.rank[token] = int32(i)
	}
	return v
}

// count errs on the high side: it cuts text wherever any common tokenizer would,
// and adds a fiftieth.
func (v *vocabulary) count(text string) int {
	n := 0
	for text != "" {
		size := v.pieceSize(text)
		n += v.merge(text[:size])
		text = text[size:]
	}
	return n + n/50
}

// maxPiece keeps merging, which is quadratic, quick.
const maxPiece = 48

// pieceSize returns the length of one digit, or of a run of one class of character
// with the space before it.
func (v *vocabulary) pieceSize(text string) int {
	const space, line, digit, letter, other = 0, 1, 2, 3, 4
	run := space
	for i, r := range text {
		class := other
		switch {
		case r == ' ':
			class = space
		case unicode.IsLetter(r) || unicode.IsMark(r):
			class = letter
		case unicode.IsSpace(r):
			class = line
		case unicode.IsNumber(r):
			class = digit
		}
		switch {
		case i == 0, i == 1 && run == space && (class == letter || class == other && !v.apart):
			run = class
		case i > 1 && run <= line && class > line && text[i-1] < utf8.RuneSelf:
			return i - 1 // the last of the white space goes with what follows, or alone
		case class != run || run == digit || i >= maxPiece:
			return i
		}
	}
	return len(text)
}

// merge joins the neighbours that make the earliest token until none do.
func (v *vocabulary) merge(piece string) (tokens int) {
	if _, ok := v.rank[piece]; ok {
		return 1
	}
	cuts := make([]int, 0, maxPiece+utf8.UTFMax)
	for i := range len(piece) {
		if i == 0 || v.bytewise || utf8.RuneStart(piece[i]) {
			cuts = append(cuts, i)
		}
	}
	cuts = append(cuts, len(piece))
	for {
		best, at := int32(math.MaxInt32), 0
		for i := 1; i+1 < len(cuts); i++ {
			if rank, ok := v.rank[piece[cuts[i-1]:cuts[i+1]]]; ok && rank < best {
				best, at = rank, i
			}
		}
		if at == 0 {
			break
		}
		cuts = slices.Delete(cuts, at, at+1)
	}
	for i := 1; i < len(cuts); i++ {
		if _, ok := v.rank[piece[cuts[i-1]:cuts[i]]]; ok {
			tokens++
		} else {
			tokens += cuts[i] - cuts[i-1] // spelt byte by byte
		}
	}
	return tokens
}
