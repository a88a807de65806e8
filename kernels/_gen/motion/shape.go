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
	depth int // the greatest that it takes: 8, 12 or 16
}

// shapes lists AVX2 first. Zen is AVX2 with its tiles tuned for AMD cores, and
// has only the shapes in which that gains.
func shapes() (all []shape) {
	for _, isa := range []string{"AVX2", "Zen"} {
		for _, block := range blocks {
			for _, depth := range []int{8, 12, 16} {
				if isa == "AVX2" || block >= 16 && depth == 8 {
					all = append(all, shape{isa, block, depth})
				}
			}
		}
	}
	return all
}

func (s shape) name(routine string) string {
	if s.isa == "Zen" && routine != "tiles" {
		s.isa = "AVX2"
	}
	return fmt.Sprintf("%s%sBlock%dDepth%d", routine, s.isa, s.block, s.depth)
}

// size returns the bytes in a woven sample. The smallest blocks of bytes are
// widened, so that they fill a vector.
func (s shape) size() int {
	if s.depth == 8 && s.block > 4 {
		return 1
	}
	return 2
}

// ply returns how many rows of a picture make one woven row.
func (s shape) ply() int { return max(1, vectorBytes/(s.block*s.size())) }

// height returns the woven rows in a block.
func (s shape) height() int { return s.block / s.ply() }

// unit returns the bytes between neighbouring positions of a woven row.
func (s shape) unit() int { return s.ply() * s.size() }

func (s shape) pitch() int { return ((span+overrun)*s.unit()+63)&^63 | 64 }
