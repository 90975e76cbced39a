package markdown

import (
	"math"
	"slices"
	"strings"
)

// Sizes, in estimated tokens of rendered text.
const (
	window      = 254  // what the embedder reads, heading path included
	target      = 200  // the ideal passage
	ceiling     = 230  // the largest passage, code aside
	maxSentence = 160  // a longer sentence or table row is cut
	maxCode     = 1000 // a code block up to this size stays in one passage
	maxLeadIn   = 60   // the prose that may stay with an oversized code block
)

// maxGap is the most bytes of unread source, such as a script or an inlined
// image, that a sentence or a passage may span.
const maxGap = 2048

// joint says how closely a sentence is tied to the one before it.
type joint uint8

const (
	newBlock joint = iota
	newItem        // of a list or table
	sameBlock
	leadIn // what a colon or a table's header announces
	midSentence
	unbreakable
)

// breakCost is the price of ending a passage at each joint. For scale, a
// passage of half the target costs 0.25, and an empty one 1.
var breakCost = [...]float64{newBlock: 0, newItem: 0.08, sameBlock: 0.35, leadIn: 0.5, midSentence: 0.9, unbreakable: math.Inf(1)}

// pack returns the index at which each passage ends. Like a typesetter breaking
// lines, it picks the breaks with the least total cost, which evens out sizes
// and leaves no small tail.
func pack(units []unit, path []string) []int {
	room := max(target*3/4, min(ceiling, window-tokens(strings.Join(path, " > "))))
	ideal := float64(min(target, room))
	cost := make([]float64, len(units)+1) // of packing units[:i]
	from := make([]int, len(units)+1)     // where the last of those passages starts
	for end := 1; end <= len(units); end++ {
		cost[end] = math.Inf(1)
		if end < len(units) && units[end].joint == unbreakable {
			continue
		}
		size, code, largestCode := 0, 0, 0
		for start := end - 1; start >= 0; start-- {
			u := &units[start]
			size += max(u.tokens, 4) // the floor bounds this loop
			code += u.tokens
			if u.joint == unbreakable {
				continue
			}
			if u.Kind == Code {
				largestCode = max(largestCode, code)
			}
			code = 0
			fits := size+u.contextTokens <= room || largestCode > room-maxLeadIn && size-largestCode <= maxLeadIn
			if !fits && !math.IsInf(cost[end], 1) {
				break
			}
			c := cost[start] + sizeCost(float64(size), ideal)
			if start > 0 {
				c += breakCost[u.joint]
			}
			if c < cost[end] {
				cost[end], from[end] = c, start
			}
			if start > 0 && u.outer.start-units[start-1].outer.end > maxGap {
				break
			}
		}
	}
	var ends []int
	for end := len(units); end > 0; end = from[end] {
		ends = append(ends, end)
	}
	slices.Reverse(ends)
	return ends
}

func sizeCost(size, ideal float64) float64 {
	if size > ideal {
		return min(size-ideal, ceiling-target) / ideal
	}
	short := 1 - size/ideal
	return short * short
}
