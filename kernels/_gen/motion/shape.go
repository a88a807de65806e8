package main

import "fmt"

const vectorBytes = 32

var blocks = []int{4, 8, 16, 32, 64}

// The pitches of scratch memory are constants, so that every row is reached by
// a displacement. Each is an odd number of cache lines, which spreads the rows
// over all sets of the cache.
const (
	span      = 384 // samples across the widest region of old
	overrun   = 32  // samples that a vector loop may write past that
	sumsPitch = (span+overrun)*8 | 64
	cellPitch = span + overrun + 32
	// A row of ranges holds a word for each tile: the lows, then the highs.
	rangeHighs = 256
	rangePitch = 2*rangeHighs + 64
)

// A shape is a block size, a range of depths and an instruction set.
type shape struct {
	isa   string
	block int
	depth int  // the greatest that it takes
	sweep bool // whether a vector holds four blocks side by side, rather than one
}

// shapes lists AVX2 first. Zen is AVX2 with its tiles tuned for AMD cores, and
// has only the shapes in which that gains.
func shapes() (all []shape) {
	for _, isa := range []string{"AVX2", "Zen"} {
		for _, block := range blocks {
			for _, depth := range []int{8, 12, 16} {
				if isa == "AVX2" && (block > 4 || depth > 8) || block >= 16 && depth == 8 {
					all = append(all, shape{isa: isa, block: block, depth: depth})
				}
			}
		}
	}
	return all
}

// sweepers are the shapes of the blocks that are too small to repay a search of their
// own. Their costs have 14 bits.
var sweepers = []shape{{block: 4, depth: 8, sweep: true}, {block: 4, depth: 10, sweep: true}, {block: 8, depth: 8, sweep: true}}

func (s shape) name(routine string) string {
	if s.sweep {
		return fmt.Sprintf("%sFoursBlock%dDepth%d", routine, s.block, s.depth)
	}
	if s.isa == "Zen" && routine != "tiles" {
		s.isa = "AVX2"
	}
	return fmt.Sprintf("%s%sBlock%dDepth%d", routine, s.isa, s.block, s.depth)
}

// size returns the bytes in a sample.
func (s shape) size() int { return (s.depth + 7) / 8 }

// ply returns how many rows of a picture make one woven row.
func (s shape) ply() int {
	if s.sweep {
		return vectorBytes / 4 / (s.block * s.size())
	}
	return max(1, vectorBytes/(s.block*s.size()))
}

// height returns the woven rows in a block.
func (s shape) height() int { return s.block / s.ply() }

// unit returns the bytes between neighbouring positions of a woven row.
func (s shape) unit() int { return s.ply() * s.size() }

// copies returns how often each vector of a woven row is stored. A load that
// spans two cache lines costs more than the comparison that it feeds, so for a
// sweep each vector starts a line, and the next follows it. The other shapes
// load too little of old to repay the stores.
func (s shape) copies() int {
	if s.sweep {
		return 2
	}
	return 1
}

func (s shape) pitch() int { return ((span+overrun)*s.unit()*s.copies()+63)&^63 | 64 }

// layout returns the Go value that describes the woven rows.
func (s shape) layout() string {
	return fmt.Sprintf("layout{%d, %d, %d, %s}", s.height(), s.unit(), s.pitch(), s.name("weave"))
}
