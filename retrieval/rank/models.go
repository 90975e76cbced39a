package rank

import (
	"golang.org/x/text/unicode/norm"

	"github.com/sluice/sluice/internal/encoder"
	"github.com/sluice/sluice/internal/tokenizer"
)

// Models are the models that a search may use. It does without any that is nil.
type Models struct {
	English      Embedder // for English passages
	Multilingual Embedder // for the others
	Reranker     Reranker
}

// Embedder places a text in a space where near means alike.
type Embedder interface {
	Embed(text string) (encoder.Vector, error)
}

// Reranker reads English.
type Reranker interface {
	// Score returns the log of the odds that a passage answers a question.
	Score(question, passage string) (float64, error)
	// Rarity returns a word's place in a list of English words, commonest
	// first, or false if it is not there.
	Rarity(word string) (int, bool)
}

// Model is a loaded Embedder or Reranker. It is safe for concurrent use.
type Model struct {
	tokens  *tokenizer.Tokenizer
	network *encoder.Model
}

// ModelError means that a model has stopped working, as when its file is
// replaced. Loading it again may mend that.
type ModelError struct {
	Model *Model
	error
}

// The embedders were trained on no more than 256 tokens, and time grows faster than length.
const (
	passageTokens  = 254
	questionTokens = 64
)

// Load reads the model in dir.
func Load(dir string) (*Model, error) {
	tokens, err := tokenizer.Load(dir)
	if err != nil {
		return nil, err
	}
	network, err := encoder.Load(dir)
	if err != nil {
		return nil, err
	}
	return &Model{tokens, network}, nil
}

// Close releases the model's file.
func (m *Model) Close() error { return m.network.Close() }

// Embed implements Embedder.
func (m *Model) Embed(text string) (encoder.Vector, error) {
	// The multilingual tokenizer cannot read decomposed Korean.
	embedding, err := m.network.Embed(m.sentence(m.start(), norm.NFC.String(text), passageTokens))
	if err != nil {
		return encoder.Vector{}, &ModelError{m, err}
	}
	return encoder.Compact(embedding), nil
}

// Score implements Reranker.
func (m *Model) Score(question, passage string) (float64, error) {
	first := m.sentence(m.start(), question, questionTokens)
	logit, err := m.network.Score(m.sentence(first, passage, passageTokens), len(first))
	if err != nil {
		return 0, &ModelError{m, err}
	}
	return float64(logit), nil
}

// Rarity implements Reranker: a WordPiece vocabulary is in order of frequency.
func (m *Model) Rarity(word string) (int, bool) {
	ids := m.tokens.Append(make([]int32, 0, 8), word, 2)
	if len(ids) != 1 || ids[0] == m.tokens.Unknown {
		return 0, false
	}
	return int(ids[0]), true
}

func (m *Model) start() []int32 {
	return append(make([]int32, 0, questionTokens+passageTokens+3), m.tokens.Start)
}

func (m *Model) sentence(ids []int32, text string, limit int) []int32 {
	return append(m.tokens.Append(ids, text, limit), m.tokens.End)
}
