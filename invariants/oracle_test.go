package invariants_test

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/sluice/sluice/graph"
)

// The oracle shares no code with the prover. It compiles a graph for the real
// engine, and runs it once for every way that its callers and nodes could act.

// A run is the nodes that the engine entered, in order, over all resumes.
type run []visit

type visit struct {
	node    string
	facts   graph.Facts // on entry
	ok      bool        // it succeeded
	edge    int         // by which it was entered, or -1 after a stop
	resumed bool        // it paused, Last ran, and the run went on
}

func (v visit) holds(g graph.Guard) bool {
	return !slices.ContainsFunc(g, func(term graph.Fact) bool {
		name, want := term.Split()
		return v.facts[name] != want
	})
}

func (r run) stopped() bool { return slices.ContainsFunc(r, func(v visit) bool { return v.edge < 0 }) }

func (r run) entered(node string) bool {
	return slices.ContainsFunc(r, func(v visit) bool { return v.node == node })
}

func (r run) passed(node string) bool {
	return slices.ContainsFunc(r, func(v visit) bool { return v.node == node && v.ok })
}

func (r run) nodes() []string {
	names := []string{graph.Start}
	for _, v := range r {
		names = append(names, v.node)
	}
	return names
}

// An oracle is a graph whose nodes do as a script of choices says.
type oracle struct {
	graph.Topology // as compiled
	engine         *graph.Graph[struct{}]
	facts          []graph.Fact

	script, ways []int
	run          run
	edge         int
	cancel       func()
}

func newOracle(t graph.Topology) (*oracle, error) {
	o := &oracle{facts: slices.Clone(t.Inputs)}
	spec := graph.Spec[struct{}]{Inputs: t.Inputs, Last: t.Last}
	spec.Edges = slices.DeleteFunc(slices.Clone(t.Edges), func(e graph.Edge) bool { return e.From == t.Last && e.To == graph.End })
	for _, n := range t.Nodes {
		o.facts = slices.Concat(o.facts, n.Sets, n.Answers)
		spec.Nodes = append(spec.Nodes, graph.Node[struct{}]{
			Name: n.Name, Sets: n.Sets, Effects: n.Effects, Pause: n.Pause, Answers: n.Answers,
			Run: func(_ context.Context, _ *struct{}, step *graph.Step) error { return o.act(n, step) },
		})
		if n.Pause {
			spec.Checkpoints = graph.Checkpoints{Store: graph.NewMemoryStore(), Key: make([]byte, 32), TTL: time.Hour}
		}
	}
	var err error
	if o.engine, err = graph.Compile(spec); err != nil {
		return nil, err
	}
	o.Topology = o.engine.Topology()
	return o, nil
}

// choose picks one of n ways, as the script says, or else the first.
func (o *oracle) choose(n int) int {
	if len(o.ways) == len(o.script) {
		o.script = append(o.script, 0)
	}
	o.ways = append(o.ways, n)
	return o.script[len(o.ways)-1]
}

func (o *oracle) chooseFacts(names []graph.Fact) graph.Facts {
	facts := graph.Facts{}
	for _, f := range names {
		facts[f] = o.choose(2) == 1
	}
	return facts
}

func (o *oracle) enter(node string) {
	if o.edge >= 0 && o.Edges[o.edge].To != node {
		o.edge = -1
	}
	o.run, o.edge = append(o.run, visit{node: node, edge: o.edge, facts: graph.Facts{}}), -1
}

func (o *oracle) act(n graph.NodeInfo, step *graph.Step) error {
	o.enter(n.Name)
	v := &o.run[len(o.run)-1]
	for _, f := range o.facts {
		v.facts[f] = step.Is(f)
	}
	if n.Name != o.Last {
		ways := 2 // with no failure edge, to fail and to be cancelled are the same
		if slices.ContainsFunc(o.Edges, func(e graph.Edge) bool { return e.Failure && e.From == n.Name }) {
			ways++
		}
		switch o.choose(ways) {
		case 1:
			return errors.New("failed")
		case 2:
			o.cancel()
			return nil
		}
	}
	for f, value := range o.chooseFacts(n.Sets) {
		step.Set(f, value)
	}
	v.ok = true
	return nil
}

func (o *oracle) play() run {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	o.run, o.ways, o.edge, o.cancel = nil, nil, -1, cancel
	events := func(e graph.Event) {
		if e.Kind != graph.Routed {
			return
		}
		o.edge = e.Edge
		if to := o.Edges[e.Edge].To; to != graph.End && to != o.Last && o.choose(2) == 1 {
			cancel()
		}
	}
	result, err := o.engine.Run(ctx, struct{}{}, graph.Input{Facts: o.chooseFacts(o.Inputs), Events: events})
	for result.Paused && o.choose(2) == 1 {
		if o.Last != "" {
			o.run = o.run[:len(o.run)-1]
		}
		paused := &o.run[len(o.run)-1]
		paused.resumed = true
		result, err = o.engine.Resume(ctx, result.Checkpoint, graph.Input{Facts: o.chooseFacts(o.node(paused.node).Answers), Events: events})
	}
	if _, failed := errors.AsType[*graph.NodeError](err); err != nil && !failed && ctx.Err() == nil {
		panic(err)
	}
	o.enter(graph.End)
	return o.run
}

// runs yields every run, by counting through the scripts.
func (o *oracle) runs() iter.Seq[run] {
	return func(yield func(run) bool) {
		for o.script = nil; yield(o.play()); {
			last := len(o.ways) - 1
			for last >= 0 && o.script[last]+1 == o.ways[last] {
				last--
			}
			if last < 0 {
				return
			}
			o.script = o.script[:last+1]
			o.script[last]++
		}
	}
}

func (o *oracle) node(name string) graph.NodeInfo {
	if i := slices.IndexFunc(o.Nodes, func(n graph.NodeInfo) bool { return n.Name == name }); i >= 0 {
		return o.Nodes[i]
	}
	return graph.NodeInfo{Name: name}
}

func (o *oracle) has(node string, effect graph.Effect) bool {
	return slices.Contains(o.node(node).Effects, effect)
}

// leads reports whether usable edges lead from one node to another.
func (o *oracle) leads(from, to string, usable func(graph.Edge) bool) bool {
	seen := []string{from}
	for i := 0; i < len(seen); i++ {
		for _, e := range o.Edges {
			if e.From == seen[i] && usable(e) && !slices.Contains(seen, e.To) {
				seen = append(seen, e.To)
			}
		}
	}
	return slices.Contains(seen, to)
}

// modelFacts are those that a model node, or an untrusted node after one, may set.
func (o *oracle) modelFacts(trusted []string) (facts []graph.Fact) {
	for _, model := range o.Nodes {
		for _, n := range o.Nodes {
			later := n.Name != o.Last && !slices.Contains(trusted, n.Name) && o.leads(model.Name, n.Name, func(graph.Edge) bool { return true })
			if o.has(model.Name, graph.Model) && (n.Name == model.Name || later) {
				facts = append(facts, n.Sets...)
			}
		}
	}
	return facts
}

func reads(g graph.Guard, facts []graph.Fact) bool {
	return slices.ContainsFunc(g, func(term graph.Fact) bool {
		name, _ := term.Split()
		return slices.Contains(facts, name)
	})
}

// steered reports whether a model had a say in the run's coming to its last node.
func (o *oracle) steered(r run, modelFacts []graph.Fact) bool {
	target := r[len(r)-1].node
	first := slices.IndexFunc(r, func(v visit) bool { return o.has(v.node, graph.Model) })
	if first < 0 || target == o.Last {
		return false
	}
	for i := first + 1; i < len(r); i++ {
		taken := o.Edges[r[i].edge]
		if !taken.Failure && !slices.ContainsFunc(o.Edges[:r[i].edge+1], func(e graph.Edge) bool {
			return e.From == taken.From && reads(e.When, modelFacts)
		}) {
			continue
		}
		avoidable := o.leads(taken.From, graph.End, func(e graph.Edge) bool { return !e.Failure && e.From != target })
		if avoidable || r[i-1:len(r)-1].entered(target) {
			return true
		}
	}
	return false
}
