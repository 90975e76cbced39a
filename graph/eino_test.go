package graph

import (
	"strings"
	"testing"

	"github.com/cloudwego/eino/compose"
)

func TestReadBackRefusesAnyOtherGraph(t *testing.T) {
	for want, change := range map[string]func(*compose.GraphInfo){
		"":                 func(*compose.GraphInfo) {},
		"not in the table": func(i *compose.GraphInfo) { i.Edges[":b"] = []string{":a"} },
		"2 ways out":       func(i *compose.GraphInfo) { i.Edges[":a"] = []string{":b"} },
		"0 ways out":       func(i *compose.GraphInfo) { i.Nodes[":c"] = i.Nodes[":a"] },
		"left out": func(i *compose.GraphInfo) {
			delete(i.Branches, ":a")
			i.Edges[":a"] = []string{":b"}
		},
	} {
		g, err := Compile(Spec[int]{
			Nodes: []Node[int]{{Name: "a"}, {Name: "b"}},
			Edges: []Edge{{From: Start, To: "a"}, {From: "a", To: "b", Max: 1}, {From: "a", To: End}, {From: "b", To: End}},
		})
		if err != nil {
			t.Fatal(err)
		}
		a, b := g.nodes["a"], g.nodes["b"]
		info, err := a.page.compile([]*node[int]{a, b}, map[*node[int]]bool{a: true})
		if err != nil {
			t.Fatal(err)
		}
		change(info)
		err = readBack([]*compose.GraphInfo{info}, g.topology, false)
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
