package encoder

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

	// quantize fills codes from x, as linear.go describes, and returns their scale. It overwrites rotated.
	quantize func(codes []uint8, x, rotated []float32) float32
	// dense fills a row of dst from each row of codes and its scale.
	dense func(dst []float32, out int, codes []uint8, in int, scales []float32, panels []byte)
	// multiply sets row i of dst to factors[i] times row i of a times b. The rows of a start stride apart.
	// The columns of b lie in panels, each of depth rows by width.
	multiply func(dst []float32, columns int, a []float32, stride int, b []float32, depth int, factors *[tileRows]float32)
	// softmax sets each x to 2^(x - the largest), and returns 1 over their sum. Its length is a multiple of width.
	softmax func(x []float32) float32
	gelu    func(x []float32)
	// addNorm sets x to the layer norm of x + y.
	addNorm func(x, y, gain, bias []float32, epsilon float32)
	scan    func(cosines []float32, query *Vector, block []Vector)
}

// available lists the sets that this processor runs, fastest first.
var available = append(accelerated(), &portable)
