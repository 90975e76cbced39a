package invariants_test

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/invariants"
)

func words[T ~string](list []string) (out []T) {
	for _, w := range list {
		out = append(out, T(w))
	}
	return out
}

// parse reads a topology from lines, or parts between semicolons, such as
// "inputs a b", "last x", "node x sets=a,b effects=model answers=c" and, for an
// edge, "x y a !b max=2" or "x y failure". A node that declares nothing needs no line.
func parse(text string) (t graph.Topology) {
	index := map[string]int{graph.Start: -1, graph.End: -1}
	node := func(name string) int {
		if _, ok := index[name]; !ok {
			index[name], t.Nodes = len(t.Nodes), append(t.Nodes, graph.NodeInfo{Name: name})
		}
		return index[name]
	}
	for line := range strings.Lines(strings.ReplaceAll(text, ";", "\n")) {
		switch w := strings.Fields(line); {
		case len(w) == 0:
		case w[0] == "inputs":
			t.Inputs = append(t.Inputs, words[graph.Fact](w[1:])...)
		case w[0] == "last":
			t.Last = w[1]
		case w[0] == "node":
			i := node(w[1])
			for _, option := range w[2:] {
				switch key, value, _ := strings.Cut(option, "="); key {
				case "sets":
					t.Nodes[i].Sets = words[graph.Fact](strings.Split(value, ","))
				case "effects":
					t.Nodes[i].Effects = words[graph.Effect](strings.Split(value, ","))
				case "answers":
					t.Nodes[i].Pause, t.Nodes[i].Answers = true, words[graph.Fact](strings.Split(value, ","))
				}
			}
		default:
			e := graph.Edge{From: w[0], To: w[1]}
			node(e.From)
			node(e.To)
			for _, option := range w[2:] {
				if n, ok := strings.CutPrefix(option, "max="); ok {
					e.Max, _ = strconv.Atoi(n)
				} else if e.Failure = option == "failure"; !e.Failure {
					e.When = append(e.When, graph.Fact(option))
				}
			}
			t.Edges = append(t.Edges, e)
		}
	}
	return t
}

// outcome gives a rule's result in one line.
func outcome(m *invariants.Model, rule invariants.Rule) string {
	results, err := m.Prove([]invariants.Rule{rule})
	if e, ok := errors.AsType[*invariants.RuleError](err); ok {
		return "error: " + e.Err.Error()
	}
	if r := results[0]; !r.Holds {
		return r.Note + ": " + r.Path.String()
	}
	return strings.TrimSuffix("holds: "+results[0].Note, ": ")
}

// ruleOf reads one rule, given as the inside of a YAML mapping.
func ruleOf(t testing.TB, text string) invariants.Rule {
	t.Helper()
	rules, err := invariants.ReadRules(strings.NewReader("rules: [{" + text + "}]"))
	if err != nil {
		t.Fatal(err)
	}
	return rules[0]
}

func TestRules(t *testing.T) {
	const (
		gate = "inputs ok; __start__ gate; gate send ok; gate __end__; send __end__;"
		llm  = "inputs admin; node llm effects=model sets=yes; node send effects=egress; __start__ llm; send __end__;"
		safe = "effect: egress, not_by_model: true"
	)
	for _, c := range []struct{ name, graph, rule, want string }{
		{"a guard", gate, "reach: send, only_when: ok", "holds"},
		{"a negated term", gate, "reach: send, only_when: '!ok'", "send is reached with ok: __start__ -> gate -[ok]-> send"},
		{"a fallback", "inputs no; __start__ gate; gate __end__ no; gate send; send __end__", "reach: send, only_when: '!no'", "holds"},
		{"a fact changed after its gate", "inputs ok; node edit sets=ok; __start__ gate; gate edit ok; gate __end__; edit send; send __end__",
			"reach: send, only_when: ok", "send is reached with !ok: __start__ -> gate -[ok]-> edit -> send"},
		{"facts that rule a path out", "inputs a; __start__ gate a; __start__ x; gate x; x send a; x __end__; send __end__",
			"reach: send, only_through: gate", "holds"},
		{"a gate that fails open", gate + "gate send failure", "reach: send, only_through: gate",
			"send is reached though gate did not succeed: __start__ -> gate -[failure]-> send"},
		{"a resume", "node ask answers=ok; __start__ ask; ask send; send __end__", "reach: send, only_when: ok",
			"send is reached with !ok: __start__ -> ask -[resume]-> send"},
		{"a cap that is not used up", "__start__ a; a b max=1; a send; b a; send __end__", "reach: send, only_through: b", "holds"},
		{"a cap that is", "__start__ a; a send max=1; a __end__; send a", "after: send, never: send", "holds"},
		{"a cap of two", "__start__ a; a send max=2; a __end__; send a", "after: send, never: send",
			"send runs after send: __start__ -> a -> send -> a -> send"},

		{"a log that is not last", "__start__ a; a log; log __end__", "every_path_passes: log",
			"a run that is cancelled or fails ends without log; make it the graph's Last node, or leave such runs out of the rule (unless_stopped): __start__ -[stop]-> __end__"},
		{"the same, without stops", "__start__ a; a log; log __end__", "every_path_passes: log, unless_stopped: true", "holds"},
		{"a fault in the edges before a stop", gate, "every_path_passes: send", "this path ends without send: __start__ -> gate -[!ok]-> __end__"},
		{"the last node at a pause", "last log; node ask answers=ok; __start__ ask; ask send; send log; log __end__", "after: log, never: send",
			"send runs after log: __start__ -> ask -[resume]-> send"},

		{"a model's fact", llm + "llm send yes; llm __end__", safe, "a language model can steer this run to send: __start__ -> llm -[yes]-> send"},
		{"its negation", llm + "llm send !yes; llm __end__", safe, "a language model can steer this run to send: __start__ -> llm -[!yes]-> send"},
		{"its fallback", llm + "llm __end__ yes; llm send", safe, "a language model can steer this run to send: __start__ -> llm -[!yes]-> send"},
		{"its failure", llm + "llm __end__; llm send failure", safe, "a language model can steer this run to send: __start__ -> llm -[failure]-> send"},
		{"a later gate", llm + "llm x yes; llm __end__; x send admin; x __end__", safe,
			"a language model can steer this run to send: __start__ -> llm -[yes]-> x -[admin]-> send"},
		{"a later gate with authority", llm + "llm x yes; llm __end__; x send admin; x __end__", safe + ", authority: admin", "holds"},
		{"its output, parsed", llm + "node parse sets=go; llm parse; parse send go; parse __end__", safe + ", authority: go",
			"a language model can steer this run to send, and can set go by way of parse: __start__ -> llm -> parse -[go]-> send"},
		{"a trusted node", llm + "node ask sets=go; llm ask; ask send go; ask __end__", safe + ", trusted: ask", "holds"},
		{"a trusted model", llm + "llm send yes; llm __end__", safe + ", trusted: llm", "a language model can steer this run to send: __start__ -> llm -[yes]-> send"},
		{"the caller's fact", llm + "llm send admin; llm __end__", safe, "holds"},
		{"ways that meet again", llm + "llm x yes; llm send; x send", safe, "holds"},

		{"a name that only begins like the gate's", "inputs ok; __start__ gate ok; __start__ gate/skip; gate send; gate/skip send; send __end__",
			"reach: send, only_through: gate", "send is reached without gate: __start__ -[!ok]-> gate/skip -> send"},
		{"or like an allowed node's", "node send/raw effects=egress; __start__ send; send send/raw; send/raw __end__",
			"effect: egress, only_in: send", "the egress effect is declared by send/raw: __start__ -> send -> send/raw"},

		{"no such effect anywhere", gate, "effect: model, only_through: gate",
			"error: it holds only because no node has the model effect; declare it where it belongs, or claim its absence with an empty only_in"},
		{"the claim that there is none", gate, "effect: model, only_in: []", "holds"},
		{"an unknown node", gate, "reach: sned, only_through: gate", `error: the graph has no node "sned"; its nodes are gate, send`},
		{"a near miss", gate, "reach: send, only_through: Gate", `error: the graph has no node "Gate"; did you mean gate?`},
		{"an unknown fact", gate, "reach: send, only_when: okay", `error: the graph has no fact "okay"; its facts are [ok]`},
		{"a node that facts keep out of reach", "inputs a; __start__ x a; __start__ __end__; x send !a; x __end__; send __end__",
			"reach: send, only_through: x", "error: it holds only because no run reaches send; connect the node or drop the rule"},
	} {
		if got := outcome(modelOf(t, parse(c.graph)), ruleOf(t, c.rule)); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
	}
}

func TestSubgraphsAndArms(t *testing.T) {
	topology := parse("__start__ sub; sub sub/check; sub/check sub/__end__; sub/check both failure; sub/__end__ both; node both effects=write,egress; both __end__")
	topology.Nodes[3].Arms = []graph.Arm{{Name: "both/save", Effects: []graph.Effect{graph.Write}}, {Name: "both/send", Effects: []graph.Effect{graph.Egress}}}
	const way = "__start__ -> sub -> sub/check -[failure]-> both"
	for rule, want := range map[string]string{
		"reach: both/send, only_through: sub":       "both is reached though sub did not succeed: " + way,
		"reach: both/send, only_through: both/save": "both is reached without both/save: " + way,
		"after: both/save, never: both/send":        "both/send runs after both/save: " + way,
		"after: sub, never: sub":                    "holds",
		"after: both, never: sub":                   "holds",
		"effect: egress, only_in: both/send":        "holds",
		"effect: egress, only_in: both":             "holds",
		"effect: egress, only_in: both/save":        "the egress effect is declared by both: " + way,
		"every_path_passes: check":                  `error: the graph has no node "check"; did you mean sub/check?`,
	} {
		if got := outcome(modelOf(t, topology), ruleOf(t, rule)); got != want {
			t.Errorf("%s:\n got %s\nwant %s", rule, got, want)
		}
	}
}

func TestASubgraphFailsOnlyInItsNodes(t *testing.T) {
	type spec = graph.Spec[int]
	inner := &spec{Nodes: []graph.Node[int]{{Name: "check"}}, Edges: parse("__start__ check; check __end__").Edges}
	g, err := graph.Compile(spec{
		Nodes: []graph.Node[int]{{Name: "sub", Graph: inner}},
		Edges: parse("__start__ sub; sub __end__; sub __end__ failure").Edges,
	})
	if err != nil {
		t.Fatal(err)
	}
	if err := invariants.Check(g.Topology(), invariants.Rule{EveryPathPasses: "sub/check", UnlessStopped: true}); err != nil {
		t.Error(err)
	}
}

func TestNothingToProveIsAnError(t *testing.T) {
	for _, rules := range [][]invariants.Rule{nil, {{}}, {{Name: "only a name"}}, {{Effect: graph.Egress}}} {
		if invariants.Check(hybrid(), rules...) == nil {
			t.Errorf("%+v passes", rules)
		}
	}
}

// diamonds is a row of n choices, each by its own input, that is walked twice.
// Only the facts show that the second walk agrees with the first.
func diamonds(n int) string {
	var b strings.Builder
	for i := range 2 * n {
		fmt.Fprintf(&b, "n%d yes%[1]d f%d; n%[1]d n%[3]d; yes%[1]d n%[3]d;", i, i%n, i+1)
	}
	for i := range n {
		fmt.Fprintf(&b, "inputs f%d;", i)
	}
	return b.String() + "__start__ n0;"
}

func TestManyFacts(t *testing.T) {
	m := modelOf(t, parse(diamonds(500)+"n1000 __end__"))
	for rule, want := range map[string]string{
		"reach: yes700, only_through: yes200": "holds",
		"reach: yes700, only_when: f200":      "holds",
		"reach: yes700, only_through: yes201": "yes700 is reached without yes201",
	} {
		if got := outcome(m, ruleOf(t, rule)); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %.80s, want %s", rule, got, want)
		}
	}
}

// Here each of 300 facts matters to the rule, but no two at once.
func TestManyFactsThatMatter(t *testing.T) {
	var b strings.Builder
	for i := range 300 {
		fmt.Fprintf(&b, "inputs f%d; n%[1]d m%[1]d f%[1]d; n%[1]d n%d; m%[1]d send !f%[1]d; m%[1]d n%[2]d;", i, i+1)
	}
	m := modelOf(t, parse(b.String()+"__start__ n0; n300 gate; gate send; send __end__"))
	if got := outcome(m, ruleOf(t, "reach: send, only_through: gate")); got != "holds" {
		t.Error(got)
	}
}

func TestTooHardIsRefused(t *testing.T) {
	var b strings.Builder
	const n = 40 // all of which must be remembered at once
	for i := range n {
		fmt.Fprintf(&b, "node set%d sets=g%[1]d; n%[1]d set%[1]d f%[1]d; n%[1]d n%d; set%[1]d n%[2]d; inputs f%[1]d;", i, i+1)
		fmt.Fprintf(&b, "n%d send g%d !f%[2]d;", n, i)
	}
	topology := parse(fmt.Sprintf("%s __start__ n0; n%d gate; gate send; send __end__", &b, n))
	if err := invariants.Check(topology, invariants.Rule{Reach: "send", OnlyThrough: "gate"}); !errors.Is(err, invariants.ErrTooHard) {
		t.Errorf("got %v", err)
	}
}
