package encoder

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/sluice/sluice/internal/hub"
	"github.com/sluice/sluice/internal/testenv"
)

// benchmarkTokens runs one text on each core, for each accelerated set and some lengths.
func benchmarkTokens(b *testing.B, model hub.Model, run func(m *Model, ids []int32) error) {
	for _, k := range available[:max(1, len(available)-1)] {
		m := mustLoad(b, testenv.Model(b, model), k)
		for _, tokens := range []int{16, 50, 128, 200} {
			ids := randomIDs(rand.New(rand.NewPCG(1, 2)), tokens, m.Vocabulary)
			b.Run(fmt.Sprintf("%s/%d", k.name, tokens), func(b *testing.B) {
				b.RunParallel(func(pb *testing.PB) {
					for pb.Next() {
						if err := run(m, ids); err != nil {
							b.Error(err)
						}
					}
				})
				b.ReportMetric(float64(b.N*tokens)/b.Elapsed().Seconds(), "tokens/s")
			})
		}
	}
}

func BenchmarkEmbed(b *testing.B) {
	benchmarkTokens(b, hub.Embedder, func(m *Model, ids []int32) error {
		_, err := m.Embed(ids)
		return err
	})
}

func BenchmarkScore(b *testing.B) {
	benchmarkTokens(b, hub.Reranker, func(m *Model, ids []int32) error {
		_, err := m.Score(ids, 10)
		return err
	})
}

func BenchmarkLoad(b *testing.B) {
	dir := testenv.Model(b, hub.Embedder)
	b.ReportAllocs()
	for b.Loop() {
		m, err := Load(dir)
		if err != nil {
			b.Fatal(err)
		}
		m.Close()
	}
}

func BenchmarkScan(b *testing.B) {
	for _, n := range []int{40_000, 400_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			query := Compact(normals(rand.New(rand.NewPCG(1, 2)), dimensions, 1))
			block, cosines := make([]Vector, n), make([]float32, n)
			for i := range block {
				block[i] = query
			}
			b.SetBytes(int64(n * len(query)))
			for b.Loop() {
				Scan(cosines, &query, block)
			}
		})
	}
}
