package tokenizer

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/hub"
	"github.com/sluice/sluice/internal/testenv"
)

// fixture is testdata/expected.json, which expected.py writes.
type fixture struct {
	Texts, Long []string
	Models      map[string]struct{ IDs, Long, Planes []string }
}

func readFixture(t testing.TB) (f fixture) {
	t.Helper()
	data, err := os.ReadFile("testdata/expected.json")
	if err == nil {
		err = json.Unmarshal(data, &f)
	}
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func load(t testing.TB, m hub.Model) *Tokenizer {
	t.Helper()
	tok, err := Load(testenv.Model(t, m))
	if err != nil {
		t.Fatal(err)
	}
	return tok
}

func eachModel(t *testing.T, test func(*testing.T, hub.Model, *Tokenizer)) {
	for _, m := range []hub.Model{hub.Embedder, hub.Reranker, hub.Multilingual} {
		t.Run(m.Name(), func(t *testing.T) { test(t, m, load(t, m)) })
	}
}

func all(tok *Tokenizer, text string) []int32 { return tok.Append(nil, text, math.MaxInt) }

func digest(tok *Tokenizer, texts ...string) string {
	var ids []int32
	for _, text := range texts {
		ids = append(tok.Append(ids, text, math.MaxInt), -1)
	}
	h := sha256.New()
	_ = binary.Write(h, binary.LittleEndian, ids)
	return hex.EncodeToString(h.Sum(nil))[:16]
}

func TestIDsEqualPythons(t *testing.T) {
	f := readFixture(t)
	eachModel(t, func(t *testing.T, m hub.Model, tok *Tokenizer) {
		want := f.Models[m.Repo]
		var wg sync.WaitGroup // all at once, on one Tokenizer
		for i, text := range f.Texts {
			wg.Go(func() {
				if got := strings.Trim(fmt.Sprint(all(tok, text)), "[]"); got != want.IDs[i] {
					t.Errorf("%q\n got %s\nwant %s", text, got, want.IDs[i])
				}
			})
		}
		wg.Wait()
		for i, unit := range f.Long {
			if digest(tok, strings.Repeat(unit, 3000)) != want.Long[i] {
				t.Errorf("a long word of %q has other ids", unit)
			}
		}
	})
}

func TestEveryCharacterEqualsPythons(t *testing.T) {
	f := readFixture(t)
	eachModel(t, func(t *testing.T, m hub.Model, tok *Tokenizer) {
		for plane := range rune(17) {
			var texts []string
			for r := plane << 16; r < (plane+1)<<16; r++ {
				if c := string(r); utf8.ValidRune(r) {
					texts = append(texts, c+" a"+c+"b "+c+"\u0301")
				}
			}
			if digest(tok, texts...) != f.Models[m.Repo].Planes[plane] {
				t.Errorf("some character of plane %d has other ids", plane)
			}
		}
	})
}

func TestSpecialIDs(t *testing.T) {
	eachModel(t, func(t *testing.T, m hub.Model, tok *Tokenizer) {
		want := []int32{101, 102, 100}
		if m.Repo == hub.Multilingual.Repo {
			want = []int32{0, 2, 3}
		}
		if got := []int32{tok.Start, tok.End, tok.Unknown}; !slices.Equal(got, want) {
			t.Errorf("start, end and unknown are %v, want %v", got, want)
		}
		for _, id := range all(tok, "[CLS] [SEP] [UNK] <s> </s> <unk> ＜ｓ＞") {
			if id == tok.Start || id == tok.End {
				t.Errorf("text spelled the special id %d", id)
			}
		}
	})
}

// Without an early stop, the ids of the whole text would outgrow dst.
func TestAppendStopsEarlyAndDoesNotAllocate(t *testing.T) {
	texts := readFixture(t).Texts
	for _, unit := range []string{"word ", "-", "备份", "aGVsbG8+"} {
		texts = append(texts, strings.Repeat(unit, 1<<20))
	}
	eachModel(t, func(t *testing.T, _ hub.Model, tok *Tokenizer) {
		dst := make([]int32, 0, 2*window)
		for _, text := range texts {
			if n := testing.AllocsPerRun(50, func() { tok.Append(dst, text, 256) }); n > 0 && !raceDetector() {
				t.Errorf("%.20q: %v allocations", text, n)
			}
		}
	})
}

// raceDetector reports whether sync.Pool drops items at random, as it does under -race.
func raceDetector() bool {
	info, _ := debug.ReadBuildInfo()
	return info != nil && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// A cut inside a run that has no natural break must lose and repeat nothing.
func TestUnigramSpellsALongRunInFull(t *testing.T) {
	tok := load(t, hub.Multilingual)
	for _, unit := range []string{"a", "-", "ha", "哈", "я"} {
		text := strings.Repeat(unit, 3*window+1)
		var spelled []byte
		for _, id := range all(tok, text) {
			spelled = append(spelled, tok.model.(*unigram).piece(id)...)
		}
		if string(spelled) != wordMark+text {
			t.Errorf("a run of %q, %d bytes, was spelled in %d", unit, len(wordMark+text), len(spelled))
		}
	}
}

const (
	tinyWordPiece = `{"normalizer": {"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true,
		"strip_accents": null, "lowercase": true}, "pre_tokenizer": {"type": "BertPreTokenizer"},
		"model": {"type": "WordPiece", "continuing_subword_prefix": "##", "max_input_chars_per_word": 100,
		"vocab": {"[UNK]": 0, "[CLS]": 1, "[SEP]": 2, "a": 3, "ab": 4, "##c": 5, "##bc": 6, "\"": 7}}}`
	tinyUnigram = `{"normalizer": {"type": "Precompiled", "precompiled_charsmap": "AAAAAA=="},
		"pre_tokenizer": {"pretokenizers": [{"type": "WhitespaceSplit"}, {"type": "Metaspace", "replacement": "▁"}]},
		"model": {"type": "Unigram", "vocab": [["<s>", 0], ["</s>", 0], ["<unk>", 0], ["▁", -1],
		["▁a", -1], ["▁ab", -2], ["c", -3], ["bc", -1], ["\"", -1]]}}`
)

func TestTinyVocabularies(t *testing.T) {
	for spec, want := range map[string][]int32{
		tinyWordPiece: {4, 5, 0, 7},       // the longest piece first; a word that cannot be spelled is unknown
		tinyUnigram:   {4, 7, 4, 2, 3, 8}, // the likeliest pieces; only the unspelled part is unknown
	} {
		tok, err := parse([]byte(spec))
		if err != nil {
			t.Fatal(err)
		}
		if got := all(tok, `abc axy "`); !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestLoadNamesWhatItCannotRead(t *testing.T) {
	for _, c := range []struct{ spec, old, replacement, want string }{
		{tinyWordPiece, `"WordPiece"`, `"BPE"`, "neither WordPiece nor Unigram"},
		{tinyWordPiece, `"lowercase": true`, `"lowercase": false`, "normalizer.lowercase is not true"},
		{tinyWordPiece, `"ab": 4`, `"ab": 9`, "piece 4 has another id"},
		{tinyWordPiece, `[SEP]`, `[END]`, "lacks"},
		{tinyUnigram, `AAAAAA==`, `/wAAAA==`, "precompiled_charsmap"},
		{tinyUnigram, `["c", -3]`, `["c"]`, "no score"},
		{tinyUnigram, `"bc"`, `""`, "piece 7 is empty"},
	} {
		dir := t.TempDir()
		path := filepath.Join(dir, "tokenizer.json")
		if err := os.WriteFile(path, []byte(strings.Replace(c.spec, c.old, c.replacement, 1)), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Load(dir); err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), path) {
			t.Errorf("with %s: got %v, want the path and %q", c.replacement, err, c.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(tinyWordPiece))
	f.Add([]byte(tinyUnigram))
	f.Fuzz(func(t *testing.T, data []byte) {
		if tok, err := parse(data); err == nil && len(all(tok, "abc é 备 \xff")) == 0 && !bytes.Contains(data, []byte("charsmap")) {
			t.Error("words gave no ids")
		}
	})
}

func FuzzAppend(f *testing.F) {
	tokenizers := []*Tokenizer{load(f, hub.Embedder), load(f, hub.Multilingual)}
	for _, text := range append(readFixture(f).Texts, "a\xffb\xe4\xb8", "\xed\xa0\x80\u0301") {
		f.Add(text, uint8(7), uint8(0))
		f.Add(text, uint8(200), uint8(99))
	}
	f.Fuzz(func(t *testing.T, text string, limit, repeats uint8) {
		text = strings.Repeat(text, int(repeats)+1)
		for _, tok := range tokenizers {
			ids := all(tok, text)
			if slices.Contains(ids, tok.Start) || slices.Contains(ids, tok.End) || (len(ids) > 0 && slices.Min(ids) < 0) {
				t.Errorf("a special or negative id in %v", ids)
			}
			want := append([]int32{-1}, ids[:min(len(ids), int(limit))]...)
			if got := tok.Append([]int32{-1}, text, int(limit)); !slices.Equal(got, want) {
				t.Errorf("with a limit of %d: got %v, want %v", limit, got, want)
			}
		}
	})
}

func BenchmarkLoad(b *testing.B) {
	for _, m := range []hub.Model{hub.Embedder, hub.Reranker, hub.Multilingual} {
		b.Run(m.Name(), func(b *testing.B) {
			dir := testenv.Model(b, m)
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Load(dir); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// BenchmarkAppend reads the project's own manual.
func BenchmarkAppend(b *testing.B) {
	var text string
	pages, _ := filepath.Glob("../../docs/*.md")
	for _, page := range pages {
		data, _ := os.ReadFile(page)
		text += string(data)
	}
	for _, m := range []hub.Model{hub.Embedder, hub.Multilingual} {
		b.Run(m.Name(), func(b *testing.B) {
			tok := load(b, m)
			ids := all(tok, text)
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				tok.Append(ids[:0], text, math.MaxInt)
			}
		})
	}
}
