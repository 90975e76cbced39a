package invariants_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice/sluice/invariants"
	"github.com/sluice/sluice/nodes"
)

func BenchmarkProduct(b *testing.B) {
	topology := product(b)
	for b.Loop() {
		if err := nodes.Prove(topology); err != nil {
			b.Fatal(err)
		}
	}
}

// These hold, so each needs the whole graph explored.
var largeRules = []invariants.Rule{{EveryPathPasses: "audit"}, {Reach: "cloud", OnlyThrough: "gate"}, {After: "cloud", Never: "n0"}}

// From the bytes of an export to the results. Each node has three ways out, one of them back.
func BenchmarkLangGraph(b *testing.B) {
	for _, n := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			var edges strings.Builder
			for i := range n {
				fmt.Fprintf(&edges, "n%d?n%d n%[1]d?n%[3]d n%[1]d?n%[4]d ", i, i+1, min(n, i+7), i/2)
			}
			text := export(fmt.Sprintf("%s __start__>n0 n%d>gate gate?cloud gate?audit cloud>audit audit>__end__", &edges, n))
			for b.Loop() {
				results, err := readGraph(b, text).Prove(largeRules)
				if err != nil || !results[0].Holds || !results[1].Holds || !results[2].Holds {
					b.Fatal(results, err)
				}
			}
		})
	}
}

// A graph with one fact for every four nodes.
func BenchmarkFacts(b *testing.B) {
	for _, n := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			topology := parse(fmt.Sprintf("%s last audit; n%d gate; gate cloud f0 f1; gate audit; cloud audit; audit __end__", diamonds(n/4), n/2))
			rules := append([]invariants.Rule{{Reach: "cloud", OnlyThrough: "yes1"}, ruleOf(b, "reach: cloud, only_when: [f0, f1]")}, largeRules...)
			for b.Loop() {
				if err := invariants.Check(topology, rules...); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
