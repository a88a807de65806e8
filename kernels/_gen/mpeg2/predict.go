package main

import (
	"fmt"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// lines walks down a plane, or down two that share each vector.
type lines struct {
	load func(dx int) vec
	next func()
}

// luma has rows r and r + 8 in a vector. It uses up at.
func luma(at, stride reg.Register) lines {
	return lines{
		load: func(dx int) vec {
			return halves(Mem{Base: at, Disp: dx}, Mem{Base: at, Disp: dx, Index: stride, Scale: 8})
		},
		next: func() { ADDQ(stride, at) },
	}
}

// interpolate passes emit eight vectors of a prediction. right and down set the zero
// flag unless the place is half a sample that way.
func interpolate(name string, l lines, right, down func(), emit func(r int, v vec)) {
	each := func(row func() vec) {
		for r := range 8 {
			emit(r, row())
		}
		JMP(LabelRef(name + "Done"))
	}
	right()
	JNZ(LabelRef(name + "Right"))
	down()
	JNZ(LabelRef(name + "Down"))
	each(func() vec {
		defer l.next()
		return l.load(0)
	})

	Label(name + "Down")
	above := l.load(0)
	each(func() vec {
		l.next()
		was := above
		above = l.load(0)
		return op(VPAVGB, was, above)
	})

	Label(name + "Right")
	down()
	JNZ(LabelRef(name + "Both"))
	each(func() vec {
		defer l.next()
		return op(VPAVGB, l.load(0), l.load(1))
	})

	Label(name + "Both")
	upper := between(l.load(0), l.load(1))
	each(func() vec {
		l.next()
		was := upper
		upper = between(l.load(0), l.load(1))
		return was.above(upper)
	})
	Label(name + "Done")
}

// A half is the mean of two samples, and in its lowest bit whether that was rounded up.
type half struct{ mean, odd vec }

func between(a, b vec) half { return half{op(VPAVGB, a, b), op2(VPXOR, a, b)} }

// above returns the mean of four samples. A mean of means is one too high where both
// of its steps round up. It uses up h.odd.
func (h half) above(lower half) vec {
	VPOR(lower.odd, h.odd, h.odd)
	VPAND(op2(VPXOR, h.mean, lower.mean), h.odd, h.odd)
	VPAND(constant[int8](1), h.odd, h.odd)
	return op(VPSUBB, h.odd, op(VPAVGB, h.mean, lower.mean))
}

// total returns the sum of the four quarters of v, which is below 2^32.
func total(v vec) reg.GPVirtual {
	x, sum := XMM(), GP64()
	VEXTRACTI128(Imm(1), v, x)
	VPADDD(v.AsX(), x, x)
	VPSHUFD(Imm(0b1110), x, v.AsX())
	VPADDD(v.AsX(), x, x)
	VMOVD(x, sum.As32())
	return sum
}

// prefetch asks for a block's share of a later row of blocks, taken as one span of
// memory. The processor does not foresee so many rows at once.
func prefetch(block, stride reg.Register, column Mem, side, rowsAhead int) {
	at, across := GP64(), GP64()
	IMUL3Q(U32(side*rowsAhead), stride, at)
	IMUL3Q(U32(side*side-side), column, across)
	ADDQ(block, at)
	for line := 0; line < side*side; line += 64 {
		PREFETCHT1(Mem{Base: at, Index: across, Scale: 1, Disp: line})
	}
}

// moving starts a routine that moves samples. It returns those, the site, and where
// the macroblock lies in each plane, with the plane's stride.
func moving(name string) (s Mem, at gotypes.Component, planes, strides [3]reg.Register) {
	TEXT(name, NOSPLIT, "func(s *byte, at *"+site+", y, u, v []byte)")
	s, at = pointer("s"), Dereference(Param("at"))
	for i, plane := range "yuv" {
		planes[i], strides[i] = load(Param(fmt.Sprintf("%c", plane)).Base()), load(at.Field("strides").Index(i))
		ADDQ(simd.Address(at.Field("places").Index(i).Field("at")), planes[i])
		prefetch(planes[i], strides[i], simd.Address(at.Field("column")), [...]int{16, 8, 8}[i], 1)
	}
	return s, at, planes, strides
}

// The offsets of the lower luma and of the chroma, in samples.
const lower, chroma = 128, 256

func fetch() {
	s, at, planes, strides := moving("fetchAVX2")
	half := func(plane int, way string) func() {
		return func() { CMPQ(simd.Address(at.Field("places").Index(plane).Field(way)), Imm(0)) }
	}
	interpolate("luma", luma(planes[0], strides[0]), half(0, "right"), half(0, "down"), func(r int, v vec) {
		storeHalves(v, s.Offset(16*r), s.Offset(lower+16*r))
	})
	both := lines{
		load: func(dx int) vec {
			v := YMM()
			VPBROADCASTQ(Mem{Base: planes[1], Disp: dx}, v)
			VMOVHPS(Mem{Base: planes[2], Disp: dx}, v.AsX(), v.AsX())
			return v
		},
		next: func() {
			ADDQ(strides[1], planes[1])
			ADDQ(strides[2], planes[2])
		},
	}
	interpolate("chroma", both, half(1, "right"), half(1, "down"), func(r int, v vec) { VMOVDQU(v.AsX(), s.Offset(chroma+16*r)) })
	finish()
}

func store() {
	s, _, planes, strides := moving("storeAVX2")
	for r := range 8 {
		storeHalves(halves(s.Offset(16*r), s.Offset(lower+16*r)), Mem{Base: planes[0]}, Mem{Base: planes[0], Index: strides[0], Scale: 8})
		x := XMM()
		VMOVDQU(s.Offset(chroma+16*r), x)
		VMOVQ(x, Mem{Base: planes[1]})
		VMOVHPS(x, Mem{Base: planes[2]})
		for i, plane := range planes {
			ADDQ(strides[i], plane)
		}
	}
	finish()
}

// measure has a row of each luma block in each quarter of a vector.
func measure() {
	TEXT("measureAVX2", NOSPLIT, "func(m *"+macroblock+")")
	m := Dereference(Param("m"))
	source, picture := simd.Address(m.Field("source").Index(0)), simd.Address(m.Field("picture").Index(0))
	misses := simd.Address(m.Field("misses").Index(0))
	row := func(of Mem, r int) vec { return halves(of.Offset(16*r), of.Offset(lower+16*r)) }
	add := func(sum, a, b vec) { VPADDD(op2(VPSADBW, a, b), sum, sum) }

	none, miss, colour, means := zero(), zero(), zero(), [2]vec{zero(), zero()}
	for r := range 8 {
		a, b, x := row(source, r), row(picture, r), XMM()
		add(miss, a, b)
		add(means[0], a, none)
		add(means[1], b, none)
		VMOVDQU(source.Offset(chroma+16*r), x)
		VPSADBW(picture.Offset(chroma+16*r), x, x)
		VPADDD(x, colour.AsX(), colour.AsX())
	}
	VMOVDQU(miss, misses)
	VMOVDQU(colour.AsX(), misses.Offset(32))
	for _, mean := range means {
		VPMULHRSW(constant[int16](1<<15/64), mean, mean)
		VPSHUFB(constant[int8](0, 0, 0, 0, 0, 0, 0, 0, 8, 8, 8, 8, 8, 8, 8, 8), mean, mean)
	}
	up, down, spread, rest := op(VPSUBUSB, means[1], means[0]), op(VPSUBUSB, means[0], means[1]), zero(), zero()
	for r := range 8 {
		a := row(source, r)
		add(spread, a, means[0])
		add(rest, a, op(VPSUBUSB, down, op(VPADDUSB, up, row(picture, r))))
	}
	Store(total(spread), m.Field("spread"))
	Store(total(rest), m.Field("rest"))
	finish()
}
