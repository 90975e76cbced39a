//go:build unix

package main

import (
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/sluice/sluice/client"
)

// onTerminal returns what a command shows on a terminal of 60 columns.
func (m *machine) onTerminal(args ...string) string {
	m.Helper()
	cmd := m.command(args...)
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 60})
	m.must(err)
	defer terminal.Close()
	shown, _ := io.ReadAll(terminal) // Linux reports the end as an error
	_ = cmd.Wait()
	return strings.ReplaceAll(string(shown), "\r\n", "\n")
}

// ours matches the sequences that Sluice itself sends.
var ours = regexp.MustCompile(`\x1b\[(0|1|2|31|32|33|36)m|\r[^\r\n\x1b]*(\x1b\[\d+m[^\r\n\x1b]*)*\x1b\[K`)

func TestATerminalGetsColourAndShortLines(t *testing.T) {
	t.Parallel()
	m := newMachine(t, t.TempDir())
	ask := []string{"ask", "--corpus", "notes", "How do I restore a backup?"}
	shown := m.onTerminal(ask...)
	if !strings.Contains(shown, "\x1b[32mops/backup.md:14") {
		t.Errorf("no colour in %q", shown)
	}
	for line := range strings.Lines(ours.ReplaceAllString(shown, "")) {
		if len(line) > 61 && !strings.Contains(line, m.work) && strings.Contains(strings.TrimSpace(line), " ") {
			t.Errorf("too long: %q", line)
		}
	}
	const command = "kilnctl fire --cone 6 --hold 20m --ramp slow --vent open --log firing.txt"
	m.write("notes/kiln.md", "# Firing the kiln\n\n```\nkilnctl check\n"+command+"\n```\n")
	if shown := m.onTerminal("ask", "kilnctl fire"); !strings.Contains(shown, command+"\n") {
		t.Errorf("code was wrapped: %q", shown)
	}
	m.env = append(m.env, "NO_COLOR=1")
	if shown := m.onTerminal(ask...); regexp.MustCompile(`\x1b\[\d+m`).MatchString(shown) {
		t.Errorf("colour despite NO_COLOR: %q", shown)
	}
}

func TestNotesAndNamesStayText(t *testing.T) {
	t.Parallel()
	const odd = "\x1b[5m\a\b\u009b\u202e\x7f"
	m := newMachine(t, t.TempDir())
	note := "lamp" + odd + "\nFAKE.md"
	m.write("notes/"+note, "# Lamps "+odd+"\n\nThe lantern "+odd+" hangs in the porch.\n")
	m.write("notes/broken"+odd+"\nFAKE.md", "caf\xe9")
	m.write("odd.jsonl", `{"question": "Who won \u001b[5m the cup?"}`)
	for _, args := range [][]string{
		{"index", "notes"},
		{"status"},
		{"ask", "Where does the lantern hang?"},
		{"ask", "--json", "Where does the lantern hang?"},
		{"search", "lantern"},
		{"search", "--full", "lantern"},
		{"why", note, "lantern"},
		{"why", "garden.md", "lantern in July " + odd},
		{"eval", "odd.jsonl"},
		{"index", "missing" + odd},
	} {
		shown := ours.ReplaceAllString(m.onTerminal(args...), "")
		if strings.ContainsAny(shown, "\x1b\a\b\r\u009b\u202e\x7f") || strings.Contains(shown, "\nFAKE") || !strings.Contains(shown, `\x1b`) {
			t.Errorf("%q shows %q", args, shown)
		}
	}

	var reply client.SearchResponse
	m.decode(&reply, "search", "lantern")
	if !slices.ContainsFunc(reply.Chunks, func(c client.Chunk) bool { return strings.Contains(c.Text, odd) }) {
		t.Errorf("--json changed the text: %+v", reply.Chunks)
	}
}
