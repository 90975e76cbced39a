package encoder

import (
	"encoding/binary"
	"fmt"
	"math"
)

const dimensions = 384

// Vector is the compact form of an embedding: 384 int8 values, then their scale as a little-endian float32.
// Its bytes mean the same on every machine. The zero Vector has cosine 0 to all others.
type Vector [dimensions + 4]byte

// Compact returns the Vector that points the way of embedding, which must have 384 values.
func Compact(embedding []float32) (v Vector) {
	if len(embedding) != dimensions {
		panic(fmt.Sprintf("encoder: Compact takes %d values, not %d", dimensions, len(embedding)))
	}
	var peak float32
	for _, x := range embedding {
		peak = max(peak, abs(x))
	}
	if peak == 0 {
		return v
	}
	var squares float64
	for i, x := range embedding {
		code := math.RoundToEven(float64(x / peak * maxCode))
		v[i] = byte(int8(code))
		squares += code * code
	}
	binary.LittleEndian.PutUint32(v[dimensions:], math.Float32bits(float32(1/math.Sqrt(squares))))
	return v
}

// Scan sets cosines[i] to the cosine between query and block[i].
func Scan(cosines []float32, query *Vector, block []Vector) {
	const batch = 4096 // assembly cannot be preempted, so one long call would stall the collector
	for i := 0; i < len(block); i += batch {
		end := min(i+batch, len(block))
		fastest().scan(cosines[i:end], query, block[i:end])
	}
}
