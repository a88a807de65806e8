// Command selection generates the AVX2 code of select and positions.
package main

import (
	"encoding/binary"
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

func main() {
	singles := shuffles("singles", 8, 1)
	keep(1, 8, func(values Mem, table, row reg.Register, out Mem) {
		v, order := XMM(), XMM()
		VMOVQ(values, v)
		VMOVQ(Mem{Base: table, Index: row, Scale: 8}, order)
		VPSHUFB(order, v, v)
		VMOVQ(v, out)
	}, singles)
	keep(2, 8, func(values Mem, table, row reg.Register, out Mem) {
		v := XMM()
		VMOVDQU(values, v)
		ADDQ(row, row)
		VPSHUFB(Mem{Base: table, Index: row, Scale: 8}, v, v)
		VMOVDQU(v, out)
	}, shuffles("pairs", 8, 2))
	permute := func(values Mem, table, row reg.Register, out Mem) {
		v := YMM()
		VPMOVZXBD(Mem{Base: table, Index: row, Scale: 8}, v)
		VPERMD(values, v, v)
		VMOVDQU(v, out)
	}
	keep(4, 8, permute, singles)
	keep(8, 4, permute, shuffles("fourPairs", 4, 2))
	zeros()
	Generate()
}

// shuffles emits a table with a row for each mask of group values, which are
// each of some parts. A row lists the parts to keep.
func shuffles(name string, group, parts int) Mem {
	table := GLOBL(name, RODATA|NOPTR)
	all := make([]byte, group*parts<<group)
	for mask := range 1 << group {
		row := all[mask*group*parts:][:0]
		for part := range group * parts {
			if mask>>(part/parts)&1 != 0 {
				row = append(row, byte(part))
			}
		}
	}
	for i := 0; i < len(all); i += 8 {
		DATA(i, U64(binary.LittleEndian.Uint64(all[i:])))
	}
	return table
}

// nonzero returns a bit for each byte of a vector that is not 0, and sets the
// zero flag if there is none.
func nonzero(at Mem, zero reg.VecVirtual) reg.GPVirtual {
	v, bits := YMM(), GP64()
	VPCMPEQB(at, zero, v)
	VPMOVMSKB(v, bits.As32())
	XORL(U32(0xffffffff), bits.As32())
	return bits
}

// keep emits the keeper for values of size bytes. pack stores a whole group,
// with those to keep first, and the next group overwrites the others.
func keep(size, group int, pack func(values Mem, table, row reg.Register, out Mem), rows Mem) {
	TEXT(fmt.Sprint("keep", size), NOSPLIT, "func(out, values, mask *byte, units int) int")
	out, values, mask := simd.Param("out"), simd.Param("values"), simd.Param("mask")
	table, n, zero := GP64(), GP64(), simd.Zeros(1)[0]
	LEAQ(rows, table)
	XORQ(n, n)
	simd.Loop("unit", simd.Param("units"), func() {
		bits := nonzero(Mem{Base: mask}, zero)
		JZ(LabelRef("next"))
		for first := 0; first < simd.Vector; first += group {
			row, count := GP64(), GP64()
			MOVL(bits.As32(), row.As32())
			ANDL(U32(1<<group-1), row.As32())
			SHRL(Imm(uint64(group)), bits.As32())
			POPCNTL(row.As32(), count.As32())
			pack(Mem{Base: values, Disp: first * size}, table, row, Mem{Base: out, Index: n, Scale: uint8(size)})
			ADDQ(count, n)
		}
		Label("next")
		ADDQ(U32(simd.Vector), mask)
		ADDQ(U32(simd.Vector*size), values)
	})
	IMUL3Q(Imm(uint64(size)), n, n)
	finish(n)
}

func zeros() {
	TEXT("zeros", NOSPLIT, "func(mask *byte, n int) int")
	mask, n, i, zero := simd.Param("mask"), simd.Param("n"), GP64(), simd.Zeros(1)[0]
	XORQ(i, i)
	Label("vector")
	bits := nonzero(Mem{Base: mask, Index: i, Scale: 1}, zero)
	JNZ(LabelRef("found"))
	ADDQ(U32(simd.Vector), i)
	CMPQ(i, n)
	JL(LabelRef("vector"))
	finish(i)
	Label("found")
	BSFL(bits.As32(), bits.As32())
	ADDQ(bits, i)
	finish(i)
}

func finish(result reg.Register) {
	Store(result, ReturnIndex(0))
	VZEROUPPER()
	RET()
}
