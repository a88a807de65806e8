// Command floats generates the AVX2 code that converts samples to floats, and makes weights.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

// A loader makes a vector of floats from samples.
type loader func(from Mem, v reg.VecVirtual)

func main() {
	for _, t := range []struct {
		name   string
		size   int
		extend simd.Instruction
	}{{"u8", 1, VPMOVZXBD}, {"i8", 1, VPMOVSXBD}, {"u16", 2, VPMOVZXWD}, {"i16", 2, VPMOVSXWD}} {
		convert(simd.Single, t.name, t.size, plain(func(from Mem, v reg.VecVirtual) {
			t.extend(from, v)
			VCVTDQ2PS(v, v)
		}))
		convert(simd.Double, t.name, t.size, plain(func(from Mem, v reg.VecVirtual) {
			t.extend(from, v.AsX())
			VCVTDQ2PD(v.AsX(), v)
		}))
	}
	convert(simd.Double, "i32", 4, plain(func(from Mem, v reg.VecVirtual) { VCVTDQ2PD(from, v) }))
	convert(simd.Double, "f32", 4, plain(func(from Mem, v reg.VecVirtual) { VCVTPS2PD(from, v) }))
	convert(simd.Double, "u32", 4, func() loader {
		unit := simd.Repeat(twoTo52)
		return func(from Mem, v reg.VecVirtual) {
			VPMOVZXDQ(from, v)
			VPOR(unit, v, v)
			VSUBPD(unit, v, v)
		}
	})
	convert(simd.Double, "u64", 8, long(0))
	convert(simd.Double, "i64", 8, long(1<<31))
	windowedSinc()
	Generate()
}

// These are the bits of floats whose last place is worth 1 and 2^32.
const twoTo52, twoTo84 = 0x433 << 52, 0x453 << 52

// long makes an exact float of each half of a 64-bit integer, and rounds once, in
// their sum. Flipping sign in the upper half makes that unsigned.
func long(sign uint64) func() loader {
	return func() loader {
		lower, upper, both := simd.Repeat(twoTo52), simd.Repeat(twoTo84|sign), simd.Repeat(twoTo84|sign|1<<20)
		return func(from Mem, v reg.VecVirtual) {
			low := YMM()
			VMOVDQU(from, v)
			VPBLENDD(Imm(0xaa), lower, v, low)
			VPSRLQ(Imm(32), v, v)
			VPXOR(upper, v, v)
			VSUBPD(both, v, v)
			VADDPD(low, v, v)
		}
	}
}

func plain(load loader) func() loader { return func() loader { return load } }

// convert emits a routine for at least 8 samples. prepare emits its constants.
func convert(p simd.Precision, name string, size int, prepare func() loader) {
	const step = 8
	p.Text(name+"To", "func(dst *%s, src *byte, width int)")
	dst, src, load := simd.Param("dst"), simd.Param("src"), prepare()
	simd.Across(step, func(x reg.Register) {
		for i := 0; i < step; i += simd.Vector / p.Size() {
			v := YMM()
			load(Mem{Base: src, Index: x, Scale: uint8(size), Disp: i * size}, v)
			VMOVUPS(v, Mem{Base: dst, Index: x, Scale: uint8(p.Size()), Disp: i * p.Size()})
		}
	})
}
