package graph_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/sluice/sluice/graph"
)

// table reads edges such as "a>b x !y", "a>a max" and "a>b failure". ^ and $ are the ends.
func table(rows ...string) (edges []graph.Edge) {
	for _, row := range rows {
		words := strings.Fields(strings.NewReplacer("^", graph.Start, "$", graph.End, ">", " ").Replace(row))
		e := graph.Edge{From: words[0], To: words[1]}
		for _, w := range words[2:] {
			switch w {
			case "max":
				e.Max = 2
			case "failure":
				e.Failure = true
			default:
				e.When = append(e.When, graph.Fact(w))
			}
		}
		edges = append(edges, e)
	}
	return edges
}

func named(names ...string) (nodes []node) {
	for _, name := range names {
		nodes = append(nodes, node{Name: name})
	}
	return nodes
}

// wantMistakes checks that each mistake begins with the matching text.
func wantMistakes(t *testing.T, err error, want ...string) {
	t.Helper()
	found, _ := errors.AsType[graph.Mistakes](err)
	ok := len(found) == len(want) && (err == nil) == (len(want) == 0)
	for i := 0; ok && i < len(want); i++ {
		ok = strings.HasPrefix(found[i:i+1].Error(), want[i])
	}
	if !ok {
		t.Errorf("got:\n%v\nwant:\n%s", err, strings.Join(want, "\n"))
	}
}

func TestMistakes(t *testing.T) {
	xy := []graph.Fact{"x", "y"}
	loop := &spec{Edges: chain("again")}
	loop.Nodes = []node{{Name: "again", Graph: loop}}
	for name, tc := range map[string]struct {
		spec spec
		want []string
	}{
		"empty": {spec{}, []string{`"__start__": dead end`}},
		"all at once": {spec{Inputs: xy, Nodes: named("a", "b", "c", "stray"), Edges: table("^>a", "a>b x", "a>c x y", "b>a", "b>typo", "ghost>a", "stray>$")}, []string{
			`"b": its edge leads to the unknown node "typo"`,
			`"ghost": unknown node, with an edge to "a"`,
			`"a": its edge to "c" can never be taken: an earlier edge`,
			`"a": the route can stick when "!x"`,
			`"b": its edge to "typo" can never be taken`,
			`"c": dead end`,
			`"stray": unreachable`,
			`"b": unbounded cycle through ["a" "b"]`,
		}},
		"guards that cover all":   {spec{Inputs: xy, Edges: table("^>$ x y", "^>$ !x", "^>$ !y")}, nil},
		"covered by two together": {spec{Inputs: xy, Edges: table("^>$ x", "^>$ !x", "^>$")}, []string{`"__start__": its edge to "__end__" can never be taken`}},
		"contradiction":           {spec{Inputs: xy, Edges: table("^>$ x !x", "^>$")}, []string{`"__start__": its edge to "__end__" can never be taken: its guard "x & !x"`}},
		"capped fallback":         {spec{Edges: table("^>$ max")}, []string{`"__start__": the route can stick`}},
		"unknown fact":            {spec{Edges: table("^>$ !z", "^>$")}, []string{`"__start__": its edge to "__end__" reads the unknown fact "z"`}},
		"fact set too late":       {spec{Nodes: []node{{Name: "a"}, {Name: "b", Sets: xy}}, Edges: table("^>a", "a>$ x", "a>b", "b>$")}, []string{`"a": its edge to "__end__" can never be taken: nothing before it sets "x"`}},
		"fact set round a cycle":  {spec{Nodes: []node{{Name: "a"}, {Name: "b", Sets: xy}}, Edges: table("^>a", "a>$ x", "a>b", "b>a max", "b>$")}, nil},
		"fact of a failed node":   {spec{Nodes: []node{{Name: "a", Sets: xy}, {Name: "b"}}, Edges: table("^>a", "a>$", "a>b failure", "b>$ x", "b>$")}, []string{`"b": its edge to "__end__" can never be taken`}},
		"cycle by failure":        {spec{Nodes: named("a"), Edges: table("^>a", "a>$", "a>a failure")}, []string{`"a": unbounded cycle`}},
		"only a failure edge":     {spec{Nodes: named("a"), Edges: table("^>a", "a>$ failure")}, []string{`"a": dead end`}},
		"failure edges": {spec{Nodes: named("a"), Edges: table("^>a", "^>$ failure", "a>$", "a>$ failure max", "a>$ failure")},
			[]string{`"__start__": its failure edge`, `"a": its failure edge to "__end__" cannot have`, `"a": its failure edge to "__end__" can never`}},
		"backward ends": {spec{Nodes: named("a"), Edges: table("^>a", "a>^", "$>a")}, []string{`"a": its edge leads to the unknown node "__start__"`, `"__end__": unknown node`}},
		"names":         {spec{Nodes: named("a", "a", "", graph.End, "\xff"), Edges: chain("a")}, []string{`"a": the name is taken`, "a node needs a name", `"__end__": the name is taken`, `"\xff": a node needs`}},
		"declarations": {spec{Nodes: []node{{Name: "a", Retries: -1, Sets: []graph.Fact{"!x"}, Effects: []graph.Effect{"net"}, Answers: xy}}, Edges: chain("a")},
			[]string{`"a": Timeout, Retries`, `"a": "!x" cannot name a fact`, `"a": unknown effect "net"`, `"a": it has Answers but no Pause`}},
		"unknown Last":     {spec{Last: "z", Edges: chain()}, []string{`"z": unknown node, named as Last`}},
		"Last with edges":  {spec{Last: "z", Nodes: named("z"), Edges: chain("z")}, nil},
		"after Last":       {spec{Last: "z", Nodes: named("z", "a"), Edges: table("^>z", "z>a max", "z>$", "a>$")}, []string{`"z": nothing follows Last`}},
		"Last pauses":      {spec{Last: "z", Nodes: []node{{Name: "z", Pause: true}}, Edges: chain()}, []string{`"z": Last cannot pause`, `"z": it pauses, so the Spec needs`}},
		"checkpoints":      {spec{Edges: chain(), Checkpoints: graph.Checkpoints{Store: graph.NewMemoryStore(), TTL: -1}}, []string{"Checkpoints.Key has 0 bytes", "Checkpoints.TTL"}},
		"history no store": {spec{Edges: chain(), Checkpoints: graph.Checkpoints{History: true}}, []string{"Checkpoints.History needs"}},
		"inside a subgraph": {spec{Nodes: []node{{Name: "s", Run: count, Graph: &spec{Inputs: xy, Nodes: named("a"), Edges: table("^>a")}}}, Edges: chain("s")},
			[]string{`"s": a subgraph's node has only`, `"s": a subgraph has only`, `"s/a": dead end`, `"s/__end__": unreachable`}},
		"subgraph in itself": {*loop, []string{`"again/again": the subgraph contains itself`}},
		"branches": {spec{Nodes: []node{graph.Parallel("p", nil, branch{Name: "b"}, branch{Name: "b"})}, Edges: chain("p")},
			[]string{`"p": Parallel needs a join`, `"p/b": the name is taken`}},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := graph.Compile(tc.spec)
			wantMistakes(t, err, tc.want...)
		})
	}
}

func TestCheckFindsAWayRoundLast(t *testing.T) {
	topology := compile(t, spec{Nodes: named("a", "z"), Edges: chain("a"), Last: "z"}).Topology()
	wantMistakes(t, topology.Check())
	topology.Edges[1].To = graph.End
	wantMistakes(t, topology.Check(), `"a": its edge to End goes round Last`)
}

func TestIntricateGuardsAreRefused(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	s := spec{}
	for i := range 300 {
		s.Inputs = append(s.Inputs, graph.Fact(fmt.Sprint("f", i)))
	}
	for range 1280 {
		e := graph.Edge{From: graph.Start, To: graph.End}
		for _, i := range random.Perm(300)[:3] {
			e.When = append(e.When, []graph.Fact{s.Inputs[i], graph.Not(s.Inputs[i])}[random.IntN(2)])
		}
		s.Edges = append(s.Edges, e)
	}
	_, err := graph.Compile(s)
	wantMistakes(t, err, `"__start__": its guards are too intricate`)
}

func TestSubgraphs(t *testing.T) {
	failAt := func(name string) node {
		return node{Name: name, Run: func(_ context.Context, s *state, _ *graph.Step) error {
			if s.Text == name {
				return errBoom
			}
			return nil
		}}
	}
	inner := &spec{Nodes: []node{failAt("deep")}, Edges: chain("deep")}
	middle := &spec{
		Nodes: []node{failAt("own"), {Name: "in", Graph: inner}},
		Edges: append(chain("own", "in"), table("own>$ failure")...),
	}
	g := compile(t, spec{
		Nodes: []node{{Name: "m", Graph: middle}, {Name: "twice", Graph: inner}, {Name: "handler"}},
		Edges: append(chain("m", "twice"), table("m>handler failure", "handler>$")...),
	})
	for text, want := range map[string]string{
		"":     "m m/own m/in m/in/deep m/in/__end__ m/__end__ twice twice/deep twice/__end__",
		"own":  "m m/own m/__end__ twice twice/deep twice/__end__",
		"deep": "m m/own m/in m/in/deep handler",
	} {
		r, err := g.Run(t.Context(), state{Text: text}, graph.Input{})
		wantErr(t, err, nil)
		wantPath(t, r.Path, want)
	}
}

// large returns graphs of n nodes, with the number of nodes that a run visits.
func large(n int) map[string]func() (spec, int) {
	name := func(i int) string {
		if i >= n {
			return graph.End
		}
		return fmt.Sprint("n", i)
	}
	fact := func(i int) graph.Fact { return graph.Fact(fmt.Sprint("f", i)) }
	shape := func(visits int, edges func(s *spec, i int) []graph.Edge) func() (spec, int) {
		return func() (spec, int) {
			s := spec{Edges: []graph.Edge{{From: graph.Start, To: name(0)}}}
			for i := range n {
				s.Nodes = append(s.Nodes, node{Name: name(i), Run: count})
				for _, e := range edges(&s, i) {
					e.From = name(i)
					s.Edges = append(s.Edges, e)
				}
			}
			return s, visits
		}
	}
	return map[string]func() (spec, int){
		"chain": shape(n, func(_ *spec, i int) []graph.Edge { return []graph.Edge{{To: name(i + 1)}} }),
		"ladder": shape(n, func(s *spec, i int) []graph.Edge {
			s.Nodes[i/2].Sets = append(s.Nodes[i/2].Sets, fact(i))
			return []graph.Edge{{To: name(i / 3), When: graph.When(fact(i)), Max: 1}, {To: name(i + 1)}, {To: graph.End, Failure: true}}
		}),
		"star": shape(2, func(s *spec, i int) (edges []graph.Edge) {
			if i > 0 {
				return []graph.Edge{{To: graph.End}}
			}
			for j := 2; j < n; j++ {
				s.Nodes[0].Sets = append(s.Nodes[0].Sets, fact(j))
				edges = append(edges, graph.Edge{To: name(j), When: graph.When(fact(j))})
			}
			return append(edges, graph.Edge{To: name(1)})
		}),
	}
}

func TestTenThousandNodes(t *testing.T) {
	for name, build := range large(10_000) {
		s, visits := build()
		if r, err := compile(t, s).Run(t.Context(), state{}, graph.Input{}); err != nil || r.State.Count != visits {
			t.Errorf("%s: %d visits, %v", name, r.State.Count, err)
		}
	}
}

func BenchmarkLarge(b *testing.B) {
	for _, n := range []int{1000, 10_000} {
		for _, name := range []string{"chain", "ladder", "star"} {
			s, _ := large(n)[name]()
			b.Run(fmt.Sprintf("compile/%s/%d", name, n), func(b *testing.B) {
				for b.Loop() {
					compile(b, s)
				}
			})
			b.Run(fmt.Sprintf("run/%s/%d", name, n), func(b *testing.B) {
				g := compile(b, s)
				for b.Loop() {
					if _, err := g.Run(b.Context(), state{}, graph.Input{}); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
