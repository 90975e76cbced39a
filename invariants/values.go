package invariants

import "encoding/binary"

// values is what a search knows of the variables that it follows: an entry, in
// order, for each one that is not as a run begins. It is a string so that it can
// key a map, and is empty in most states.
type values string

const entrySize = 8 // a variable and its value

// A fact's value is 0, 1 or either. The value of an edge's uses is their number.
const either = 2

func truth(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (v values) word(offset int) int {
	return int(binary.LittleEndian.Uint32([]byte(v[offset : offset+4])))
}

// seek gives the offset at which the variable's entry is, or belongs.
func (v values) seek(variable int) (offset int, found bool) {
	for offset < len(v) && v.word(offset) < variable {
		offset += entrySize
	}
	return offset, offset < len(v) && v.word(offset) == variable
}

func (m *Model) initial(variable int) int {
	if variable < len(m.facts) && m.facts[variable].input {
		return either
	}
	return 0
}

func (m *Model) get(v values, variable int) int {
	if offset, found := v.seek(variable); found {
		return v.word(offset + 4)
	}
	return m.initial(variable)
}

func (m *Model) put(v values, variable, value int) values {
	offset, found := v.seek(variable)
	before, after := v[:offset], v[offset:]
	if found {
		after = after[entrySize:]
	}
	if value == m.initial(variable) {
		return before + after
	}
	var entry [entrySize]byte
	binary.LittleEndian.PutUint32(entry[:], uint32(variable))
	binary.LittleEndian.PutUint32(entry[4:], uint32(value))
	return before + values(entry[:]) + after
}

// forget drops what cannot matter from the node on, so that states which differ
// only in that are explored once.
func (p *prover) forget(v values, node int) values {
	for offset := len(v) - entrySize; offset >= 0; offset -= entrySize {
		if !p.live[v.word(offset)][node] {
			v = v[:offset] + v[offset+entrySize:]
		}
	}
	return v
}
