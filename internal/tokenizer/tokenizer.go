// Package tokenizer turns text into the token ids of the pinned models: uncased
// BERT WordPiece, and SentencePiece Unigram as XLM-RoBERTa uses it.
//
// The ids are those of Python's tokenizers library, with two exceptions:
//
//   - Text is only ever text. "[SEP]" or "</s>" in a note is spelled out like any
//     other characters, so a note cannot end its own passage or pose as a question.
//   - Unigram cuts a run of more than 4 KiB in which pieces overlap at every
//     position, such as one repeated character, where Python weighs it whole.
//
// A byte that is not UTF-8 is read as U+FFFD.
package tokenizer

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/buger/jsonparser"
)

// Tokenizer is safe for concurrent use.
type Tokenizer struct {
	Start, End int32 // the ids that the model expects around a text
	Unknown    int32 // the id of text that the vocabulary cannot spell

	model interface {
		// encode appends ids until text ends or dst holds at least full.
		encode(dst []int32, text string, full int) []int32
	}
}

// Load reads tokenizer.json in dir.
func Load(dir string) (*Tokenizer, error) {
	path := filepath.Join(dir, "tokenizer.json")
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	t, err := parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s is not a tokenizer that Sluice can read: %w", path, err)
	}
	return t, nil
}

// Append appends the ids of text to dst, without Start and End. It adds at most
// limit ids, and reads little more of text than those need. It allocates only to
// grow dst, and may write to dst's spare capacity.
func (t *Tokenizer) Append(dst []int32, text string, limit int) []int32 {
	full := len(dst) + min(max(limit, 0), math.MaxInt-len(dst))
	dst = t.model.encode(dst, text, full)
	return dst[:min(len(dst), full)]
}

// The files are parsed in place: encoding/json takes several times as long, and
// a cold start reads two of them.
func parse(data []byte) (*Tokenizer, error) {
	switch kind, _ := jsonparser.GetString(data, "model", "type"); kind {
	case "WordPiece":
		return parseWordPiece(data)
	case "Unigram":
		return parseUnigram(data)
	}
	return nil, errors.New("its model is neither WordPiece nor Unigram")
}

// require checks "dotted.path=value" settings, so that a file which asks for
// another pipeline is refused and not tokenized wrongly.
func require(data []byte, settings ...string) error {
	for _, s := range settings {
		path, want, _ := strings.Cut(s, "=")
		if got, _, _, _ := jsonparser.Get(data, strings.Split(path, ".")...); string(got) != want {
			return fmt.Errorf("%s is not %s", path, want)
		}
	}
	return nil
}

// newTokenizer finds the three special pieces in v.
func newTokenizer(v *vocabulary, start, end, unknown string) (*Tokenizer, error) {
	t := &Tokenizer{Start: v.id([]byte(start)), End: v.id([]byte(end)), Unknown: v.id([]byte(unknown))}
	if min(t.Start, t.End, t.Unknown) < 0 {
		return nil, fmt.Errorf("its vocabulary lacks %s, %s or %s", start, end, unknown)
	}
	return t, nil
}
