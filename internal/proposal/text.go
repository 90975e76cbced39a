package proposal

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"
	"unicode"

	"github.com/aymanbagabas/go-udiff"
)

// Clean removes what only says how a text was saved: a byte order mark, and
// the line ends of other systems.
func Clean(text string) string {
	text = strings.ReplaceAll(strings.TrimLeft(text, "\ufeff"), "\r\n", "\n")
	return strings.ReplaceAll(text, "\r", "\n")
}

// Blank reports whether text has nothing to see.
func Blank(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return unicode.IsGraphic(r) && !unicode.IsSpace(r) })
}

// Diff returns a unified diff, which is empty if no line differs.
func Diff(before, after string) string {
	return udiff.Unified("before", "after", endLine(before), endLine(after))
}

func endLine(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}

// SHA256 returns the hash of text in hex.
func SHA256(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// Now returns the time as it is stored: in UTC, so that it sorts as text.
func Now() string { return time.Now().UTC().Format(time.RFC3339) }
