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
	g := gather{&dst, &src, rule, sizes}
	g.dimension(len(dst.Box)-1, dst.Data, src.Data)
}

type gather struct {
	dst, src *View
	rule     Rule
	sizes    []int
}

func (g *gather) dimension(d int, dst, src []byte) {
	if d == 0 || d == 1 && g.packed() {
		g.row(d, dst, src)
		return
	}
	to, from := g.dst.Box[d], g.src.Box[d]
	walk, size := to.Intersect(from), Open
	if g.rule != Constant {
		walk, size = to, g.sizes[d]
	}
	for p := walk.Lo; p < walk.Hi; p++ {
		if q := g.rule.Fold(p, size); q >= from.Lo && q < from.Hi {
			g.dimension(d-1, dst[(p-to.Lo)*g.dst.Stride[d]:], src[(q-from.Lo)*g.src.Stride[d]:])
		}
	}
}

// packed reports whether both views have the same rows with no gaps, as with the
// channels of sound. Each row then moves as one element.
func (g *gather) packed() bool {
	row := g.dst.Box[0]
	bytes := row.Len() * g.dst.Stride[0]
	return row == g.src.Box[0] && g.dst.Stride[1] == bytes && g.src.Stride[1] == bytes &&
		(g.rule == Constant || row.Lo >= 0 && row.Hi <= g.sizes[0])
}

func (g *gather) row(d int, dst, src []byte) {
	to, from, n := g.dst.Box[d], g.src.Box[d], g.dst.Stride[d]
	if s := to.Intersect(from); !s.Empty() {
		copy(dst[(s.Lo-to.Lo)*n:(s.Hi-to.Lo)*n], src[(s.Lo-from.Lo)*n:])
	}
	if g.rule == Constant {
		return
	}
	size := g.sizes[d]
	for _, s := range [...]Span{{to.Lo, min(to.Hi, 0)}, {max(to.Lo, size), to.Hi}} {
		run := 1
		if g.rule == Clamp {
			run = s.Len()
		}
		for p := s.Lo; p < s.Hi; p += run {
			if q := g.rule.Fold(p, size) - from.Lo; q >= 0 && q < from.Len() {
				repeat(dst[(p-to.Lo)*n:][:run*n], src[q*n:][:n])
			}
		}
	}
}

// repeat fills dst with copies of unit.
func repeat(dst, unit []byte) {
	done := 0
	if len(unit) <= 2 && len(dst) >= 8 {
		word := (uint64(unit[0]) | uint64(unit[len(unit)-1])<<8) * 0x0001000100010001
		for ; done < 64 && done+8 <= len(dst); done += 8 {
			binary.LittleEndian.PutUint64(dst[done:], word)
		}
	} else {
		done = copy(dst, unit)
	}
	for done < len(dst) {
		done += copy(dst[done:], dst[:done])
	}
}

// Fill sets every lane of the elements of dst that lie outside a stream of the
// given sizes to value.
func Fill(dst View, e Elem, value uint64, sizes []int) {
	var lane [8]byte
	binary.LittleEndian.PutUint64(lane[:], value)
	fill(&dst, len(dst.Box)-1, dst.Data, lane[:e.Bits/8], sizes, false)
}

func fill(v *View, d int, data, lane []byte, sizes []int, outside bool) {
	s := v.Box[d]
	if d > 0 {
		for p := s.Lo; p < s.Hi; p++ {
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
