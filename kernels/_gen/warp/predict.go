package main

import (
	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

const pairBytes = 48 // of two sources

// predict emits the function that interpolates pairs of sources. Each half of a
// vector belongs to one of a pair, and holds a strip of eight 8-bit samples as
// words, or of four deeper ones as doublewords.
func (d *depth) predict() {
	d.text("predict", "planes *[2]struct { data []byte; stride int }, sources *[2]struct { at, right, down int }, pairs int, values *int32")
	sources, values, planes := simd.Param("sources"), simd.Param("values"), Dereference(Param("planes"))
	pair := Param("sources").Dereference(sources)
	simd.Loop("pair", simd.Param("pairs"), func() {
		across, down := d.taps(pair, "right", "across", 2), d.taps(pair, "down", "down", 4)
		strip := simd.Copy(U32(0)) // in samples
		Label("strip")
		var in [2]Mem
		for i := range in {
			in[i] = Mem{Base: Load(planes.Index(i).Field("data").Base(), GP64()), Index: strip, Scale: uint8(d.size)}
			ADDQ(simd.Address(pair.Index(i).Field("at")), in[i].Base)
		}
		d.strip(Mem{Base: d.stripOf(values, strip)}, down, func() reg.VecVirtual {
			row := YMM()
			VBROADCASTI128(in[0], row)
			VINSERTI128(Imm(1), in[1], row, row)
			for i := range in {
				ADDQ(simd.Address(planes.Index(i).Field("stride")), in[i].Base)
			}
			return d.filter(row, across)
		})
		ADDQ(U32(8/d.size), strip)
		CMPQ(strip, d.constant("width"))
		JL(LabelRef("strip"))
		ADDQ(U32(pairBytes), sources)
		ADDQ(U32(2*sheetBytes), values)
	})
	VZEROUPPER()
	RET()
}

// stripOf returns where the strip of a sheet that starts at a sample lies.
func (d *depth) stripOf(sheet, x reg.Register) reg.Register {
	at := GP64()
	IMUL3Q(U32(stripBytes*d.size/8), x, at)
	ADDQ(sheet, at)
	return at
}

// taps returns the n taps for the fractions of a pair.
func (d *depth) taps(pair gotypes.Component, fraction, table string, n int) (taps []reg.VecVirtual) {
	var at [2]Mem
	for i := range at {
		index := Load(pair.Index(i).Field(fraction), GP64())
		IMUL3Q(U32(n), index, index)
		at[i] = d.constant(table, 0, 0).Idx(index, 4)
	}
	for i := range n {
		low, high := YMM(), YMM()
		VPBROADCASTD(at[0].Offset(4*i), low)
		VPBROADCASTD(at[1].Offset(4*i), high)
		VPBLENDD(Imm(0xf0), high, low, low)
		taps = append(taps, low)
	}
	return taps
}

// filter applies the taps along a row. Deep samples are made signed first.
func (d *depth) filter(row reg.VecVirtual, taps []reg.VecVirtual) reg.VecVirtual {
	if d.size == 2 {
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

// strip applies the taps down the rows that read gives.
func (d *depth) strip(out Mem, taps []reg.VecVirtual, read func() reg.VecVirtual) {
	// pending[i] holds the first i+1 terms of a row.
	pending := []reg.VecVirtual{YMM(), YMM(), YMM(), YMM()}
	next := func(terms int) {
		row := read()
		for i := terms - 1; i >= 0; i-- {
			if d.scale(taps[i], row, pending[i]); i > 0 {
				d.add(pending[i-1], pending[i], pending[i])
			}
		}
	}
	for terms := 1; terms < len(taps); terms++ {
		next(terms)
	}
	simd.Loop("row", Load(d.table.Field("height"), GP64()), func() {
		next(len(taps))
		VMOVDQU(pending[3].AsX(), out)
		VEXTRACTI128(Imm(1), pending[3], out.Offset(sheetBytes))
		ADDQ(U32(rowBytes), out.Base)
	})
}

// scale sets to = (v × tap + 64) >> 7. For words, the tap is already shifted to suit.
func (d *depth) scale(tap, v, to reg.VecVirtual) {
	if d.size == 1 {
		VPMULHRSW(tap, v, to)
		return
	}
	VPMULLD(tap, v, to)
	VPADDD(d.constant("half", 0), to, to)
	VPSRAD(Imm(7), to, to)
}
