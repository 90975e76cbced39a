package markdown

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"html"
	"os"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/sluice/sluice/internal/testenv"
)

func TestCommonMarkLosesNoText(t *testing.T) {
	raw, err := os.ReadFile(testenv.Shared(t, "data/commonmark-0.31.2.json"))
	if err != nil {
		t.Fatal(err)
	}
	var examples []struct {
		Markdown, HTML string
		Example        int
	}
	if err := json.Unmarshal(raw, &examples); err != nil || len(examples) < 600 {
		t.Fatal(len(examples), err)
	}
	unseen := regexp.MustCompile(`(?is)<script.*?(</script>|$)|<style.*?(</style>|$)|<!--(-?>|.*?-->)|<\?.*?\?>|<!\[CDATA\[.*?\]\]>|<[a-z/!](?:"[^"]*"|'[^']*'|[^>])*(>|$)`)
	words := regexp.MustCompile(`[\pL\pN]+`)
	for _, e := range examples {
		t.Run(fmt.Sprint(e.Example), func(t *testing.T) {
			got := outline(checked(t, Parse, e.Markdown))
			rest := got
			for _, word := range words.FindAllString(html.UnescapeString(unseen.ReplaceAllString(e.HTML, " ")), -1) {
				var found bool
				if _, rest, found = strings.Cut(rest, word); !found {
					t.Fatalf("%q lost %q: %q", e.Markdown, word, got)
				}
			}
		})
	}
}

// TestEveryWordIsFoundWhereItIs writes notes of numbered words in every kind of block.
func TestEveryWordIsFoundWhereItIs(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "300", "rapid.nofailfile": "true"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			_ = f.Value.Set(value)
		}
	}
	inlines := []string{"%s", "%s", "%s", "%s.", "%s,", "**%s**", "*%s.*", "`%s`", "[%s](x.md)", "[[%s]]", "<i>%s</i>", "%s\\.", "%s。", "é%s&amp;"}
	blocks := []string{"%s", "%s\n%s", "# %s", "### %s", "%s\n---", "- %s\n  - %s", "1. %s\n\n   %s", "> %s\n> %s", "```\n%s\n%s\n```",
		"| a | b |\n|-|-|\n| %s | %s |", "<div>\n%s\n</div>", "> [!tip] %s\n> %s", "[^1]: %s", "%s  \n%s"}
	number := regexp.MustCompile(`W\d+x`)
	rapid.Check(t, func(t *rapid.T) {
		var source strings.Builder
		count := 0
		for _, block := range rapid.SliceOfN(rapid.SampledFrom(blocks), 1, 12).Draw(t, "blocks") {
			var texts []any
			for range strings.Count(block, "%s") {
				forms := rapid.SliceOfN(rapid.SampledFrom(inlines), 1, 6).Draw(t, "forms")
				words := make([]string, rapid.SampledFrom([]int{1, 3, 12, 90, 400}).Draw(t, "words"))
				for i := range words {
					words[i] = fmt.Sprintf(forms[i%len(forms)], fmt.Sprintf("W%dx", count))
					count++
				}
				texts = append(texts, strings.Join(words, " "))
			}
			fmt.Fprintf(&source, block+"\n\n", texts...)
		}
		ending := rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "ending")
		parse := rapid.SampledFrom([]func(string) (Note, error){Parse, Parse, ParseText, ParseHTML}).Draw(t, "format")
		found := map[string]bool{}
		for _, p := range checked(t, parse, strings.ReplaceAll(source.String(), "\n", ending)).Passages {
			for _, word := range number.FindAllString(strings.Join(p.Heading, " "), -1) {
				found[word] = true
			}
			for _, s := range p.Sentences {
				for _, word := range number.FindAllString(s.Plain, -1) {
					if found[word] && s.Kind != Heading || !strings.Contains(p.Text[s.Start:s.End], word) {
						t.Fatalf("%s is repeated, or not in %q", word, p.Text[s.Start:s.End])
					}
					found[word] = true
				}
			}
		}
		if len(found) != count {
			t.Fatalf("found %d of %d words", len(found), count)
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, c := range rendering {
		f.Add(shorten(c.source, 400), uint8(0))
	}
	f.Add(page, uint8(0))
	f.Add("+++\na = [1, {b = 'c'}]\n+++\n", uint8(0))
	f.Fuzz(func(t *testing.T, source string, copies uint8) {
		if source = strings.Repeat(source, 1+int(copies)%40); utf8.ValidString(source) {
			for _, parse := range []func(string) (Note, error){Parse, ParseHTML, ParseText} {
				checked(t, parse, source)
			}
		}
	})
}

// awkward holds sources that make a careless parser quadratic: a head, and a
// part that is repeated.
var awkward = [][2]string{
	{"", "word "}, {"", "a"}, {"", "A. "}, {"", ". "}, {"", "1. 1"}, {"", "字"}, {"a", " "}, {"", "\n"}, {"", "a\n"}, {"", "a\r\n\r\n"},
	{"", ">"}, {"", "> "}, {"", "- "}, {"", "- a\n"}, {"", "# a\n"}, {"# ", "a "}, {"a", "\n="}, {"", "!!! a "}, {"", "[^a]: "},
	{strings.Repeat("- ", 40) + "a", "\n"}, {strings.Repeat("- ", 40) + "a", "\n "},
	{"", "["}, {"", "]"}, {"", "[a]("}, {"", "[a](<"}, {"", "[a](b \""}, {"", "![[a"}, {"", "[a]\n"}, {"", "[a]: b\n"}, {"", "[^"}, {"", "![a](b)"},
	{"a", "*"}, {"", "*a _b "}, {"", "a* "}, {"a", "`"}, {"", "`a``"}, {"a", "~"}, {"", "==a "}, {"", "\\"}, {"", "&"}, {"", "&a"},
	{"a", "<"}, {"a ", "<a "}, {"a ", "<!--"}, {"a ", "<?"}, {"a ", "<b>"}, {"", "<div>"}, {"", "<x>\n\n"}, {"<table>", "<tr><td>a"}, {"<table><tr>", "<th>a"},
	{"<div>", "<a href=b>c"}, {"", "$"}, {"", "$a "}, {"", "%"}, {"", "%% a\n\n"}, {"", "{{<"}, {"", "#a "}, {"", " ^"}, {"", "<A b={"},
	{"a|b\n-|-\n", "c|d\n"}, {"a|b\n-|-\n", "c|"}, {strings.Repeat("a|", 5000) + "\n-|-\n", "c|d\n"}, {"a|b\n-|-\n", "`\\|`"},
	{"```\n", "a\n"}, {"```\n", "a "}, {"---\n", "a: b\n"}, {"", "QUJDZGVm"},
}

func TestAwkwardInput(t *testing.T) {
	for _, c := range awkward {
		t.Run(shorten(c[0], 12)+c[1], func(t *testing.T) {
			for _, parse := range []func(string) (Note, error){Parse, ParseHTML, ParseText} {
				if note := checked(t, parse, c[0]+strings.Repeat(c[1], 100_000/len(c[1]))+"\n\nEnd"); !strings.Contains(outline(note), "End") && !strings.Contains(c[1], "<") {
					t.Fatal("the last word is lost")
				}
			}
		})
	}
}

func TestTooLong(t *testing.T) {
	for _, source := range []string{strings.Repeat("a", MaxBytes+1), strings.Repeat("\r", MaxLines+1)} {
		if _, err := Parse(source); !errors.Is(err, ErrTooLong) {
			t.Error(err)
		}
	}
}

// BenchmarkAwkward shows growth: MB/s should be alike at both sizes.
func BenchmarkAwkward(b *testing.B) {
	for _, c := range awkward {
		for _, size := range []int{90_000, 900_000} {
			source := c[0] + strings.Repeat(c[1], size/len(c[1]))
			b.Run(fmt.Sprintf("%q/%d", shorten(c[0], 12)+c[1], size), func(b *testing.B) { benchmark(b, source) })
		}
	}
}

func BenchmarkParse(b *testing.B) {
	section := "## Tides\n\nThe tide comes in **twice** a day, as [the table](tides.md) shows\\. Ask `harbourctl` for more.\n\n- one item\n- another\n\n" +
		strings.Repeat("A spring tide follows the full moon by about two days. ", 6) + "\n\n```\nharbourctl --all\n```\n\n"
	benchmark(b, strings.Repeat(section, 20))
}

func benchmark(b *testing.B, source string) {
	b.SetBytes(int64(len(source)))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := Parse(source); err != nil {
			b.Fatal(err)
		}
	}
}
