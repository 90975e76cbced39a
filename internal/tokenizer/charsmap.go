package tokenizer

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"strings"
)

// A charsMap is SentencePiece's precompiled normaliser, close to NFKC. It is a
// double-array trie, in the format of the darts-clone library, whose values are
// offsets of replacements.
type charsMap struct {
	units        []uint32
	replacements string // each ends in a zero byte
}

// parseCharsMap reads base64 of the trie's size in bytes, the trie and the replacements.
func parseCharsMap(encoded string) (charsMap, error) {
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(data) < 4 || int64(binary.LittleEndian.Uint32(data)) > int64(len(data)-4) {
		return charsMap{}, errors.New("its precompiled_charsmap is damaged")
	}
	size, data := binary.LittleEndian.Uint32(data), data[4:]
	m := charsMap{make([]uint32, size/4), string(data[size:])}
	_, err = binary.Decode(data, binary.LittleEndian, m.units)
	return m, err
}

func (m *charsMap) unit(i uint32) uint32 {
	if int(i) >= len(m.units) {
		return 1 << 31 // matches no byte
	}
	return m.units[i]
}

// replace returns the replacement of the shortest key that starts s.
func (m *charsMap) replace(s string) (string, bool) {
	const label, hasValue, wide = 1<<31 | 0xFF, 1 << 8, 1 << 9
	children := func(unit uint32) uint32 { return unit >> 10 << (unit & wide >> 6) }
	at := children(m.unit(0))
	for i := 0; i < len(s) && s[i] != 0; i++ {
		at ^= uint32(s[i])
		unit := m.unit(at)
		if unit&label != uint32(s[i]) {
			break
		}
		at ^= children(unit)
		if unit&hasValue != 0 {
			offset := min(int(m.unit(at)&^(1<<31)), len(m.replacements))
			replacement, _, _ := strings.Cut(m.replacements[offset:], "\x00")
			return replacement, true
		}
	}
	return "", false
}
