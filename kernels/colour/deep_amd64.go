package colour

import (
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// The routines take 16 pixels at a time, and hold the even ones and the odd ones
// in separate vectors. So a step to or from half the width moves nothing between lanes.
const (
	deepStep = 16
	// deepStrip pixels are done at a time, so that their rows stay in the first cache.
	deepStrip = 1024
	// halfRow holds a float for each pair of pixels in a strip, and its margins.
	halfRow = 2*deepStrip + 192
	// A row of both chroma planes is the floats of the even pixels of one, its odd
	// ones, and then those of the other.
	chromaRow = 4 * halfRow
)

// A deepKernel is a deepMixture with what the routines need.
type deepKernel struct {
	deepConstants
	*deepMixture
}

// deepConstants are read by the routines, which rely on their order.
type deepConstants struct {
	matrix   [3][4]float32
	across   [4]float32
	picks    [16]byte // from the even samples and then the odd ones, to all in order
	greatest uint16
	// The bytes of a sample, and whether chroma comes or goes as floats.
	inSize, outSize     byte
	halvedIn, halvesOut bool
}

// mixDeep makes a row of each output. Halved chroma comes from blendRows, and goes to a chromaRow at to[1].
//
//go:noescape
func mixDeep(to, from *[3]*byte, k *deepConstants, width int)

// blendRows makes floats from two rows of samples.
//
//go:noescape
func blendRows(to, above, below *byte, weights *float32, k *deepConstants, width int)

// These add up four rows of floats, and give floats or samples.
//
//go:noescape
func sumFloats(to *byte, from *[4]*byte, weights *float32, k *deepConstants, width int)

//go:noescape
func sumSamples(to *byte, from *[4]*byte, weights *float32, k *deepConstants, width int)

func deepAVX2(c *task.Call) (task.Kernel, error) {
	m := c.Derived.(*deepMixture)
	k := &deepKernel{deepConstants{
		matrix: m.rows, across: m.weights[0], picks: [16]byte{0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15},
		greatest: uint16(c.Out[0].Elem.Max), inSize: byte(c.In[0].Elem.Size()), outSize: byte(c.Out[0].Elem.Size()),
		halvedIn: m.enlarges && m.grid != full, halvesOut: !m.enlarges,
	}, m}
	return task.Kernel{Scratch: 6 * chromaRow, Run: func(t *task.Tile) error {
		width := t.Out[0].Box[0].Len()
		for sheet := range t.Box[2:].Volume() {
			s := deepStripe{k, planes(t.In, sheet), planes(t.Out, sheet), t.Scratch, 0, 0, t.Out[0].Box[1].Len()}
			for ; s.x < width; s.x += deepStrip {
				if s.width = min(deepStrip, width-s.x); m.enlarges {
					s.enlarge()
				} else {
					s.shrink()
				}
			}
		}
		return nil
	}}, nil
}

// A deepStripe is some columns of one picture of a tile.
type deepStripe struct {
	*deepKernel
	in, out          [3]plane
	scratch          []byte
	x, width, height int
}

// spare returns one of four rows for results that do not go straight to an output.
func (s *deepStripe) spare(i int) []byte { return s.scratch[5*chromaRow+i*halfRow:] }

func (s *deepStripe) enlarge() {
	direct := s.width%deepStep == 0
	for y := range s.height {
		var to, from [3]*byte
		top, weights := s.taps(1, y)
		for i := range to {
			if to[i] = &s.spare(i)[0]; direct {
				to[i] = &s.out[i].from(s.x, y)[0]
			}
			if i == 0 || !s.halvedIn {
				from[i] = &s.in[i].from(s.x, y)[0]
				continue
			}
			pair := [2]float32{}
			from[i] = &s.scratch[i*halfRow]
			blendRows(from[i], &s.in[i].from(s.x/2, top)[0], &s.in[i].from(s.x/2, top+copy(pair[:], weights)-1)[0], &pair[0], &s.deepConstants, (s.width+1)/2+2)
		}
		mixDeep(&to, &from, &s.deepConstants, s.width)
		for i := 0; !direct && i < len(to); i++ {
			copy(s.out[i].from(s.x, y)[:s.width*int(s.outSize)], s.spare(i))
		}
	}
}

// shrink mixes each row of the window once, into a ring of four chromaRows.
func (s *deepStripe) shrink() {
	size, margin, pairs := int(s.outSize), s.margin(0, 1), (s.width+1)/2
	ring := func(y int) []byte { return s.scratch[y%4*chromaRow:] }
	for y := range stream.CeilDiv(s.height, s.grid[1])*s.grid[1] + 2*margin {
		from := [3]*byte{&s.in[0].from(s.x, y)[0], &s.in[1].from(s.x, y)[0], &s.in[2].from(s.x, y)[0]}
		mixDeep(&[3]*byte{&s.spare(0)[0], &ring(y)[0]}, &from, &s.deepConstants, 2*pairs+2)
		if row := y - margin; row >= 0 && row < s.height {
			copy(s.out[0].from(s.x, row)[:s.width*size], s.spare(0)[size:])
		}
		sums := ring(y)
		if margin > 0 {
			if y < 3 || y%2 == 0 {
				continue
			}
			sums = s.scratch[4*chromaRow:]
			for at := 0; at < chromaRow; at += halfRow {
				rows := [4]*byte{&ring(y - 3)[at], &ring(y - 2)[at], &ring(y - 1)[at], &ring(y)[at]}
				sumFloats(&sums[at], &rows, &s.weights[1][0], &s.deepConstants, pairs+1)
			}
		}
		for i := 1; i < len(s.out); i, sums = i+1, sums[2*halfRow:] {
			sumSamples(&s.spare(1)[0], &[4]*byte{&sums[0], &sums[halfRow], &sums[4], &sums[halfRow+4]}, &s.across[0], &s.deepConstants, pairs)
			copy(s.out[i].from(s.x/2, (y-3*margin)/s.grid[1])[:pairs*size], s.spare(1))
		}
	}
}
