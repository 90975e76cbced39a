// Package convert turns the bytes of a file into a note, by the file's extension.
// docs/formats.md says what is read of each format, and how it is cited.
package convert

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sluice/sluice/retrieval/markdown"
)

// Version changes whenever the same file would give another note, so that
// indexes are rebuilt.
const Version = 1

// MaxBytes is the size of the largest file that is read. The text in it may
// come to markdown.MaxBytes.
const MaxBytes = 128 << 20

// Extensions lists the file types that Read knows, in lower case.
var Extensions = []string{".md", ".markdown", ".mdx", ".txt", ".html", ".htm", ".pdf", ".docx"}

// Read parses a file. An error is one sentence about the file, without its
// name, that gives the cause and what to do.
func Read(name string, raw []byte) (note markdown.Note, err error) {
	defer func() {
		// One file that trips a parser must not stop the rest from being indexed.
		if p := recover(); p != nil {
			note, err = markdown.Note{}, fmt.Errorf("it could not be parsed (%v); save it again, or in another format", p)
		}
	}()
	if len(raw) > MaxBytes {
		return note, fmt.Errorf("it is larger than %d MiB; split it into smaller files", MaxBytes>>20)
	}
	switch strings.ToLower(path.Ext(name)) {
	case ".md", ".markdown", ".mdx":
		return readText(raw, markdown.Parse)
	case ".txt":
		return readText(raw, markdown.ParseText)
	case ".html", ".htm":
		return readText(raw, markdown.ParseHTML)
	case ".pdf":
		return readPDF(raw)
	case ".docx":
		return readDOCX(raw)
	}
	return note, errors.New("its type is not one that is read; save it as one of " + strings.Join(Extensions, ", "))
}

func readText(raw []byte, parse func(string) (markdown.Note, error)) (markdown.Note, error) {
	text, err := decode(raw)
	if err != nil {
		return markdown.Note{}, err
	}
	return parse(text)
}

// decode reads UTF-8, or UTF-16 with a byte order mark.
func decode(raw []byte) (string, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	text := string(decoded)
	bad := strings.IndexByte(text, 0)
	if bad < 0 && (err != nil || !utf8.ValidString(text)) {
		for bad = 0; bad < len(text); {
			r, size := utf8.DecodeRuneInString(text[bad:])
			if r == utf8.RuneError && size == 1 {
				break
			}
			bad += size
		}
	}
	if bad < 0 {
		return text, nil
	}
	before := text[:bad]
	line := 1 + strings.Count(before, "\n") + strings.Count(before, "\r") - strings.Count(before, "\r\n")
	return "", fmt.Errorf("line %d is not UTF-8 text; save the file as UTF-8", line)
}
