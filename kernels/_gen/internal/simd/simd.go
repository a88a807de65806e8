// Package simd lets one generator emit code for both precisions of float.
package simd

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// An Instruction emits one operation.
type Instruction func(operands ...operand.Op)

// A Precision is the instructions for one size of lane.
type Precision struct {
	Bits                                           int
	Broadcast, Add, Sub, Mul, MulAdd, Min, Compare Instruction
	// NaN is the canonical one, repeated to fill 64 bits.
	NaN uint64
}

// The precisions.
var (
	Single = Precision{32, build.VBROADCASTSS, build.VADDPS, build.VSUBPS, build.VMULPS, build.VFMADD231PS, build.VMINPS, build.VCMPPS, 0x7fc000007fc00000}
	Double = Precision{64, build.VBROADCASTSD, build.VADDPD, build.VSUBPD, build.VMULPD, build.VFMADD231PD, build.VMINPD, build.VCMPPD, 0x7ff8 << 48}
)

// Vector is the bytes in a vector.
const Vector = 32

// Size returns the bytes in a lane.
func (p Precision) Size() int { return p.Bits / 8 }

// Text starts a function. Its name ends in the bits of a lane, and %[1]s in its
// signature stands for the lane's type.
func (p Precision) Text(name, signature string) {
	build.TEXT(fmt.Sprint(name, p.Bits), build.NOSPLIT, fmt.Sprintf(signature, fmt.Sprint("float", p.Bits)))
}

// Canonicalise replaces each NaN in v by nan, which holds p.NaN.
func (p Precision) Canonicalise(v, nan reg.VecVirtual) {
	const unordered = 3
	mask := build.YMM()
	p.Compare(operand.Imm(unordered), v, v, mask)
	build.VBLENDVPS(mask, nan, v, v)
}

// Param loads a parameter of 64 bits.
func Param(name string) reg.Register { return build.Load(build.Param(name), build.GP64()) }

// Repeat returns a vector with a word in each quarter.
func Repeat(word uint64) reg.VecVirtual {
	r, v := build.GP64(), build.YMM()
	build.MOVQ(operand.U64(word), r)
	build.VMOVQ(r, v.AsX())
	build.VPBROADCASTQ(v.AsX(), v)
	return v
}

// Zeros returns n vectors of zeros.
func Zeros(n int) []reg.VecVirtual {
	vectors := make([]reg.VecVirtual, n)
	for i := range vectors {
		vectors[i] = build.YMM()
		build.VXORPS(vectors[i], vectors[i], vectors[i])
	}
	return vectors
}

// Loop emits body, to run count times, which is at least once. It uses up count.
func Loop(label string, count reg.Register, body func()) {
	build.Label(label)
	body()
	build.DECQ(count)
	build.JNZ(operand.LabelRef(label))
}
