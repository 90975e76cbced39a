package rank

var Knobs = map[string]float64{}
var Dump func(map[string]any)

func k(name string, d float64) float64 {
	if v, ok := Knobs[name]; ok {
		return v
	}
	return d
}
