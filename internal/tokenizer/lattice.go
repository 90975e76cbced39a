package tokenizer

import (
	"slices"
	"unicode/utf8"
)

// window is how many bytes of a word are weighed at once. Chinese and Thai have
// no spaces, so a word may be a whole file.
const window = 4096

// A lattice finds the most likely pieces of one word after another (Viterbi).
type lattice struct {
	*unigram
	ids []int32 // found and not yet handed over

	text [window + 2*maxPiece]byte // what is left of the word
	n    int
	best [window + 2*maxPiece + 1]step // the best path to each position in text
}

// A step is the last piece of a path.
type step struct {
	score float64 // of the whole path
	id    int32
	size  int32 // 0 if no path ends here
}

func (l *lattice) reset() { l.n, l.best[0] = 0, step{id: -1} }

// add appends at most maxPiece bytes of normalised text to the word.
func (l *lattice) add(s string) {
	if l.n == 0 {
		l.n = copy(l.text[:], wordMark)
	}
	if l.n += copy(l.text[l.n:], s); l.n < window+maxPiece {
		return
	}
	// Every path passes a position that no piece spans, so cutting there changes nothing.
	cut := l.weigh(window)
	if cut == 0 {
		for cut = window; cut > 1 && !utf8.RuneStart(l.text[cut]); {
			cut--
		}
	}
	l.emit(cut)
	l.n, l.best[0] = copy(l.text[:], l.text[cut:l.n]), l.best[cut]
}

func (l *lattice) endWord() {
	if l.n == 0 {
		return
	}
	id := int32(-1)
	if l.n <= maxPiece && l.best[0].id < 0 {
		id = l.id(l.text[:l.n])
	}
	if id >= 0 && l.whole[id].Load() {
		l.ids = append(l.ids, id)
	} else {
		l.weigh(l.n)
		l.emit(l.n)
		if l.best[l.n].id == id {
			l.whole[id].Store(true)
		}
	}
	l.reset()
}

// weigh tries the pieces that start before end. It returns the last such start
// that no piece spans.
func (l *lattice) weigh(end int) (cut int) {
	text, best := l.text[:l.n], l.best[:l.n+1]
	clear(best[1:])
	for start, reach := 0, 0; start < end; {
		if start >= reach {
			cut = start
		}
		_, size := utf8.DecodeRune(text[start:])
		base, known := best[start].score, false
		var h uint64
		for i, last := start, min(len(text), start+maxPiece); i < last; {
			h = extend(h, text[i])
			if i++; i < len(text) && !utf8.RuneStart(text[i]) {
				continue
			}
			if id := l.find(h, text[start:i]); id >= 0 && l.scores[id] != 0 {
				best[i].offer(base+l.scores[id], id, i-start)
				known, reach = known || i-start == size, max(reach, i)
			}
			if !l.isPrefix(h) {
				break
			}
		}
		if start += size; !known {
			best[start].offer(base+l.unknownScore, l.unknown, size)
		}
	}
	return cut
}

func (s *step) offer(score float64, id int32, size int) {
	if s.size == 0 || score > s.score {
		*s = step{score, id, int32(size)}
	}
}

// emit appends the best path to end. Unknown characters in a row make one id.
func (l *lattice) emit(end int) {
	first := len(l.ids)
	for end > 0 {
		id := l.best[end].id
		end -= int(l.best[end].size)
		if id != l.unknown || l.best[end].id != l.unknown {
			l.ids = append(l.ids, id)
		}
	}
	slices.Reverse(l.ids[first:])
}
