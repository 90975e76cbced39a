package markdown

import "strings"

// Every row repeats its labels, and every passage its context, so both are bounded.
const (
	maxLabel   = 60
	maxContext = 300
)

// table renders rows so that each can be read alone: "part: P-1577; shelf: 17".
// A reader calls beginCell and endCell around the text of each cell, then endRow.
type table struct {
	d       *document
	header  bool // the open row is the header
	labels  []string
	context string
	tokens  int // of context

	column     int
	undo       int // where the open cell's label starts in plain
	cellOffset int // where the open cell's own text starts in plain
}

func (t *table) beginCell(at int) {
	b := &t.d.block
	t.undo = len(b.plain)
	prefix := ""
	switch {
	case len(b.plain) == 0:
	case t.header || t.labels == nil:
		prefix = " | "
	case strings.IndexByte(".!?;", b.plain[len(b.plain)-1]) >= 0:
		prefix = " "
	default:
		prefix = "; "
	}
	if !t.header && t.column < len(t.labels) && t.labels[t.column] != "" {
		prefix += t.labels[t.column] + ": "
	}
	b.add(prefix, at, at)
	t.cellOffset = len(b.plain)
}

func (t *table) endCell() {
	b := &t.d.block
	text := strings.TrimSpace(string(b.plain[t.cellOffset:]))
	if text == "" {
		b.truncate(t.undo)
	}
	if t.header {
		for len(t.labels) < t.column { // the last label spans these columns too
			t.labels = append(t.labels, t.labels[len(t.labels)-1])
		}
		t.labels = append(t.labels, strings.TrimSuffix(shorten(squeeze(text), maxLabel), ":"))
	}
	t.column++
}

func (t *table) endRow(at span) {
	t.column = 0
	if t.header {
		t.context = shorten(squeeze(string(t.d.block.plain)), maxContext)
		t.tokens, t.header = tokens(t.context), false
		if t.context == "" {
			t.labels = nil
		}
		t.d.endBlock(TableHeader, at)
		return
	}
	units := t.d.endBlock(TableRow, at)
	for i := range units {
		units[i].context, units[i].contextTokens = t.context, t.tokens
	}
	t.d.joint = newItem
}
