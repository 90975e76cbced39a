package invariants_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/cloudwego/eino/compose"

	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/invariants"
)

func readGraph(t testing.TB, text string) *invariants.Model {
	t.Helper()
	m, err := invariants.ReadGraph(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// fixture reads a file that testdata/langgraph/export.py wrote.
func fixture(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/langgraph/" + name + ".json")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// export writes edges such as "a>b" and the conditional "a?b" as LangGraph does.
func export(edges string) string {
	var nodes, links []string
	seen := map[string]bool{}
	for e := range strings.FieldsSeq(edges) {
		at := strings.IndexAny(e, ">?")
		for _, name := range []string{e[:at], e[at+1:]} {
			if !seen[name] {
				seen[name] = true
				nodes = append(nodes, fmt.Sprintf(`{"id": %q, "type": "runnable", "data": {"id": ["langgraph", "_internal", "_runnable", "RunnableCallable"], "name": %[1]q}}`, name))
			}
		}
		links = append(links, fmt.Sprintf(`{"source": %q, "target": %q, "conditional": %t}`, e[:at], e[at+1:], e[at] == '?'))
	}
	return `{"nodes": [` + strings.Join(nodes, ", ") + `], "edges": [` + strings.Join(links, ", ") + `]}`
}

func TestLangGraphExports(t *testing.T) {
	const audited, gated, noWayBack = "every_path_passes: audit", "reach: cloud, only_through: user_gate", "after: cloud, never: retrieve"
	for _, c := range [][3]string{
		{"rag", audited, "holds"},
		{"rag", gated, "holds"},
		{"rag", noWayBack, "holds"},
		{"rag", "after: cloud, never: local_llm", "holds: if the router picks one target at a time after retrieve;"},
		{"rag", "reach: cloud, only_when: consent", "error: this graph shows no facts or effects"},
		{"rag", "effect: egress, only_in: []", "error: this graph shows no facts or effects"},
		{"bypass", gated, "cloud is reached without user_gate: __start__ -> retrieve -> cloud"},
		{"loop", noWayBack, "retrieve runs after cloud: __start__ -> retrieve -> user_gate -> cloud -> retrieve"},
		{"silent_end", audited, "this path ends without audit: __start__ -> retrieve -> drop -> __end__"},
		{"deferred", audited, "this path ends without audit: __start__ -> retrieve -> cloud -> index -> __end__"},
		{"deferred_inside", "reach: audit, only_through: 'online:user_gate'", "audit is reached without online:user_gate"},
		{"interrupts", gated, "holds"},
		{"command", gated, "holds"},
		{"command_undeclared", gated, "error: the export cannot support a proof: user_gate, cloud, audit cannot be reached"},
		{"no_target_list", "every_path_passes: retrieve", "error: the export cannot support a proof"},
		{"error_handler", gated, "error: the export cannot support a proof: __error_handler__retrieve cannot be reached"},
		{"fan_out", noWayBack, "plan forks, so retrieve can run beside or after cloud, which is on the branch __start__ -> plan -> cloud: __start__ -> plan -> index -> retrieve"},
		{"send", noWayBack, "holds: if the router picks one target at a time after plan;"},
		{"send", noWayBack + ", fan_out: plan", "plan forks, so retrieve can run beside or after cloud"},
		{"join", "after: audit, never: cloud", "holds"},
		{"subgraph", gated, `error: the graph has no node "cloud"`},
		{"subgraph_xray", gated, `error: the graph has no node "cloud"; did you mean online:cloud?`},
		{"subgraph_xray", "reach: 'online:cloud', only_through: 'online:user_gate'", "holds"},
		{"subgraph_xray", "after: online, never: retrieve", "holds"},
		{"subgraph_xray", audited, "holds"},
	} {
		if got := outcome(readGraph(t, fixture(t, c[0])), ruleOf(t, c[1])); !strings.HasPrefix(got, c[2]) || c[2] == "holds" && got != c[2] {
			t.Errorf("%s, %s:\n got %s\nwant %s", c[0], c[1], got, c[2])
		}
	}
}

// pathRules gives every rule over the nodes that a foreign graph can be asked.
func pathRules(nodes, fanOut []string) (rules []invariants.Rule) {
	for _, a := range nodes {
		rules = append(rules, invariants.Rule{EveryPathPasses: a})
		for _, b := range nodes {
			rules = append(rules, invariants.Rule{After: a, Never: b, FanOut: fanOut}, invariants.Rule{Reach: a, OnlyThrough: b})
		}
	}
	return rules
}

// ranAgainst reports whether nodes that ran in this order break the rule.
func ranAgainst(rule invariants.Rule, ran []string) bool {
	if rule.EveryPathPasses != "" {
		return !slices.Contains(ran, rule.EveryPathPasses)
	}
	if rule.After != "" {
		at := slices.Index(ran, rule.After)
		return at >= 0 && slices.Contains(ran[at+1:], rule.Never)
	}
	at := slices.Index(ran, rule.Reach)
	return at >= 0 && !slices.Contains(ran[:at], rule.OnlyThrough)
}

func TestNoRunOfLangGraphBreaksAProvedRule(t *testing.T) {
	var runs map[string][]string
	if err := json.Unmarshal([]byte(fixture(t, "runs")), &runs); err != nil {
		t.Fatal(err)
	}
	nodes := []string{"plan", "index", "retrieve", "local_llm", "user_gate", "cloud", "audit"}
	for name, runs := range runs {
		m, fanOut := readGraph(t, fixture(t, name)), map[string][]string{"send": {"plan"}}[name]
		var broken []string
		for _, rule := range pathRules(nodes, fanOut) {
			if strings.HasPrefix(outcome(m, rule), "holds") && slices.ContainsFunc(runs, func(r string) bool { return ranAgainst(rule, strings.Fields(r)) }) {
				broken = append(broken, rule.String())
			}
		}
		// These three show what an export cannot, and what its limits therefore say.
		limits := strings.Join(m.Limits, " ")
		switch {
		case name == "hidden_router" && broken != nil && strings.Contains(limits, "taken to end after local_llm"):
		case name == "stalled_join" && broken != nil && strings.Contains(limits, "a join that waits"):
		case name == "interrupts" && slices.Equal(broken, []string{"user_gate never runs after user_gate"}) && strings.Contains(limits, "runs again"):
		case broken != nil || name == "hidden_router" || name == "stalled_join" || name == "interrupts":
			t.Errorf("%s: proved, yet broken by a run: %q; limits: %s", name, broken, limits)
		}
	}
}

func TestForeignShapes(t *testing.T) {
	for _, c := range [][3]string{
		{"__start__>a a?log a?b log>__end__", "every_path_passes: log", "this path ends without log: __start__ -> a -> b"},
		{"__start__>a a?log a?b b>c c>b log>__end__", "every_path_passes: log", "no way leads from b to log, or to the end: __start__ -> a -> b"},
		{"__start__>a a>log log>a", "every_path_passes: log", "holds"},
		{"__start__>a a?log a?b b>c", "every_path_passes: log", "this path ends without log: __start__ -> a -> b -> c"},
		{"__start__>a a>log", "every_path_passes: log", "holds"},
		{"__start__>a a>__end__ log>__end__", "every_path_passes: log", "this path ends without log: __start__ -> a -> __end__"},
		{"__start__>a __start__>b a>m b>m m>y", "after: y, never: y", "holds"},
		{"__start__>a __start__>b a>m b>c c>m m>y", "after: y, never: y",
			"__start__ forks, so y can run beside or after y, which is on the branch __start__ -> a -> m -> y: __start__ -> b -> c -> m -> y"},
		{"__start__>a __start__>b a>m b>m m?y m?z", "after: y, never: z",
			"holds: if the router picks one target at a time after m; list it under fan_out if it can pick several"},
		{"__start__>map map?work work>y", "after: y, never: y, fan_out: map", "holds"},
		{"__start__>s:llm s:llm?s:tool s:tool>s:llm s:llm?s:__end__ s:__end__>y", "after: y, never: y, fan_out: 's:llm'", "holds"},
		{"__start__>map map?work work>__end__", "after: work, never: work",
			"holds: if the router picks one target at a time after map; list it under fan_out if it can pick several"},
		{"__start__>gate gate>__end__ send>__end__", "reach: send, only_through: gate", "error: it holds only because no run reaches send; connect the node or drop the rule"},
		{"__start__>gate gate>send old>send send>__end__", "reach: send, only_through: gate", "holds"},
		{"__start__>a __start__>b a>z b>z z>y y>__end__", "after: y, never: z", "holds"},
		{"__start__>a __start__>z a>z z>y y>__end__", "after: y, never: z",
			"__start__ forks, so z can run beside or after y, which is on the branch __start__ -> z -> y: __start__ -> a -> z"},
	} {
		if got := outcome(readGraph(t, export(c[0])), ruleOf(t, c[1])); got != c[2] {
			t.Errorf("%s, %s:\n got %s\nwant %s", c[0], c[1], got, c[2])
		}
	}
}

func TestHandWrittenGraphs(t *testing.T) {
	const bare = `{"nodes": [{"id": "gate"}, {"id": "gate:skip"}, {"id": "send"}, {"id": "quote"}, {"id": "log"}, {"id": "old"}], "edges": [
		{"source": "__start__", "target": "gate"}, {"source": "__start__", "target": "gate:skip"}, {"source": "gate:skip", "target": "log"},
		{"source": "gate", "target": "send"}, {"source": "gate", "target": "quote"},
		{"source": "send", "target": "log"}, {"source": "quote", "target": "log"}]}`
	marked := strings.Replace(bare, `"target": "gate"`, `"target": "gate", "conditional": true`, 1)
	for _, c := range [][3]string{
		{bare, "every_path_passes: log", "holds"},
		{bare, "reach: send, only_through: gate", "holds"},
		{bare, "reach: log, only_through: gate", "log is reached without gate"},
		{bare, "reach: old, only_through: gate", "error: it holds only because no run reaches old"},
		{bare, "after: send, never: quote", "holds: if the router picks one target at a time after __start__, gate;"},
		{bare, "after: send, never: quote, fan_out: gate", "gate forks"},
		{marked, "after: send, never: quote", "gate forks"},
	} {
		if got := outcome(readGraph(t, c[0]), ruleOf(t, c[1])); !strings.HasPrefix(got, c[2]) {
			t.Errorf("%s:\n got %s\nwant %s", c[1], got, c[2])
		}
	}
}

var einoMu sync.Mutex // branches run side by side

func lambda(name string, ran *[]string) *compose.Lambda {
	return compose.InvokableLambda(func(context.Context, map[string]any) (map[string]any, error) {
		einoMu.Lock()
		defer einoMu.Unlock()
		*ran = append(*ran, name)
		return map[string]any{}, nil
	})
}

// einoGraph builds edges such as "a>b", and branches such as "a?b,c" that choose at random.
func einoGraph(t *testing.T, nodes []string, edges string, ran *[]string) *compose.Graph[map[string]any, map[string]any] {
	t.Helper()
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	g, rng := compose.NewGraph[map[string]any, map[string]any](), rand.New(rand.NewPCG(1, 2))
	for _, name := range nodes {
		if name == "sub" {
			must(g.AddGraphNode(name, einoGraph(t, []string{"gate", "send"}, "start>gate gate?send,end send>end", ran)))
		} else {
			must(g.AddLambdaNode(name, lambda(name, ran)))
		}
	}
	for e := range strings.FieldsSeq(edges) {
		if from, to, ok := strings.Cut(e, ">"); ok {
			must(g.AddEdge(from, to))
			continue
		}
		from, list, _ := strings.Cut(e, "?")
		targets, ends := strings.Split(list, ","), map[string]bool{}
		for _, to := range targets {
			ends[to] = true
		}
		must(g.AddBranch(from, compose.NewGraphBranch(func(context.Context, map[string]any) (string, error) {
			einoMu.Lock()
			defer einoMu.Unlock()
			return pick(rng, targets), nil
		}, ends)))
	}
	return g
}

// eino compiles each of these graphs without complaint.
func TestEinoTraps(t *testing.T) {
	for _, c := range [][4]string{
		{"gate send log", "start>gate gate?send,log send>log log>end", "reach: send, only_through: gate", "<nil>"},
		{"a log orphan", "start>a a>log log>end", "every_path_passes: log", `no edge leads from the start to "orphan"`},
		{"a b log", "start>a a?b,log log>end", "reach: log, only_through: a", `"b" is a dead end`},
		{"a log", "start>a a>end a>log log>end", "every_path_passes: log", "__start__ -> a -> __end__"},
		{"a send b read", "start>a a>send a?b,end b>read read>end send>end", "after: send, never: read", "a forks"},
		{"sub log", "start>sub sub>log log>end", "reach: sub/send, only_through: sub/gate", "<nil>"},
		{"sub log", "start>sub sub>log log>end", "reach: log, only_through: sub/send", "__start__ -> sub -> sub/gate -> sub/__end__ -> log"},
	} {
		runnable, err := invariants.CompileEino(t.Context(), einoGraph(t, strings.Fields(c[0]), c[1], new([]string)), []invariants.Rule{ruleOf(t, c[2])})
		if !strings.Contains(fmt.Sprint(err), c[3]) || (runnable == nil) == (err == nil) {
			t.Errorf("%s, %s: got %v, want %s", c[1], c[2], err, c[3])
		}
	}
}

func TestEinoWorkflow(t *testing.T) {
	var ran []string
	flow := compose.NewWorkflow[map[string]any, map[string]any]()
	flow.AddLambdaNode("gate", lambda("gate", &ran)).AddInput(compose.START)
	flow.AddLambdaNode("send", lambda("send", &ran)).AddInput("gate")
	flow.End().AddInput("send")
	runnable, err := invariants.CompileEino(t.Context(), flow, []invariants.Rule{{Reach: "send", OnlyThrough: "gate"}})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := runnable.Invoke(t.Context(), map[string]any{}); err != nil || !slices.Equal(ran, []string{"gate", "send"}) {
		t.Error(ran, err)
	}
}

func TestEinoChain(t *testing.T) {
	var ran []string
	chain := compose.NewChain[map[string]any, map[string]any]().
		AppendLambda(lambda("a", &ran), compose.WithNodeKey("gate")).AppendLambda(lambda("b", &ran), compose.WithNodeKey("send"))
	_, err := invariants.CompileEino(t.Context(), chain, []invariants.Rule{{Reach: "gate", OnlyThrough: "send"}})
	if !strings.Contains(fmt.Sprint(err), graph.Start+" -> gate") {
		t.Error(err)
	}
}

// Random graphs with forks, branches and loops, in both of eino's modes.
func TestNoRunOfEinoBreaksAProvedRule(t *testing.T) {
	rng, nodes, broken := rand.New(rand.NewPCG(3, 5)), []string{"a", "b", "c", "d", "e"}, 0
	for round := range 60 {
		mode, edges := []compose.NodeTriggerMode{compose.AnyPredecessor, compose.AllPredecessor}[round%2], "start>a"
		for i, from := range nodes {
			later := append(slices.Clone(nodes[i+1:]), compose.END)
			switch kind := rng.IntN(4); {
			case kind == 0 && len(later) > 1:
				edges += fmt.Sprintf(" %s>%s %[1]s>%[3]s", from, later[0], pick(rng, later[1:]))
			case kind == 1 && len(later) > 1:
				edges += fmt.Sprintf(" %s?%s,%s", from, later[0], pick(rng, later[1:]))
			case kind == 2 && mode == compose.AnyPredecessor:
				edges += fmt.Sprintf(" %s?%s,%s", from, later[0], pick(rng, nodes[:i+1]))
			default:
				edges += " " + from + ">" + later[0]
			}
		}
		var ran []string
		var runs [][]string
		runnable, err := einoGraph(t, nodes, edges, &ran).Compile(t.Context(), compose.WithNodeTriggerMode(mode))
		if err != nil {
			t.Fatal(err)
		}
		for range 10 {
			ran = nil
			if _, err := runnable.Invoke(t.Context(), map[string]any{}); err == nil {
				runs = append(runs, ran)
			}
		}
		rules := slices.DeleteFunc(pathRules(nodes, nil), func(rule invariants.Rule) bool {
			return !slices.ContainsFunc(runs, func(r []string) bool { return ranAgainst(rule, r) })
		})
		for _, rule := range rules {
			if _, err := invariants.CompileEino(t.Context(), einoGraph(t, nodes, edges, &ran), []invariants.Rule{rule}, compose.WithNodeTriggerMode(mode)); err == nil {
				t.Fatalf("%s, %s: proved %q, but the runs were %v", edges, mode, rule, runs)
			}
			broken++
		}
	}
	if broken < 1000 {
		t.Errorf("the runs broke only %d rules", broken)
	}
}
