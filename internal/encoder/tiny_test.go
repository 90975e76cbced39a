package encoder

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

const (
	tinyHidden, tinyIntermediate, tinyLayers, tinyPositions, tinyVocabulary = 128, 256, 2, 55, 50

	tinyConfig = `{"model_type": "bert", "hidden_act": "gelu", "hidden_size": 128, "intermediate_size": 256,
		"num_attention_heads": 4, "num_hidden_layers": 2, "max_position_embeddings": 55, "vocab_size": 50}`
)

// tinyModel is a random cross-encoder, with a forward pass of its own that neither rounds, tiles nor packs.
type tinyModel map[string]tensor

type tensor struct {
	shape  []int
	values []float32
}

func newTiny() tinyModel {
	m, r := tinyModel{}, rand.New(rand.NewPCG(3, 4))
	const h = tinyHidden
	dense := func(name string, in, out int) {
		m[name+".weight"] = tensor{[]int{out, in}, normals(r, out*in, 1/math.Sqrt(float64(in)))}
		m[name+".bias"] = tensor{[]int{out}, normals(r, out, 0.2)}
	}
	norm := func(name string) {
		m[name+".LayerNorm.weight"] = tensor{[]int{h}, normals(r, h, 1)}
		m[name+".LayerNorm.bias"] = tensor{[]int{h}, normals(r, h, 0.2)}
	}
	for i, name := range []string{"word", "position", "token_type"} {
		rows := []int{tinyVocabulary, tinyPositions, 2}[i]
		m["bert.embeddings."+name+"_embeddings.weight"] = tensor{[]int{rows, h}, normals(r, rows*h, 1)}
	}
	norm("bert.embeddings")
	for i := range tinyLayers {
		name := fmt.Sprintf("bert.encoder.layer.%d.", i)
		for _, part := range []string{"self.query", "self.key", "self.value", "output.dense"} {
			dense(name+"attention."+part, h, h)
		}
		dense(name+"intermediate.dense", h, tinyIntermediate)
		dense(name+"output.dense", tinyIntermediate, h)
		norm(name + "attention.output")
		norm(name + "output")
	}
	dense("bert.pooler.dense", h, h)
	dense("classifier", h, 1)
	return m
}

func (m tinyModel) parts() (header string, data []byte) {
	entries := map[string]any{"__metadata__": map[string]string{"format": "pt"}}
	for _, name := range slices.Sorted(maps.Keys(m)) {
		start := len(data)
		data = must(binary.Append(data, binary.LittleEndian, m[name].values))
		entries[name] = map[string]any{"dtype": "F32", "shape": m[name].shape, "data_offsets": []int{start, len(data)}}
	}
	return string(must(json.Marshal(entries))), data
}

func safetensors(header string, data []byte) []byte {
	return slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), []byte(header), data)
}

func (m tinyModel) save(t testing.TB) string { return saveFiles(t, tinyConfig, safetensors(m.parts())) }

func saveFiles(t testing.TB, config string, weights []byte) string {
	dir := t.TempDir()
	for name, content := range map[string][]byte{"config.json": []byte(config), "model.safetensors": weights} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func (m tinyModel) dense(name string, x []float32) []float32 {
	y, weights := slices.Clone(m[name+".bias"].values), m[name+".weight"].values
	for i := range y {
		y[i] += dot(x, row(weights, i, len(x)))
	}
	return y
}

func (m tinyModel) addNorm(name string, x, y []float32) {
	addNormGo(x, y, m[name+".LayerNorm.weight"].values, m[name+".LayerNorm.bias"].values, 1e-12)
}

func addScaled(sum, x []float32, scale float32) {
	for i := range sum {
		sum[i] += scale * x[i]
	}
}

func (m tinyModel) states(ids []int32, second int) (states [][]float32) {
	lookUp := func(name string, i int) []float32 {
		return row(m["bert.embeddings."+name+"_embeddings.weight"].values, i, tinyHidden)
	}
	for t, id := range ids {
		x := slices.Clone(lookUp("word", int(id)))
		addScaled(x, lookUp("position", t), 1)
		m.addNorm("bert.embeddings", x, lookUp("token_type", min(1, max(0, t+1-second))))
		states = append(states, x)
	}
	for i := range tinyLayers {
		name := fmt.Sprintf("bert.encoder.layer.%d.", i)
		var keys, values [][]float32
		for _, x := range states {
			keys, values = append(keys, m.dense(name+"attention.self.key", x)), append(values, m.dense(name+"attention.self.value", x))
		}
		for _, x := range states {
			query, attended := m.dense(name+"attention.self.query", x), make([]float32, tinyHidden)
			for head := range tinyHidden / headSize {
				mix, total := make([]float32, headSize), float32(0)
				for t := range states {
					weight := float32(math.Exp(float64(dot(row(query, head, headSize), row(keys[t], head, headSize))) / math.Sqrt(headSize)))
					addScaled(mix, row(values[t], head, headSize), weight)
					total += weight
				}
				addScaled(row(attended, head, headSize), mix, 1/total)
			}
			m.addNorm(name+"attention.output", x, m.dense(name+"attention.output.dense", attended))
			wide := m.dense(name+"intermediate.dense", x)
			geluGo(wide)
			m.addNorm(name+"output", x, m.dense(name+"output.dense", wide))
		}
	}
	return states
}

func (m tinyModel) embed(ids []int32) []float32 {
	sum, unit := make([]float32, tinyHidden), make([]float32, tinyHidden)
	for _, x := range m.states(ids, len(ids)) {
		addScaled(sum, x, 1)
	}
	addScaled(unit, sum, float32(1/math.Sqrt(float64(dot(sum, sum)))))
	return unit
}

func (m tinyModel) score(ids []int32, second int) float32 {
	pooled := m.dense("bert.pooler.dense", m.states(ids, second)[0])
	for i, x := range pooled {
		pooled[i] = float32(math.Tanh(float64(x)))
	}
	return m.dense("classifier", pooled)[0]
}
