package encoder

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// config is the part of a model's config.json that shapes the forward pass.
type config struct {
	Kind         string  `json:"model_type"`
	Activation   string  `json:"hidden_act"`
	Encoding     string  `json:"position_embedding_type"`
	Hidden       int     `json:"hidden_size"`
	Intermediate int     `json:"intermediate_size"`
	Heads        int     `json:"num_attention_heads"`
	Layers       int     `json:"num_hidden_layers"`
	Positions    int     `json:"max_position_embeddings"`
	Vocabulary   int     `json:"vocab_size"`
	Epsilon      float32 `json:"layer_norm_eps"`
}

func (c *config) parse(text []byte) error {
	*c = config{Encoding: "absolute", Epsilon: 1e-12} // the defaults of transformers
	if err := json.Unmarshal(text, c); err != nil {
		return err
	}
	within := func(n, most int) bool { return 0 < n && n <= most }
	switch {
	case c.Kind != "bert" || c.Activation != "gelu" || c.Encoding != "absolute":
		return errors.New("only BERT with GELU and absolute positions is supported")
	case !within(c.Hidden, 1<<12) || !within(c.Intermediate, 1<<14) || !within(c.Layers, 1<<6) ||
		!within(c.Positions, 1<<13) || !within(c.Vocabulary, 1<<24) || c.Epsilon <= 0:
		return errors.New("a size is missing or out of range")
	case c.Hidden%sizeStep != 0 || c.Intermediate%sizeStep != 0 || c.Heads != c.Hidden/headSize:
		return fmt.Errorf("only sizes that are multiples of %d, with attention heads of %d, are supported", sizeStep, headSize)
	}
	return nil
}

// Load reads config.json and model.safetensors from dir. It keeps the latter open until Close.
func Load(dir string) (*Model, error) { return load(dir, fastest()) }

func load(dir string, k *kernels) (*Model, error) {
	m := &Model{kernels: k}
	path := filepath.Join(dir, "config.json")
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if err := m.parse(text); err != nil {
		return nil, unusable(path, err)
	}
	if m.file, err = openTensors(filepath.Join(dir, "model.safetensors")); err != nil {
		return nil, err
	}
	if err := m.readWeights(); err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

func (m *Model) readWeights() error {
	r := reader{Model: m}
	r.SetLimit(runtime.GOMAXPROCS(0))
	h, root := m.Hidden, ""
	if _, ok := m.file.tensors["classifier.weight"]; ok {
		root, m.head = "bert.", new(head)
	}
	layerName := func(i int) string { return fmt.Sprintf("%sencoder.layer.%d.", root, i) }
	r.Go(func() (err error) {
		m.words, err = m.file.table(root+"embeddings.word_embeddings.weight", m.Vocabulary, h)
		return err
	})
	r.floats(&m.positions, root+"embeddings.position_embeddings.weight", m.Positions, h)
	r.floats(&m.types, root+"embeddings.token_type_embeddings.weight", 2, h)
	r.norm(&m.inputNorm, root+"embeddings")
	m.layers = make([]layer, m.Layers)
	for i := range m.layers {
		r.norm(&m.layers[i].attentionNorm, layerName(i)+"attention.output")
		r.norm(&m.layers[i].outputNorm, layerName(i)+"output")
	}
	if err := r.Wait(); err != nil {
		return err
	}

	var boost []float32
	m.damp, boost = balance(m.layers)
	m.plain = ones(max(h, m.Intermediate))
	for i := range m.layers {
		l, name := &m.layers[i], layerName(i)
		r.linear(&l.expand, name+"intermediate.dense", m.Intermediate, boost)
		r.linear(&l.reduce, name+"output.dense", h, m.plain[:m.Intermediate])
		r.linear(&l.query, name+"attention.self.query", h, boost)
		r.linear(&l.key, name+"attention.self.key", h, boost)
		r.linear(&l.value, name+"attention.self.value", h, boost)
		r.linear(&l.merge, name+"attention.output.dense", h, m.plain[:h])
	}
	if m.head != nil {
		r.linear(&m.head.pooler, root+"pooler.dense", h, boost)
		r.floats(&m.head.weight, "classifier.weight", 1, h)
		r.floats(&m.head.bias, "classifier.bias", 1)
	}
	return r.Wait()
}

// reader fills a model's parts on all cores. They are ready after Wait.
type reader struct {
	*Model
	errgroup.Group
}

func (r *reader) floats(dst *[]float32, name string, shape ...int) {
	r.Go(func() (err error) {
		*dst, err = r.whole(name, shape...)
		return err
	})
}

func (r *reader) whole(name string, shape ...int) ([]float32, error) {
	t, err := r.file.table(name, shape...)
	if err != nil {
		return nil, err
	}
	values := make([]float32, t.rows*t.columns)
	return values, t.read(values, 0)
}

func (r *reader) norm(n *norm, name string) {
	r.floats(&n.gain, name+".LayerNorm.weight", r.Hidden)
	r.floats(&n.bias, name+".LayerNorm.bias", r.Hidden)
}

// linear multiplies each row of weights by factors. It holds only one panel's weights as floats at a time.
func (r *reader) linear(l *linear, name string, out int, factors []float32) {
	in := len(factors)
	r.Go(func() error {
		t, err := r.file.table(name+".weight", out, in)
		if err != nil {
			return err
		}
		bias, err := r.whole(name+".bias", out)
		if err != nil {
			return err
		}
		*l = newLinear(in, out)
		weights := make([]float32, panelOutputs*in)
		for o := 0; o < out; o += panelOutputs {
			if err := t.read(weights, o); err != nil {
				return err
			}
			l.pack(r.kernels, o, weights, factors, bias[o:o+panelOutputs])
		}
		return nil
	})
}
