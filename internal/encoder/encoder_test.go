package encoder

import (
	"math/rand/v2"
	"testing"
)

func mustLoad(t testing.TB, dir string, k *kernels) *Model {
	t.Helper()
	m, err := load(dir, k)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { m.Close() })
	return m
}

func randomIDs(r *rand.Rand, n, vocabulary int) []int32 {
	ids := make([]int32, n)
	for i := range ids {
		ids[i] = r.Int32N(int32(vocabulary))
	}
	return ids
}
