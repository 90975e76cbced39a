package graph_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/sluice/sluice/graph"
)

func TestOddNamesStayText(t *testing.T) {
	for _, tc := range []struct{ name, mermaid, dot string }{
		{`a"] --> x["`, `a#34;#93;#32;#45;#45;#62;#32;x#91;#34;`, `a\"] --> x[\"`},
		{`<b>&lt;`, `#60;b#62;#38;lt#59;`, `<b>&amp;lt;`},
		{"\\N\n\x1b", `#92;N#92;n#92;x1b`, `\\N\\n\\x1b`},
		{"_東京_", `#95;東京#95;`, `_東京_`},
		{"user_gate/a-b", "user_gate/a-b", "user_gate/a-b"},
	} {
		f := graph.Fact(tc.name)
		topology := compile(t, spec{Inputs: []graph.Fact{f}, Nodes: named(tc.name),
			Edges: append([]graph.Edge{{From: graph.Start, To: graph.End, When: graph.When(graph.Not(f))}}, chain(tc.name)...),
		}).Topology()
		for drawing, want := range map[string]string{topology.Mermaid(): tc.mermaid, topology.DOT(): tc.dot} {
			if !strings.Contains(drawing, `"`+want+`"`) || !strings.Contains(drawing, `"!`+want+`"`) {
				t.Errorf("%q is not drawn as %s in:\n%s", tc.name, want, drawing)
			}
		}
	}
}

func TestJSONHasLangGraphsShape(t *testing.T) {
	got, err := json.Marshal(compile(t, spec{
		Inputs: []graph.Fact{"x"}, Last: "z", Nodes: named("z"), Edges: table("^>$ !x max", "^>$"),
	}).Topology())
	want := `{"nodes":[` +
		`{"id":"__start__","type":"runnable","data":{"name":"__start__"}},` +
		`{"id":"z","type":"runnable","data":{"name":"z"}},{"id":"__end__"}],"edges":[` +
		`{"source":"__start__","target":"z","when":["!x"],"max":2,"data":"!x, max 2","conditional":true},` +
		`{"source":"__start__","target":"z","conditional":true},` +
		`{"source":"z","target":"__end__"}],"inputs":["x"],"last":"z"}`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestJSONLosesNothing(t *testing.T) {
	s := consent(inMemory())
	s.Nodes[0] = graph.Parallel("draft", concat, branch{Name: `"<東京>`, Effects: []graph.Effect{graph.Model}, Run: echo("")})
	s.Nodes[0].Sets = []graph.Fact{"x"}
	s.Edges = append(s.Edges, table("send>$ failure")...)
	want := compile(t, s).Topology()
	data, err := json.Marshal(want)
	wantErr(t, err, nil)
	var got graph.Topology
	if err := json.Unmarshal(data, &got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v from %s", got, err, data)
	}
}
