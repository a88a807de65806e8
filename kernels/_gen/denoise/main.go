// Command denoise generates the AVX2 code that measures and removes noise. Its
// float operations are those of the references, in the same order.
package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

type vector = reg.VecVirtual

const lanes = simd.Vector / 4

func main() {
	for _, size := range []int{1, 2} {
		measure(size)
		differ(size)
		average(size)
		transformUp(size)
	}
	bin()
	weigh()
	transformDown()
	shrinkAcross()
	Generate()
}

// apply returns a new vector that holds a instruction b.
func apply(instruction simd.Instruction, a vector, b Op) vector {
	v := YMM()
	instruction(b, a, v)
	return v
}

func add(a vector, b Op) vector { return apply(VADDPS, a, b) }
func sub(a vector, b Op) vector { return apply(VSUBPS, a, b) }
func mul(a vector, b Op) vector { return apply(VMULPS, a, b) }

func load(from Op) vector {
	v := YMM()
	VMOVUPS(from, v)
	return v
}

// spread returns a vector that holds 32 bits from memory in every lane.
func spread(from Mem) vector {
	v := YMM()
	VBROADCASTSS(from, v)
	return v
}

func constant(x float32) vector { return simd.Repeat(uint64(math.Float32bits(x)) * (1<<32 + 1)) }

// samples loads a vector of samples of the given size, as 32-bit integers.
func samples(size int, from Mem) vector {
	v := YMM()
	if size == 1 {
		VPMOVZXBD(from, v)
	} else {
		VPMOVZXWD(from, v)
	}
	return v
}

func float(v vector) vector {
	VCVTDQ2PS(v, v)
	return v
}

func whole(v vector) vector {
	VCVTPS2DQ(v, v)
	return v
}

// join returns the bits of low and, above them, those of high.
func join(low, high vector, bits int) vector {
	VPSLLD(Imm(uint64(bits)), high, high)
	return apply(VORPS, low, high)
}

func upperHalf(v vector) vector {
	high := XMM()
	VEXTRACTI128(Imm(1), v, high)
	return high
}

func advance(pointer reg.Register, bytes int) { ADDQ(U32(bytes), pointer) }

func finish() {
	VZEROUPPER()
	RET()
}
