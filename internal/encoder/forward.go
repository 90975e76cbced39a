package encoder

import (
	"fmt"
	"math"
)

const (
	// blockRows tokens go through a layer's dense parts together, so that their values stay in the L2 cache.
	blockRows = 8 * tileRows
)

// workspace is the memory of one forward pass. Kernels work on whole tiles, so matrices have spare rows.
// Rows never mix, and nothing reads a spare row's result.
type workspace struct {
	*Model

	state, queries, keyValues []float32 // a row for each token

	narrow, wide []float32 // a row for each token of a block
	codes        []uint8   // the block, as last quantised
	scales       []float32
	rotated      []float32

	keys, values, scores []float32 // of one attention head
	attended             [tileRows * headSize]float32
	factors              [tileRows]float32
}

func (m *Model) workspace() *workspace {
	if w, ok := m.workspaces.Get().(*workspace); ok {
		return w
	}
	floats := func(rows, n int) []float32 { return make([]float32, rows*n) }
	tokens, widest := roundUp(m.Positions, m.kernels.width)+tileRows, max(m.Hidden, m.Intermediate)
	return &workspace{
		Model: m,
		state: floats(tokens, m.Hidden), queries: floats(tokens, m.Hidden), keyValues: floats(tokens, 2*m.Hidden),
		narrow: floats(blockRows, m.Hidden), wide: floats(blockRows, m.Intermediate),
		codes: make([]uint8, blockRows*widest), scales: floats(blockRows, 1), rotated: floats(1, widest),
		keys: floats(tokens, headSize), values: floats(tokens, headSize), scores: floats(tileRows, tokens),
	}
}

// forward leaves the final states of the first keep tokens in w.state.
func (w *workspace) forward(ids []int32, second, keep int) error {
	if err := w.lookUp(ids, second); err != nil {
		return err
	}
	last := len(w.layers) - 1
	for i := range last {
		w.layer(&w.layers[i], len(ids), len(ids))
	}
	w.layer(&w.layers[last], len(ids), keep)
	return nil
}

// lookUp sets each token's state from its id, position and type.
func (w *workspace) lookUp(ids []int32, second int) error {
	if len(ids) == 0 || len(ids) > w.Positions {
		return fmt.Errorf("the model takes 1 to %d tokens, not %d", w.Positions, len(ids))
	}
	for t, id := range ids {
		if id < 0 || int(id) >= w.Vocabulary {
			return fmt.Errorf("token %d is not among the model's %d: use the tokenizer that came with the model", id, w.Vocabulary)
		}
		state, kind := row(w.state, t, w.Hidden), row(w.types, 0, w.Hidden)
		if t >= second {
			kind = row(w.types, 1, w.Hidden)
		}
		if err := w.words.read(state, int(id)); err != nil {
			return err
		}
		for i, x := range kind[:len(state)] {
			state[i] += x
		}
	}
	w.addNorm(w.state, w.positions, len(ids), w.inputNorm)
	return w.file.unchanged()
}

// layer advances the first keep of the tokens, each of which attends to all.
func (w *workspace) layer(l *layer, tokens, keep int) {
	h := w.Hidden
	for t := 0; t < tokens; t += blockRows {
		w.quantize(w.state[t*h:], min(blockRows, tokens-t), h)
		w.apply(w.keyValues[t*2*h:], &l.keyValue)
		if t < keep {
			w.apply(w.queries[t*h:], &l.query)
		}
	}
	for column := 0; column < h; column += headSize {
		w.attend(column, tokens, keep)
	}
	for t := 0; t < keep; t += blockRows {
		rows, state := min(blockRows, keep-t), w.state[t*h:]
		w.quantize(w.queries[t*h:], rows, h)
		w.apply(w.narrow, &l.merge)
		w.addNorm(state, w.narrow, rows, l.attentionNorm)

		w.quantize(state, rows, h)
		w.apply(w.wide, &l.expand)
		w.kernels.gelu(w.wide[:rows*w.Intermediate])
		w.quantize(w.wide, rows, w.Intermediate)
		w.apply(w.narrow, &l.reduce)
		w.addNorm(state, w.narrow, rows, l.outputNorm)
	}
}

// attend replaces the queries of the head that starts at column by what they attend to.
func (w *workspace) attend(column, tokens, keep int) {
	h, k := w.Hidden, w.kernels
	padded := roundUp(tokens, k.width)
	keys, values := w.keys[:padded*headSize], w.values[:tokens*headSize]
	for t := range tokens {
		keyValue := w.keyValues[t*2*h+column:]
		panel := keys[t/k.width*k.width*headSize+t%k.width:]
		for i, x := range keyValue[:headSize] {
			panel[i*k.width] = x
		}
		for i := 0; i < headSize; i += k.width {
			copy(values[i*tokens+t*k.width:], keyValue[h+i:][:k.width])
		}
	}
	for t := 0; t < keep; t += tileRows {
		queries, rows := w.queries[t*h+column:], min(tileRows, keep-t)
		for i := range w.factors {
			w.factors[i] = float32(math.Log2E / math.Sqrt(headSize))
		}
		k.multiply(w.scores, padded, queries, h, keys, headSize, &w.factors)
		for i := range rows {
			scores := row(w.scores, i, padded)
			for j := tokens; j < padded; j++ {
				scores[j] = -math.MaxFloat32
			}
			w.factors[i] = k.softmax(scores)
		}
		k.multiply(w.attended[:], headSize, w.scores, padded, values, tokens, &w.factors)
		for i := range rows {
			copy(queries[i*h:], row(w.attended[:], i, headSize))
		}
	}
}

// quantize makes rows of x, each of n values, the input of the next apply.
func (w *workspace) quantize(x []float32, rows, n int) {
	w.scales = w.scales[:roundUp(rows, tileRows)]
	clear(w.scales)
	for i := range rows {
		w.scales[i] = w.kernels.quantize(row(w.codes, i, n), row(x, i, n), w.rotated[:n])
	}
}

func (w *workspace) apply(dst []float32, l *linear) {
	rows := len(w.scales)
	w.kernels.dense(dst[:rows*l.out], l.out, w.codes[:rows*l.in], l.in, w.scales, l.panels)
}

// addNorm adds rows of y to those of x, and normalises them.
func (w *workspace) addNorm(x, y []float32, rows int, n norm) {
	for i := range rows {
		w.kernels.addNorm(row(x, i, w.Hidden), row(y, i, w.Hidden), n.gain, n.bias, w.Epsilon)
	}
}
