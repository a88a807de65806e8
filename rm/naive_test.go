package rm_test

import (
	"fmt"
	"slices"
)

// This file is the judge of the random graphs. It works one element at a time,
// from the design's definitions, and imports nothing from the project.

// An axisSpec places sample k of application i at Origin + ⌊i×Num/Den⌋ + k×Step.
type axisSpec struct{ Origin, Extent, Step, Num, Den, Order int }

const (
	clampEdge = iota
	mirrorEdge
	wrapEdge
	constantEdge
)

type portSpec struct {
	From  *array `json:"-"`
	Axes  []axisSpec
	Edge  int
	Value byte
}

// A nodeSpec is a call of the mix task, or if Shift is set, of the shift task.
type nodeSpec struct {
	ID    int
	Ports []portSpec
	Apps  []int
	Out   []*array
	Shift bool
	// A sparse node gives zero where all that it reads is zero.
	Sparse bool
	// Most, if set, gives the node one variable-rate output. The hash of each
	// application says how many elements it has, up to Most.
	Most int
}

// An array is a whole stream. Its elements are computed when first asked for.
type array struct {
	Sizes, Block []int
	Width        int // bytes in an element
	open         bool
	node         *nodeSpec // nil for a source
	port         int
	seed         uint64
	present      bounds   // if set, a source is zero outside it
	joined       [][]byte // the elements of a variable-rate output
	standsFor    *array   // for a feedback stream
	known        map[string][]byte
}

func stir(h uint64, v int) uint64 { return (h ^ uint64(v) ^ h>>29) * 0x9e3779b97f4a7c15 }

func spread(h uint64, element []byte) {
	for i := range element {
		element[i] = byte(stir(h, i) >> 40)
	}
}

// each visits every position of an array of the given sizes.
func each(sizes []int, visit func(at []int)) {
	at := make([]int, len(sizes))
	var walk func(d int)
	walk = func(d int) {
		if d < 0 {
			visit(at)
			return
		}
		for at[d] = 0; at[d] < sizes[d]; at[d]++ {
			walk(d - 1)
		}
	}
	walk(len(sizes) - 1)
}

func (a axisSpec) position(app []int, k int) int {
	travel := app[a.Order] * a.Num
	for travel%a.Den != 0 {
		travel--
	}
	return a.Origin + travel/a.Den + k*a.Step
}

// inside returns the position that p reads, or false for the constant.
func inside(edge, p, size int) (int, bool) {
	for p < 0 || p >= size {
		switch {
		case edge == constantEdge:
			return 0, false
		case edge == clampEdge && p < 0:
			p = 0
		case edge == clampEdge:
			p = size - 1
		case edge == wrapEdge && p < 0:
			p += size
		case edge == wrapEdge:
			p -= size
		case p < 0:
			p = -1 - p
		default:
			p = 2*size - 1 - p
		}
	}
	return p, true
}

func (p portSpec) extents() []int {
	extents := make([]int, len(p.Axes))
	for d, a := range p.Axes {
		extents[d] = a.Extent
	}
	return extents
}

func (p portSpec) sample(app, k []int) []byte {
	at := make([]int, len(k))
	for d, a := range p.Axes {
		var ok bool
		if at[d], ok = inside(p.Edge, a.position(app, k[d]), p.From.Sizes[d]); !ok {
			return slices.Repeat([]byte{p.Value}, p.From.Width)
		}
	}
	return p.From.element(at)
}

// hash covers all that an application reads. It is 0 if that is all zero.
func (n *nodeSpec) hash(app []int) (h uint64) {
	for _, p := range n.Ports {
		each(p.extents(), func(k []int) {
			for _, b := range p.sample(app, k) {
				h = stir(h, int(b))
			}
		})
	}
	return h
}

// piece returns what an application with some hash gives to a variable-rate output.
func piece(h uint64, most, width int) []byte {
	elements := make([]byte, int(h>>32)%(most+1)*width)
	spread(h, elements)
	return elements
}

// join works out the whole variable-rate output of a node.
func (n *nodeSpec) join() {
	out := n.Out[0]
	each(n.Apps, func(app []int) {
		out.joined = slices.AppendSeq(out.joined, slices.Chunk(piece(n.hash(app), n.Most, out.Width), out.Width))
	})
	out.Sizes, out.Block, out.open = []int{len(out.joined)}, []int{1}, true
}

func (a *array) element(at []int) []byte {
	if a.standsFor != nil {
		return a.standsFor.element(at)
	}
	key := fmt.Sprint(at)
	if a.known[key] != nil {
		return a.known[key]
	}
	h, element := a.seed, make([]byte, a.Width)
	for d, b := range a.present {
		if at[d] < b[0] || at[d] > b[1] {
			return element
		}
	}
	switch {
	case a.node == nil:
	case a.node.Shift:
		return a.node.Ports[0].sample(at, make([]int, len(at)))
	case a.node.Most > 0:
		return a.joined[at[0]]
	default:
		app := make([]int, len(at))
		for d := range at {
			app[d] = at[d] / a.Block[d]
		}
		if h = a.node.hash(app); h == 0 && a.node.Sparse {
			return element
		}
		h = stir(h, a.port)
	}
	for _, p := range at {
		h = stir(h, p)
	}
	spread(h, element)
	if a.known == nil {
		a.known = map[string][]byte{}
	}
	a.known[key] = element
	return element
}

// A bounds is the least and greatest position along each dimension.
type bounds [][2]int

func (b *bounds) include(at []int) {
	for d, p := range at {
		if d == len(*b) {
			*b = append(*b, [2]int{p, p})
		}
		(*b)[d] = [2]int{min((*b)[d][0], p), max((*b)[d][1], p)}
	}
}

// demanded returns, for each node of a graph with no loops, the bounds of the
// applications that the wanted bounds of some arrays depend on.
func demanded(nodes []*nodeSpec, wanted map[*array]*bounds) map[int]bounds {
	result := map[int]bounds{}
	for _, n := range slices.Backward(nodes) {
		var apps bounds
		for _, out := range n.Out {
			for corner := 0; corner < 2 && wanted[out] != nil; corner++ {
				app := make([]int, len(out.Sizes))
				for d := range app {
					app[d] = (*wanted[out])[d][corner] / out.Block[d]
				}
				apps.include(app)
			}
		}
		if result[n.ID] = apps; apps == nil {
			continue
		}
		for _, p := range n.Ports {
			if read := p.reads(apps); read != nil {
				if wanted[p.From] == nil {
					wanted[p.From] = &bounds{}
				}
				wanted[p.From].include(read[0])
				wanted[p.From].include(read[1])
			}
		}
	}
	return result
}

// reads returns the corners of what a port reads for some applications, from
// the first sample to the last, or nil if that is only the constant.
func (p portSpec) reads(apps bounds) [][]int {
	corners := [][]int{nil, nil}
	for d, a := range p.Axes {
		var window, read bounds
		app := make([]int, len(apps))
		for _, app[a.Order] = range apps[a.Order] {
			window.include([]int{a.position(app, 0)})
			window.include([]int{a.position(app, a.Extent-1)})
		}
		for q := window[0][0]; q <= window[0][1]; q++ {
			if at, ok := inside(p.Edge, q, p.From.Sizes[d]); ok {
				read.include([]int{at})
			}
		}
		if read == nil {
			return nil
		}
		corners[0], corners[1] = append(corners[0], read[0][0]), append(corners[1], read[0][1])
	}
	return corners
}
