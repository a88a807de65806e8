package stream

import "encoding/binary"

// Copy copies the elements that dst and src both hold.
func Copy(dst, src View) {
	Gather(dst, src, Constant, nil)
}

// Gather gives each element of dst the value that it reads under an edge rule
// in a stream of the given sizes, where src holds that value. It leaves the
// other elements alone, so several sources can build up one window. Under
// Constant, sizes is unused, and Fill supplies the outside.
func Gather(dst, src View, rule Rule, sizes []int) {
	// Whole rows with no gaps between them are as good as elements.
	for len(dst.Box) > 1 && dst.Box[0] == src.Box[0] && dst.packedRows() && src.packedRows() &&
		(rule == Constant || dst.Box[0].Lo >= 0 && dst.Box[0].Hi <= sizes[0]) {
		dst.Box, dst.Stride, src.Box, src.Stride = dst.Box[1:], dst.Stride[1:], src.Box[1:], src.Stride[1:]
		sizes = sizes[min(1, len(sizes)):]
	}
	g := gather{dst: &dst, src: &src, rule: rule, sizes: sizes}
	var room [34]run // enough for margins of 16 under any rule
	g.dimension(len(dst.Box)-1, dst.Data, src.Data, g.runs(room[:0]))
}

func (v *View) packedRows() bool { return v.Stride[1] == v.Box[0].Len()*v.Stride[0] }

type gather struct {
	dst, src *View
	rule     Rule
	sizes    []int
}

// A run fills dst[to:end] of every row with copies of src[from:][:unit].
type run struct{ to, end, from, unit int }

// runs appends the runs that make up a row.
func (g *gather) runs(runs []run) []run {
	to, from, n := g.dst.Box[0], g.src.Box[0], g.dst.Stride[0]
	if s := to.Intersect(from); !s.Empty() {
		runs = append(runs, run{(s.Lo - to.Lo) * n, (s.Hi - to.Lo) * n, (s.Lo - from.Lo) * n, s.Len() * n})
	}
	if g.rule == Constant {
		return runs
	}
	size := g.sizes[0]
	for _, s := range [...]Span{{to.Lo, min(to.Hi, 0)}, {max(to.Lo, size), to.Hi}} {
		length := 1
		if g.rule == Clamp {
			length = s.Len()
		}
		for p := s.Lo; p < s.Hi; p += length {
			if q := g.rule.Fold(p, size) - from.Lo; q >= 0 && q < from.Len() {
				runs = append(runs, run{(p - to.Lo) * n, (p + length - to.Lo) * n, q * n, n})
			}
		}
	}
	return runs
}

func (g *gather) dimension(d int, dst, src []byte, runs []run) {
	if d == 0 {
		band{dst, src, 1, 0, 0}.copy(runs)
		return
	}
	to, from := g.dst.Box[d], g.src.Box[d]
	walk, size := to.Intersect(from), Open
	if g.rule != Constant {
		walk, size = to, g.sizes[d]
	}
	toStride, fromStride := g.dst.Stride[d], g.src.Stride[d]
	for p, n := walk.Lo, 1; p < walk.Hi; p, n = p+n, 1 {
		q := g.rule.Fold(p, size)
		if q < from.Lo || q >= from.Hi {
			continue
		}
		dst, src := dst[(p-to.Lo)*toStride:], src[(q-from.Lo)*fromStride:]
		switch {
		case d > 1:
			g.dimension(d-1, dst, src, runs)
		case p != q && g.rule == Clamp:
			if n = walk.Hi - p; p < 0 {
				n = min(n, -p)
			}
			band{dst, src, n, toStride, 0}.copy(runs)
		default:
			if p == q {
				n = min(walk.Hi, from.Hi, size) - p
			}
			band{dst, src, n, toStride, fromStride}.copy(runs)
		}
	}
}

// Fill sets every lane of the elements of dst that lie outside a stream of the
// given sizes to value.
func Fill(dst View, e Elem, value uint64, sizes []int) {
	var lane [8]byte
	binary.LittleEndian.PutUint64(lane[:], value)
	// Rows that lie within the stream, with no gaps between them, are as good as elements.
	for len(dst.Box) > 1 && dst.Box[0].Lo >= 0 && dst.Box[0].Hi <= sizes[0] && dst.packedRows() {
		dst.Box, dst.Stride, sizes = dst.Box[1:], dst.Stride[1:], sizes[1:]
	}
	fill(&dst, len(dst.Box)-1, dst.Data, lane[:e.Bits/8], sizes, false)
}

func fill(v *View, d int, data, lane []byte, sizes []int, outside bool) {
	s := v.Box[d]
	if d > 0 {
		within := !outside // all of the inner dimensions lies within the stream
		for i, inner := range v.Box[:d] {
			within = within && inner.Lo >= 0 && inner.Hi <= sizes[i]
		}
		for p := s.Lo; p < s.Hi; p++ {
			if within && p >= 0 && p < sizes[d] {
				p = sizes[d] - 1
				continue
			}
			fill(v, d-1, data[(p-s.Lo)*v.Stride[d]:], lane, sizes, outside || p < 0 || p >= sizes[d])
		}
		return
	}
	n, inside := v.Stride[0], s.Intersect(Span{0, sizes[0]})
	if outside || inside.Empty() {
		inside = Span{s.Hi, s.Hi}
	}
	repeat(data[:(inside.Lo-s.Lo)*n], lane)
	repeat(data[(inside.Hi-s.Lo)*n:s.Len()*n], lane)
}
