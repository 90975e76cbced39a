package llm

import (
	"context"
	"flag"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func TestOllamaAddress(t *testing.T) {
	for variable, want := range map[string]string{
		"": "http://127.0.0.1:11434/", "0.0.0.0": "http://127.0.0.1:11434/", ":9": "http://127.0.0.1:9/", "[::]:9": "http://127.0.0.1:9/",
		"::1": "http://[::1]:11434/", ` "box" `: "http://box:11434/", "https://box/llm": "https://box:443/llm", "http://box:9/": "http://box:9/",
	} {
		if got := ollamaAddress(variable); got != want {
			t.Errorf("%q gives %s, want %s", variable, got, want)
		}
	}
}

// filtered passes text through a filter in pieces of that many bytes.
func filtered(f answerFilter, text string, size int) (answer string, ok bool) {
	for ok = true; ok && text != ""; {
		n := min(size, len(text))
		var piece string
		piece, ok = f.next(text[:n], n == len(text))
		answer, text = answer+piece, text[n:]
	}
	return answer, ok
}

func TestReasoningIsDroppedWhereverTheStreamIsCut(t *testing.T) {
	for text, want := range map[string]string{
		"<think>a < b</think>\n\nYes [1].":        "Yes [1].",
		"Yes.<thinking></think>no</thinking> No.": "Yes. No.",
		"[THINK]hm[/THINK]a <b> <thin":            "a <b> <thin",
		"</think>Yes":                             "Yes",
		"Yes.<think>never closed":                 "Yes.",
	} {
		for size := range len(text) {
			for _, doubt := range []bool{false, true} {
				if got, ok := filtered(answerFilter{mayBeReasoning: doubt}, text, size+1); got != want || !ok {
					t.Errorf("%q in pieces of %d: %q, %v", text, size+1, got, ok)
				}
			}
		}
	}
}

func FuzzAnswerFilter(f *testing.F) {
	f.Add("a<think>b</think>c</think>d[", 2)
	f.Fuzz(func(t *testing.T, text string, size int) {
		text = strings.Join(strings.Fields(text), " ") // a real piece never holds half of a wide space
		whole, sound := filtered(answerFilter{}, text, len(text))
		if cut, ok := filtered(answerFilter{}, text, max(1, size)); ok && sound && cut != whole {
			t.Errorf("%q in pieces, %q whole", cut, whole)
		}
	})
}

func FuzzText(f *testing.F) {
	f.Add(`data: {"choices":[{"delta":{"content":"<|a|>  the 12 né"}}]}`)
	v := newVocabulary(false, []string{"th", "the", "▁the", "é"})
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = decodeOpenAI([]byte(text))
		if n := v.count(text); n > len(text)+len(text)/50 || n == 0 && text != "" {
			t.Errorf("%d tokens", n)
		}
		if safe := defuse(text); defuse(safe) != safe || strings.ReplaceAll(safe, " ", "") != strings.ReplaceAll(text, " ", "") {
			t.Errorf("defused to %q", safe)
		}
	})
}

func TestAFittedPromptFitsAndOverflowIsTrue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// A token is an x, and a dash costs only in the bound.
		parts := rapid.SliceOfN(rapid.StringMatching(`x{1,40}-{0,200}`), 1, 60).Draw(t, "parts")
		room := rapid.IntRange(1, 1500).Draw(t, "room")
		target := target{count: func(_ context.Context, chat []Message) (int, bool) { return strings.Count(chat[0].Content, "x"), true }}
		chat, n, err := target.fit(t.Context(), Prompt{Build: func(n int) ([]Message, error) {
			return []Message{{User, strings.Join(parts[:n], "")}}, nil
		}}, len(parts), room)
		if (err != nil) != (strings.Count(parts[0], "x") > room) {
			t.Fatalf("error: %v", err)
		}
		if err == nil && (chat[0].Content != strings.Join(parts[:n], "") || strings.Count(chat[0].Content, "x") > room) {
			t.Fatalf("%d parts: %q", n, chat[0].Content)
		}
		if strings.Count(strings.Join(parts, ""), "x") <= room && n != len(parts) {
			t.Fatalf("all would fit, but got %d", n)
		}
	})
}
