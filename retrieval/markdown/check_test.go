package markdown

import (
	"strings"
	"unicode/utf8"
)

type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

var toLF = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// checked parses source, and checks what must hold of every note.
func checked(t tester, parse func(string) (Note, error), source string) Note {
	t.Helper()
	note, err := parse(source)
	if err != nil {
		t.Fatalf("%v", err)
	}
	lines := strings.Split(toLF.Replace(source), "\n")
	last := 1
	for _, p := range note.Passages {
		if p.StartLine < last || p.EndLine < p.StartLine || p.EndLine > len(lines) {
			t.Fatalf("lines %d-%d after %d, of %d", p.StartLine, p.EndLine, last, len(lines))
		}
		last = p.EndLine
		text := toLF.Replace(p.Text)
		if strings.Count(text, "\n") != p.EndLine-p.StartLine {
			t.Fatalf("%q is not lines %d-%d", p.Text, p.StartLine, p.EndLine)
		}
		if len(source) < 1<<16 && !strings.Contains(strings.Join(lines[p.StartLine-1:p.EndLine], "\n"), text) {
			t.Fatalf("%q is not on lines %d-%d", p.Text, p.StartLine, p.EndLine)
		}
		if len(p.Sentences) == 0 {
			t.Fatalf("%q has no sentence", p.Text)
		}
		end, size := 0, 0
		for _, s := range p.Sentences {
			if s.Start < end || s.End <= s.Start || s.End > len(p.Text) {
				t.Fatalf("span %d-%d of %q follows %d in %q", s.Start, s.End, s.Plain, end, p.Text)
			}
			if s.Plain == "" || s.Plain != strings.TrimSpace(s.Plain) || !utf8.ValidString(s.Plain) || !utf8.ValidString(p.Text[s.Start:s.End]) {
				t.Fatalf("sentence %q, cited as %q", s.Plain, p.Text[s.Start:s.End])
			}
			if end = s.End; s.Kind != Code {
				size += tokens(s.Plain)
			}
		}
		if size > 2*ceiling {
			t.Fatalf("%d tokens in %q", size, p.Text)
		}
	}
	return note
}

// outline shows each passage as "heading > path: sentence ¦ sentence", one a line.
func outline(note Note) string {
	var lines []string
	for _, p := range note.Passages {
		var plain []string
		for _, s := range p.Sentences {
			plain = append(plain, s.Plain)
		}
		line := strings.Join(plain, " ¦ ")
		if len(p.Heading) > 0 {
			line = strings.Join(p.Heading, " > ") + ": " + line
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

// quotes returns the source of each sentence.
func quotes(note Note) []string {
	var all []string
	for _, p := range note.Passages {
		for _, s := range p.Sentences {
			all = append(all, p.Text[s.Start:s.End])
		}
	}
	return all
}
