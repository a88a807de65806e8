package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

// search emits a row of medians of any n samples. It finds their keys a bit at
// a time, from the highest: a bit is set if at most rank samples lie below the
// key that it would give.
//
// The 64-bit parameters hold their value in every lane: least is the key that
// has no bit set, and high is the first bit.
func search(bits int, greater, add simd.Instruction) {
	const ways = 4 // vectors at once
	TEXT(fmt.Sprintf("search%d", bits), NOSPLIT, "func(out, in *byte, offsets *int64, width int, flips, keys *byte, n, depth int, rank, least, high uint64)")
	out, in, flips := simd.Param("out"), simd.Param("in"), simd.Param("flips")
	spread := func(name string) reg.VecVirtual {
		v := YMM()
		VPBROADCASTQ(simd.Address(Param(name)), v)
		return v
	}
	eachKey := func(label string, body func(keys Mem)) {
		keys := simd.Param("keys")
		simd.Loop(label, simd.Param("n"), func() {
			body(Mem{Base: keys})
			ADDQ(U32(32*ways), keys)
		})
	}
	simd.Across(32*ways, func(x reg.Register) {
		offsets := simd.Param("offsets")
		eachKey("gather", func(keys Mem) {
			from := simd.Copy(Mem{Base: offsets})
			ADDQ(in, from)
			for i := range ways {
				v := YMM()
				VMOVDQU(Mem{Base: from, Index: x, Scale: 1, Disp: 32 * i}, v)
				flip(v, bits, flips)
				VMOVDQU(v, keys.Offset(32*i))
			}
			ADDQ(Imm(8), offsets)
		})

		var found, spare [ways]reg.VecVirtual
		for i := range found {
			found[i] = spread("least")
		}
		bit := spread("high")
		simd.Loop("bit", simd.Param("depth"), func() {
			for i := range found {
				VPXOR(bit, found[i], found[i])
				spare[i] = spread("rank")
			}
			eachKey("count", func(keys Mem) {
				for i := range found {
					below := YMM()
					greater(keys.Offset(32*i), found[i], below)
					add(below, spare[i], spare[i])
				}
			})
			zero := simd.Zeros(1)[0]
			for i := range found {
				greater(spare[i], zero, spare[i])
				VPAND(bit, spare[i], spare[i])
				VPXOR(spare[i], found[i], found[i])
			}
			VPSRLQ(Imm(1), bit, bit)
		})

		for i, v := range found {
			flip(v, bits, flips)
			VMOVDQU(v, Mem{Base: out, Index: x, Scale: 1, Disp: 32 * i})
		}
	})
}
