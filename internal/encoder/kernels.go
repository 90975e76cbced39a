package encoder

import (
	"math/rand/v2"
	"slices"
	"sync"
)

const (
	tileRows = 6   // multiply takes this many rows, and dense a multiple of it
	sizeStep = 128 // a model's sizes are multiples of this
	headSize = 32
)

// kernels are the parts of the work that vary with the processor. The assembly checks no bounds.
type kernels struct {
	name string
	// width is the number of columns in one of multiply's panels. It divides headSize.
	width int

	// quantize fills codes from x[i] * factors[i], as linear.go describes, and returns their scale.
	// It leaves in rotated what the codes stand for.
	quantize func(codes []uint8, x, factors, rotated []float32) float32
	// dense fills a row of dst from each row of codes and its scale.
	dense func(dst []float32, out int, codes []uint8, in int, scales []float32, panels []byte)
	// multiply sets row i of dst to factors[i] times row i of a times b. The rows of a start stride apart.
	// The columns of b lie in panels, each panelRows by width, of which the first depth rows count.
	multiply func(dst []float32, columns int, a []float32, stride int, b []float32, depth, panelRows int, factors *[tileRows]float32)
	// softmax sets each x to 2^(x - the largest), and returns 1 over their sum. Its length is a multiple of width.
	softmax func(x []float32) float32
	gelu    func(x []float32)
	// addNorm sets x to the layer norm of x + y.
	addNorm func(x, y, gain, bias []float32, epsilon float32)
	scan    func(cosines []float32, query *Vector, block []Vector)
}

// available lists the sets that this processor runs, fastest first.
var available = append(accelerated(), &portable)

var fastest = sync.OnceValue(func() *kernels { return firstSound(available) })

// firstSound returns the first set that agrees with the portable one on a small problem. Few processors of each kind
// have run the assembly, and a wrong vector would be stored without any sign.
func firstSound(sets []*kernels) *kernels {
	want := trial(&portable)
	for _, k := range sets {
		if slices.EqualFunc(trial(k), want, func(a, b float32) bool { return abs(a-b) < 0.1 }) {
			return k
		}
	}
	return &portable
}

// trial runs every kernel: one layer of random weights, then a scan of its output.
func trial(k *kernels) []float32 {
	const n, tokens = sizeStep, 5
	r := rand.New(rand.NewPCG(1, 2))
	random := func(count int, scale float32) []float32 {
		x := make([]float32, count)
		for i := range x {
			x[i] = (2*r.Float32() - 1) * scale
		}
		return x
	}
	l, after := newLinear(n, n), norm{random(n, 1), random(n, 1)}
	l.pack(k, 0, random(n*n, 0.25), ones(n), random(n, 1))
	m := Model{config: config{Hidden: n, Intermediate: n, Positions: tokens, Epsilon: 1e-12}, kernels: k, damp: ones(n), plain: ones(n)}
	w := m.workspace()
	copy(w.state, random(tokens*n, 1))
	w.layer(&layer{l, l, l, l, l, l, after, after}, tokens, tokens)

	block, cosines := []Vector{Compact(w.state[:dimensions]), Compact(w.state[n:][:dimensions])}, make([]float32, 2)
	k.scan(cosines, &block[0], block)
	return append(cosines, w.state[:tokens*n]...)
}

// Kernels names the set that models run on here, and says whether it uses vector instructions.
func Kernels() (name string, accelerated bool) { return fastest().name, fastest() != &portable }
