package graph_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"strings"

	"github.com/sluice/sluice/graph"
)

// A draft is shortened until it fits, at most three more times.
func Example() {
	const fits graph.Fact = "fits"
	shorten := func(_ context.Context, words *[]string, step *graph.Step) error {
		*words = (*words)[1:]
		step.Set(fits, len(*words) <= 2)
		return nil
	}
	g, err := graph.Compile(graph.Spec[[]string]{
		Nodes: []graph.Node[[]string]{{Name: "shorten", Run: shorten, Sets: []graph.Fact{fits}}},
		Edges: []graph.Edge{
			{From: graph.Start, To: "shorten"},
			{From: "shorten", To: "shorten", When: graph.When(graph.Not(fits)), Max: 3},
			{From: "shorten", To: graph.End},
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	r, err := g.Run(context.Background(), strings.Fields("well actually it works"), graph.Input{})
	fmt.Println(r.State, r.Path, err)
	// Output: [it works] [shorten shorten] <nil>
}

func ExampleCompile() {
	_, err := graph.Compile(graph.Spec[string]{
		Nodes: []graph.Node[string]{{Name: "draft", Sets: []graph.Fact{"good"}}, {Name: "publish"}},
		Edges: []graph.Edge{
			{From: graph.Start, To: "draft"},
			{From: "draft", To: "pubish", When: graph.When("good")},
		},
	})
	fmt.Println(err)
	// Output:
	// "draft": its edge leads to the unknown node "pubish"
	// "draft": the route can stick when "!good": add a fallback edge
	// "publish": dead end: add an edge from it, perhaps to End
	// "publish": unreachable: no path leads here from Start
}

// A letter is sent only with consent, only once, and every call is logged.
func ExampleGraph_Resume() {
	post := func(may graph.Capability, letter string) error {
		if err := may.Check(graph.Egress); err != nil {
			return err
		}
		fmt.Println("sent:", letter)
		return nil
	}
	key := make([]byte, 32)
	rand.Read(key)
	g, err := graph.Compile(graph.Spec[string]{
		Nodes: []graph.Node[string]{
			{Name: "ask", Pause: true, Answers: []graph.Fact{"consent"}},
			{Name: "send", Effects: []graph.Effect{graph.Egress}, Run: func(_ context.Context, letter *string, step *graph.Step) error {
				may, err := step.Use(graph.Egress)
				if err != nil {
					return err
				}
				return post(may, *letter)
			}},
			{Name: "log", Run: func(_ context.Context, _ *string, step *graph.Step) error {
				fmt.Println("log:", step.Path(), "paused:", step.Paused())
				return nil
			}},
		},
		Edges: []graph.Edge{
			{From: graph.Start, To: "ask"},
			{From: "ask", To: "send", When: graph.When("consent")},
			{From: "ask", To: graph.End},
			{From: "send", To: graph.End},
		},
		Last:        "log",
		Checkpoints: graph.Checkpoints{Store: graph.NewMemoryStore(), Key: key},
	})
	if err != nil {
		log.Fatal(err)
	}
	paused, err := g.Run(context.Background(), "Dear all", graph.Input{})
	if err != nil {
		log.Fatal(err)
	}
	for range 2 {
		_, err := g.Resume(context.Background(), paused.Checkpoint, graph.Input{Facts: graph.Facts{"consent": true}})
		fmt.Println(err)
	}
	// Output:
	// log: [ask log] paused: true
	// sent: Dear all
	// log: [ask send log] paused: false
	// <nil>
	// the pause has already been resumed: start a new run
}

func ExampleGraph_Fork() {
	double := func(_ context.Context, n *int, _ *graph.Step) error { *n *= 2; return nil }
	key := make([]byte, 32)
	rand.Read(key)
	g, err := graph.Compile(graph.Spec[int]{
		Nodes:       []graph.Node[int]{{Name: "once", Run: double}, {Name: "twice", Run: double}},
		Edges:       []graph.Edge{{From: graph.Start, To: "once"}, {From: "once", To: "twice"}, {From: "twice", To: graph.End}},
		Checkpoints: graph.Checkpoints{Store: graph.NewMemoryStore(), Key: key, History: true},
	})
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	r, err := g.Run(ctx, 1, graph.Input{})
	if err != nil {
		log.Fatal(err)
	}
	history, err := g.History(ctx, r.Checkpoint)
	if err != nil {
		log.Fatal(err)
	}
	for _, c := range history {
		fmt.Println(c.Node, c.State)
	}
	r, err = g.Fork(ctx, history[1].ID, 50, graph.Input{})
	fmt.Println(r.State, err)
	// Output:
	// __start__ 1
	// once 2
	// twice 4
	// 100 <nil>
}

func ExampleParallel() {
	count := func(name, separator string) graph.Branch[string, int] {
		return graph.Branch[string, int]{Name: name, Run: func(_ context.Context, text string, _ *graph.Step) (int, error) {
			return len(strings.Split(text, separator)), nil
		}}
	}
	join := func(_ context.Context, text *string, _ *graph.Step, counts []int) error {
		*text = fmt.Sprintf("%d words in %d clauses", counts[0], counts[1])
		return nil
	}
	g, err := graph.Compile(graph.Spec[string]{
		Nodes: []graph.Node[string]{graph.Parallel("count", join, count("words", " "), count("clauses", ","))},
		Edges: []graph.Edge{{From: graph.Start, To: "count"}, {From: "count", To: graph.End}},
	})
	if err != nil {
		log.Fatal(err)
	}
	r, err := g.Run(context.Background(), "first come, first served", graph.Input{})
	fmt.Println(r.State, err)
	// Output: 4 words in 2 clauses <nil>
}

// A subgraph streams a token and fails, and its failure edge leads to a fallback.
func Example_subgraph() {
	generate := func(_ context.Context, _ *string, step *graph.Step) error {
		step.Token("Once upon")
		return errors.New("the model went away")
	}
	g, err := graph.Compile(graph.Spec[string]{
		Nodes: []graph.Node[string]{
			{Name: "answer", Graph: &graph.Spec[string]{
				Nodes: []graph.Node[string]{{Name: "generate", Run: generate}},
				Edges: []graph.Edge{{From: graph.Start, To: "generate"}, {From: "generate", To: graph.End}},
			}},
			{Name: "quote"},
		},
		Edges: []graph.Edge{
			{From: graph.Start, To: "answer"},
			{From: "answer", To: graph.End},
			{From: "answer", To: "quote", Failure: true},
			{From: "quote", To: graph.End},
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	r, err := g.Run(context.Background(), "", graph.Input{Events: func(e graph.Event) {
		switch e.Kind {
		case graph.Token:
			fmt.Println(e.Node, "wrote:", e.Text)
		case graph.Failed:
			fmt.Println(e.Node, "failed:", e.Err)
		}
	}})
	fmt.Println(r.Path, err)
	// Output:
	// answer/generate wrote: Once upon
	// answer/generate failed: the model went away
	// [answer answer/generate quote] <nil>
}

func ExampleTopology_Mermaid() {
	g, err := graph.Compile(graph.Spec[string]{
		Inputs: []graph.Fact{"online"},
		Nodes:  []graph.Node[string]{{Name: "send", Effects: []graph.Effect{graph.Egress}}, {Name: "log"}},
		Edges: []graph.Edge{
			{From: graph.Start, To: "send", When: graph.When("online")},
			{From: graph.Start, To: graph.End},
			{From: "send", To: graph.End},
			{From: "send", To: graph.End, Failure: true},
		},
		Last: "log",
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(g.Topology().Mermaid())
	// Output:
	// flowchart TD
	//     n0(["start"])
	//     n1["send<br>(egress)"]
	//     n2["log<br>(always last)"]
	//     n3(["end"])
	//     n0 -->|"online"| n1
	//     n0 --> n2
	//     n1 --> n2
	//     n1 -.->|"failure"| n2
	//     n2 --> n3
}
