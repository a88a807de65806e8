// Command warp generates the AVX2 code that mixes the predictions of a cell.
//
// Each half of a vector belongs to one of a pair of sources, and holds a strip of
// eight 8-bit samples as words, or of four deeper ones as doublewords.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

// These mirror kernels/warp.
const (
	signature = `func(
		t *struct {
			pick [2][32]byte; bias, most [32]byte; halves [4][32]byte
			across [16][2]uint32; down [16][4]uint32; weights [4][16][64]byte
			width, height int
		},
		sources *[2]struct { data []byte; stride, right, down, corner, share int },
		pairs int, sums, out *byte, stride int)`
	pairBytes, weightsRow, cornerShift, sumsRow = 128, 64, 10, 128
)

// A depth is the code for one size of sample.
type depth struct {
	deep     bool
	dot, add simd.Instruction
	table    gotypes.Component
}

func main() {
	depth{dot: VPMADDUBSW, add: VPADDW}.mix("mix8")
	depth{deep: true, dot: VPMADDWD, add: VPADDD}.mix("mix16")
	Generate()
}

// constant returns the address of an array of the table.
func (d depth) constant(name string, index ...int) Mem {
	c := d.table.Field(name)
	for _, i := range index {
		c = c.Index(i)
	}
	return simd.Address(c)
}

// scale sets to = (v × factor + half) >> (7 + stage). For words, the factor is
// already shifted left to suit.
func (d depth) scale(stage int, factor, v, to reg.VecVirtual) {
	if !d.deep {
		VPMULHRSW(factor, v, to)
		return
	}
	VPMULLD(factor, v, to)
	VPADDD(d.constant("halves", stage, 0), to, to)
	VPSRAD(Imm(uint64(7+stage)), to, to)
}

// halves returns a vector that has low in each doubleword of one half, and high in the other.
func halves(low, high Op) reg.VecVirtual {
	a, b := YMM(), YMM()
	VPBROADCASTD(low, a)
	VPBROADCASTD(high, b)
	VPBLENDD(Imm(0xf0), b, a, a)
	return a
}

// both loads 16 bytes from each of two addresses.
func both(at [2]Mem) reg.VecVirtual {
	v := YMM()
	VBROADCASTI128(at[0], v)
	VINSERTI128(Imm(1), at[1], v, v)
	return v
}

func (d depth) mix(name string) {
	TEXT(name, NOSPLIT, signature)
	d.table = Dereference(Param("t"))
	first := simd.Param("sources")
	source := func(i int) gotypes.Component { return Param("sources").Dereference(first).Index(i) }
	pairs := AllocLocal(8)
	MOVQ(simd.Param("pairs"), pairs)
	Label("pair")
	d.pair(source)
	ADDQ(U32(pairBytes), first)
	DECQ(pairs)
	JNZ(LabelRef("pair"))
	d.finish()
	VZEROUPPER()
	RET()
}

// taps returns the n taps for the two sources' fractions.
func (d depth) taps(source func(int) gotypes.Component, fraction, table string, n int) (taps []reg.VecVirtual) {
	var at [2]Mem
	for i := range at {
		index := Load(source(i).Field(fraction), GP64())
		IMUL3Q(U32(n), index, index)
		at[i] = d.constant(table, 0, 0).Idx(index, 4)
	}
	for i := range n {
		taps = append(taps, halves(at[0].Offset(4*i), at[1].Offset(4*i)))
	}
	return taps
}

// pair adds two sources to the sums.
func (d depth) pair(source func(int) gotypes.Component) {
	across, down := d.taps(source, "right", "across", 2), d.taps(source, "down", "down", 4)
	share := halves(simd.Address(source(0).Field("share")), simd.Address(source(1).Field("share")))
	if !d.deep {
		high := YMM()
		VPSLLD(Imm(16), share, high)
		VPOR(high, share, share)
		VPSLLW(Imm(6), share, share)
	}
	strip := simd.Copy(U32(0)) // in bytes of samples
	Label("strip")
	var in, weights [2]Mem
	for i := range in {
		in[i].Base = Load(source(i).Field("data").Base(), GP64())
		ADDQ(strip, in[i].Base)
		corner := Load(source(i).Field("corner"), GP64())
		SHLQ(Imm(cornerShift), corner)
		LEAQ(d.constant("weights", 0, 0, 0).Idx(corner, 1), corner)
		weights[i] = Mem{Base: corner, Index: strip, Scale: 2}
	}
	sums := Mem{Base: simd.Param("sums"), Index: strip, Scale: 4}

	// pending[i] holds the first i+1 terms of a row that is still to come.
	pending := []reg.VecVirtual{YMM(), YMM(), YMM(), YMM()}
	next := func(terms int) {
		row := d.filter(both(in), across)
		for i := range in {
			ADDQ(simd.Address(source(i).Field("stride")), in[i].Base)
		}
		for i := terms - 1; i >= 0; i-- {
			if d.scale(0, down[i], row, pending[i]); i > 0 {
				d.add(pending[i-1], pending[i], pending[i])
			}
		}
	}
	for terms := 1; terms < len(down); terms++ {
		next(terms)
	}
	simd.Loop("row", Load(d.table.Field("height"), GP64()), func() {
		next(len(down))
		v := pending[3]
		d.scale(1, both(weights), v, v)
		d.scale(2, share, v, v)
		d.add(sums, v, v)
		VMOVDQU(v, sums)
		ADDQ(U32(weightsRow), weights[0].Base)
		ADDQ(U32(weightsRow), weights[1].Base)
		ADDQ(U32(sumsRow), sums.Base)
	})
	d.nextStrip(strip, "strip")
}

func (d depth) nextStrip(strip reg.Register, label string) {
	ADDQ(Imm(8), strip)
	CMPQ(strip, d.constant("width"))
	JL(LabelRef(label))
}

// filter applies the taps along a row. Deep samples are made signed first.
func (d depth) filter(row reg.VecVirtual, taps []reg.VecVirtual) reg.VecVirtual {
	if d.deep {
		VPXOR(d.constant("bias", 0), row, row)
	}
	far := YMM()
	VPSHUFB(d.constant("pick", 1, 0), row, far)
	VPSHUFB(d.constant("pick", 0, 0), row, row)
	d.dot(taps[1], far, far)
	d.dot(taps[0], row, row)
	d.add(far, row, row)
	return row
}

// finish writes the samples, and clears the sums.
func (d depth) finish() {
	strip, zero, stride := simd.Copy(U32(0)), simd.Zeros(1)[0], simd.Param("stride")
	Label("write")
	sums, out := Mem{Base: simd.Param("sums"), Index: strip, Scale: 4}, Mem{Base: simd.Param("out"), Index: strip, Scale: 1}
	simd.Loop("line", Load(d.table.Field("height"), GP64()), func() {
		v := XMM()
		VMOVDQU(sums, v)
		d.add(sums.Offset(16), v, v)
		VMOVDQU(zero, sums)
		d.add(d.constant("halves", 3, 0), v, v)
		if d.deep {
			VPSRAD(Imm(4), v, v)
			VPACKUSDW(v, v, v)
			VPMINUW(d.constant("most", 0), v, v)
		} else {
			VPSRAW(Imm(4), v, v)
			VPACKUSWB(v, v, v)
		}
		VMOVQ(v, out)
		ADDQ(stride, out.Base)
		ADDQ(U32(sumsRow), sums.Base)
	})
	d.nextStrip(strip, "write")
}
