package main

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/width"
)

// printable spells out every character that a terminal would obey or that would
// reorder a line, so that a note or a file name stays text. Lines and tabs stay.
func printable(s string) string {
	var b strings.Builder
	for _, r := range strings.ReplaceAll(s, "\r\n", "\n") {
		switch {
		case r == '\n' || r == '\t' || !obeyed(r):
			b.WriteRune(r)
		case r < 0x80:
			fmt.Fprintf(&b, `\x%02x`, r)
		default:
			fmt.Fprintf(&b, `\u%04x`, r)
		}
	}
	return b.String()
}

func obeyed(r rune) bool {
	const embed, override, isolate, endIsolate = 0x202a, 0x202e, 0x2066, 0x2069
	return unicode.IsControl(r) || embed <= r && r <= override || isolate <= r && r <= endIsolate
}

// oneLine is printable for a name, which must not start a line of its own.
func oneLine(s string) string {
	return printable(strings.NewReplacer("\n", `\n`, "\t", `\t`).Replace(s))
}

// columns is the width of s on a terminal.
func columns(s string) (n int) {
	for _, r := range s {
		switch kind := width.LookupRune(r).Kind(); {
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			n += 2
		case !unicode.In(r, unicode.Mn, unicode.Cf):
			n++
		}
	}
	return n
}

// wrap cuts text into lines, and breaks them at spaces to fit room, unless that
// is zero. A longer word stays whole, so that a path or a URL can be copied.
func wrap(text string, room int) []string {
	var lines []string
	for line := range strings.SplitSeq(text, "\n") {
		start, end, used := 0, 0, 0
		for word := range strings.SplitAfterSeq(line, " ") {
			if room > 0 && used > 0 && used+columns(strings.TrimSuffix(word, " ")) > room {
				lines = append(lines, strings.TrimRight(line[start:end], " "))
				start, used = end, 0
			}
			end, used = end+len(word), used+columns(word)
		}
		lines = append(lines, line[start:])
	}
	return lines
}

// shorten cuts text to about room columns, at a space if one is near.
func shorten(text string, room int) string {
	used := 0
	for i, r := range text {
		if used += columns(string(r)); used > room {
			if space := strings.LastIndexByte(text[:i], ' '); space > 0 && i-space < 30 {
				i = space
			}
			return text[:i] + " …"
		}
	}
	return text
}

// count returns "1 file" or "1,200 files".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

func number(n int) string { return humanize.Comma(int64(n)) }
