package main

import (
	"fmt"
	"strings"
	"unicode"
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
