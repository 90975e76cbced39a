package convert

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/sluice/sluice/retrieval/markdown"
)

// outline shows each passage as "page [heading path] sentence ¦ sentence", one a line.
func outline(note markdown.Note) string {
	var lines []string
	for _, p := range note.Passages {
		var plain []string
		for _, s := range p.Sentences {
			plain = append(plain, s.Plain)
		}
		lines = append(lines, fmt.Sprintf("%d [%s] %s", p.Page, strings.Join(p.Heading, " > "), strings.Join(plain, " ¦ ")))
	}
	return strings.Join(lines, "\n")
}

func wantOutline(t *testing.T, name string, raw []byte, want string) markdown.Note {
	t.Helper()
	note, err := Read(name, raw)
	if got := outline(note); err != nil || got != want {
		t.Errorf("%s: %v\n got %q\nwant %q", name, err, got, want)
	}
	return note
}

func wantError(t *testing.T, name string, raw []byte, want string) {
	t.Helper()
	if note, err := Read(name, raw); err == nil || !strings.Contains(err.Error(), want) || len(note.Passages) > 0 {
		t.Errorf("%s: got %v and %q, want %q", name, err, outline(note), want)
	}
}

func TestExtensionChoosesTheReader(t *testing.T) {
	raw := []byte("# A\n\n<b>*b*</b>")
	for name, want := range map[string]string{
		"a.md": "0 [A] b", "x.y/OLD.MD": "0 [A] b", "a.Markdown": "0 [A] b", "a.mdx": "0 [A] b",
		"a.TXT": "0 [] # A ¦ <b>*b*</b>", "a.html": "0 [] # A *b*", "a.htm": "0 [] # A *b*",
	} {
		wantOutline(t, name, raw, want)
	}
	wantError(t, "a.png", raw, ".docx")
	for _, extension := range Extensions {
		if _, err := Read("a"+extension, raw); err != nil && strings.Contains(err.Error(), "its type") {
			t.Errorf("%s is listed but not read", extension)
		}
	}
}

func TestEncodings(t *testing.T) {
	const text = "---\ntitle: Café\n---\n年假 🌱 \uFFFD\n"
	want := wantOutline(t, "a.md", []byte(text), "0 [Café] 年假 🌱 \uFFFD")
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text)
	for _, raw := range []string{"\uFEFF" + text, little, big} {
		if got, err := Read("a.md", []byte(raw)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: %v, %v", raw, got, err)
		}
	}
	for raw, want := range map[string]string{
		"a\nCaf\xe9\n":             "line 2 is not UTF-8 text; save the file as UTF-8",
		"\uFEFFa\r\nb\r\n\xe5\xb9": "line 3 is not UTF-8",
		"a\rb\x00":                 "line 2 has a NUL byte",
		little[2:]:                 "line 1 has a NUL byte",
	} {
		wantError(t, "a.txt", []byte(raw), want)
	}
	wantOutline(t, "empty.md", nil, "")
}

func TestDeclaredEncoding(t *testing.T) {
	const meta = `<meta http-equiv="Content-Type" content="text/html; charset=ISO-8859-1">`
	wantOutline(t, "old.html", []byte(meta+"Caf\xe9"), "0 [] Café")
	wantOutline(t, "converted.html", []byte(meta+"Café"), "0 [] Café")
	wantError(t, "wrong.html", []byte("<meta charset=utf-8>Caf\xe9"), "not UTF-8")
	wantError(t, "silent.html", []byte("Caf\xe9"), "not UTF-8")
}

func TestLimits(t *testing.T) {
	wantError(t, "a.pdf", make([]byte, MaxBytes+1), "larger than 128 MiB")
	wantError(t, "a.txt", []byte(strings.Repeat("a", markdown.MaxBytes+1)), "more than 32 MiB")
}
