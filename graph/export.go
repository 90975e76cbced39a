package graph

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// file is the JSON of LangGraph's get_graph().to_json(), with more fields.
type file struct {
	Nodes  []fileNode `json:"nodes"`
	Edges  []fileEdge `json:"edges"`
	Inputs []Fact     `json:"inputs"` // even if empty, so that no reader takes the file for LangGraph's
	Last   string     `json:"last,omitempty"`
}

type fileNode struct {
	NodeInfo
	Type string `json:"type,omitempty"`
	Data struct {
		Name string `json:"name"`
	} `json:"data,omitzero"`
}

type fileEdge struct {
	Edge
	Label       string `json:"data,omitempty"`
	Conditional bool   `json:"conditional,omitempty"`
}

// withEnds lists the nodes between Start and End.
func (t Topology) withEnds() []NodeInfo {
	return slices.Concat([]NodeInfo{{Name: Start}}, t.Nodes, []NodeInfo{{Name: End}})
}

// MarshalJSON writes t as LangGraph's get_graph().to_json() does, and adds the
// fields of [Topology], [NodeInfo] and [Edge] that LangGraph lacks.
func (t Topology) MarshalJSON() ([]byte, error) {
	f := file{Inputs: append([]Fact{}, t.Inputs...), Last: t.Last}
	for _, info := range t.withEnds() {
		n := fileNode{NodeInfo: info}
		if n.Name != End {
			n.Type, n.Data.Name = "runnable", n.Name
		}
		f.Nodes = append(f.Nodes, n)
	}
	ways := map[string]int{}
	for _, e := range t.Edges {
		ways[e.From]++
	}
	for _, e := range t.Edges {
		// In LangGraph, plain edges from one node are all taken at once.
		f.Edges = append(f.Edges, fileEdge{e, e.label(func(s string) string { return s }), ways[e.From] > 1})
	}
	return json.Marshal(f)
}

// UnmarshalJSON reads what MarshalJSON writes. Follow it with [Topology.Check].
func (t *Topology) UnmarshalJSON(data []byte) error {
	var f file
	if err := json.Unmarshal(data, &f); err != nil {
		return err
	}
	*t = Topology{Inputs: append([]Fact(nil), f.Inputs...), Last: f.Last}
	for _, n := range f.Nodes {
		if n.Name != Start && n.Name != End {
			t.Nodes = append(t.Nodes, n.NodeInfo)
		}
	}
	for _, e := range f.Edges {
		t.Edges = append(t.Edges, e.Edge)
	}
	return nil
}

// Mermaid draws t as a Mermaid flowchart. Failure edges are dotted.
func (t Topology) Mermaid() string {
	var b strings.Builder
	b.WriteString("flowchart TD\n")
	ids := t.ids()
	for _, n := range t.withEnds() {
		shape := "    %s[\"%s\"]\n"
		if n.Name == Start || n.Name == End {
			shape = "    %s([\"%s\"])\n"
		}
		fmt.Fprintf(&b, shape, ids[n.Name], strings.Join(t.caption(n, mermaidText), "<br>"))
	}
	for _, e := range t.Edges {
		arrow := "-->"
		if e.Failure {
			arrow = "-.->"
		}
		if label := e.label(mermaidText); label != "" {
			arrow += `|"` + label + `"|`
		}
		fmt.Fprintf(&b, "    %s %s %s\n", ids[e.From], arrow, ids[e.To])
	}
	return b.String()
}

// DOT draws t for Graphviz. Failure edges are dotted.
func (t Topology) DOT() string {
	var b strings.Builder
	b.WriteString("digraph {\n    node [shape=box]\n")
	ids := t.ids()
	for _, n := range t.withEnds() {
		shape := ""
		if n.Name == Start || n.Name == End {
			shape = " shape=oval"
		}
		fmt.Fprintf(&b, "    %s [label=\"%s\"%s]\n", ids[n.Name], strings.Join(t.caption(n, dotText), `\n`), shape)
	}
	for _, e := range t.Edges {
		style := ""
		if e.Failure {
			style = " style=dotted"
		}
		fmt.Fprintf(&b, "    %s -> %s [label=\"%s\"%s]\n", ids[e.From], ids[e.To], e.label(dotText), style)
	}
	return b.String() + "}\n"
}

// ids names the nodes in a drawing, so that their own names appear only as labels.
func (t Topology) ids() map[string]string {
	ids := map[string]string{}
	for i, n := range t.withEnds() {
		ids[n.Name] = fmt.Sprint("n", i)
	}
	return ids
}

// caption returns the lines in a node's box.
func (t Topology) caption(n NodeInfo, escape func(string) string) []string {
	lines := []string{escape(n.Name)}
	if n.Name == Start || n.Name == End {
		lines[0] = strings.Trim(n.Name, "_")
	}
	for _, arm := range n.Arms {
		lines = append(lines, escape(arm.Name))
	}
	var notes []string
	for _, e := range n.Effects {
		notes = append(notes, escape(string(e)))
	}
	if n.Pause {
		notes = append(notes, "pauses")
	}
	if n.Name == t.Last {
		notes = append(notes, "always last")
	}
	if len(notes) > 0 {
		lines = append(lines, "("+strings.Join(notes, ", ")+")")
	}
	return lines
}

func (e Edge) label(escape func(string) string) string {
	guard := make(Guard, len(e.When))
	for i, term := range e.When {
		name, want := term.Split()
		if guard[i] = Fact(escape(string(name))); !want {
			guard[i] = "!" + guard[i]
		}
	}
	switch {
	case e.Failure:
		return "failure"
	case e.Max > 0:
		return strings.TrimPrefix(fmt.Sprintf("%s, max %d", guard, e.Max), ", ")
	}
	return guard.String()
}

// mermaidText writes as an entity whatever Mermaid could read as its own syntax,
// Markdown or HTML: all but letters, digits, and a separator between two of those.
func mermaidText(s string) string {
	var b strings.Builder
	text := []rune(visible(s))
	plain := func(i int) bool {
		return 0 <= i && i < len(text) && (unicode.IsLetter(text[i]) || unicode.IsDigit(text[i]))
	}
	for i, r := range text {
		if plain(i) || strings.ContainsRune("_-/", r) && plain(i-1) && plain(i+1) {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, "#%d;", r)
		}
	}
	return b.String()
}

var dotEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")

func dotText(s string) string { return dotEscapes.Replace(visible(s)) }

// visible spells out control characters as Go does, such as \n.
func visible(s string) string {
	var b strings.Builder
	for _, r := range s {
		if unicode.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(fmt.Sprintf("%+q", r), "'"))
		}
	}
	return b.String()
}
