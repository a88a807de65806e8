// Command coding generates the AVX2 code that converts the samples of files.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

const unordered = 3

func main() {
	routine("shuffle", 32, 32, func(to, from Mem, k reg.VecVirtual) {
		v := YMM()
		VMOVDQU(from, v)
		VPSHUFB(k, v, v)
		VMOVDQU(v, to)
	})
	routine("least", 32, 32, func(to, from Mem, k reg.VecVirtual) {
		v := YMM()
		VPMINUB(from, k, v)
		VMOVDQU(v, to)
	})
	routine("from24", 32, 24, func(to, from Mem, k reg.VecVirtual) {
		v := YMM()
		VMOVDQU(from, v.AsX())
		VINSERTI128(Imm(1), from.Offset(12), v, v)
		VPSHUFB(k, v, v)
		VPSRAD(Imm(8), v, v)
		VMOVDQU(v, to)
	})
	routine("to24", 24, 32, func(to, from Mem, k reg.VecVirtual) {
		v := YMM()
		VPCMPEQD(k, k, v)
		VPSRLD(Imm(9), v, v) // the greatest sample
		VPMINSD(from, v, v)
		VPSHUFB(k, v, v)
		VMOVDQU(v.AsX(), to)
		VEXTRACTI128(Imm(1), v, to.Offset(12))
	})
	// The conversion sets the quiet bit of a NaN, which k holds.
	routine("fromHalf", 32, 16, func(to, from Mem, k reg.VecVirtual) {
		v, wasClear, nan := YMM(), YMM(), YMM()
		VCVTPH2PS(from, v)
		VPMOVZXWD(from, wasClear)
		VPSLLD(Imm(13), wasClear, wasClear)
		VPANDN(k, wasClear, wasClear)
		VCMPPS(Imm(unordered), v, v, nan)
		VPAND(nan, wasClear, wasClear)
		VPXOR(wasClear, v, v)
		VMOVDQU(v, to)
	})
	// It stops at floats that do not come back the same.
	routine("toHalf", 16, 32, func(to, from Mem, _ reg.VecVirtual) {
		v, halves := YMM(), XMM()
		VMOVDQU(from, v)
		VCVTPS2PH(Imm(0), v, halves)
		VCVTPH2PS(halves, v)
		VPXOR(from, v, v)
		VPTEST(v, v)
		JNZ(LabelRef("done"))
		VMOVDQU(halves, to)
	})
	Generate()
}

// routine emits a loop of steps, each from and to so many bytes. k holds the 16
// bytes of the parameter constant in each half.
func routine(name string, toBytes, fromBytes uint64, step func(to, from Mem, k reg.VecVirtual)) {
	TEXT(name+"AVX2", NOSPLIT, "func(to, from *byte, constant *[16]byte, steps int) (left int)")
	to, from, left, k := simd.Param("to"), simd.Param("from"), simd.Param("steps"), YMM()
	VBROADCASTI128(Mem{Base: simd.Param("constant")}, k)
	simd.Loop("step", left, func() {
		step(Mem{Base: to}, Mem{Base: from}, k)
		ADDQ(Imm(toBytes), to)
		ADDQ(Imm(fromBytes), from)
	})
	Label("done")
	VZEROUPPER()
	Store(left, ReturnIndex(0))
	RET()
}
