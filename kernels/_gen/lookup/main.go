// Command lookup generates the AVX2 code of lookup.
package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func main() {
	shuffle()
	for _, in := range []int{1, 2} {
		for _, entry := range []int{1, 2, 4} {
			gather(in, entry)
		}
	}
	Generate()
}

func begin(name string) (out, in, table, n reg.Register) {
	TEXT(name, NOSPLIT, "func(out, in, table *byte, n, last int)")
	return Load(Param("out"), GP64()), Load(Param("in"), GP64()), Load(Param("table"), GP64()), Load(Param("n"), GP64())
}

// end closes a loop that has mapped so many samples.
func end(out, in, n reg.Register, samples, inSize, outSize int) {
	ADDQ(Imm(uint64(samples*inSize)), in)
	ADDQ(Imm(uint64(samples*outSize)), out)
	SUBQ(Imm(uint64(samples)), n)
	JG(LabelRef("loop"))
	VZEROUPPER()
	RET()
}

func broadcast(r reg.GPVirtual) reg.VecVirtual {
	v := YMM()
	VMOVD(r.As32(), v.AsX())
	VPBROADCASTD(v.AsX(), v)
	return v
}

func constant(bits uint32) reg.VecVirtual {
	r := GP64()
	MOVL(U32(bits), r.As32())
	return broadcast(r)
}

// shuffle maps bytes to bytes. The low four bits of a sample pick from each row
// of 16 entries, and each of the high four halves the candidates.
func shuffle() {
	out, in, table, n := begin("shuffle")
	nibble := constant(0x0f0f0f0f)
	Label("loop")
	low, high := YMM(), [4]reg.VecVirtual{YMM(), YMM(), YMM(), YMM()} // each with its bit on top
	VMOVDQU(Mem{Base: in}, high[3])
	VPAND(nibble, high[3], low)
	for bit := 2; bit >= 0; bit-- {
		VPADDB(high[bit+1], high[bit+1], high[bit])
	}
	var among func(first, bits int) reg.VecVirtual
	among = func(first, bits int) reg.VecVirtual {
		if bits == 0 {
			v := YMM()
			VBROADCASTI128(Mem{Base: table, Disp: 16 * first}, v)
			VPSHUFB(low, v, v)
			return v
		}
		a, b := among(first, bits-1), among(first+1<<(bits-1), bits-1)
		VPBLENDVB(high[bits-1], b, a, a)
		return a
	}
	VMOVDQU(among(0, 4), Mem{Base: out})
	end(out, in, n, 32, 1, 1)
}

// gather reads four bytes at each entry, and keeps those that belong to it.
func gather(inSize, entry int) {
	out, in, table, n := begin(fmt.Sprintf("gather%dto%d", inSize, entry))
	r := GP64()
	Load(Param("last"), r)
	last, own := broadcast(r), constant(uint32(1<<(8*entry)-1))
	Label("loop")
	v := [2]reg.VecVirtual{YMM(), YMM()}
	for i := range v {
		index, all := YMM(), YMM()
		if from := (Mem{Base: in, Disp: 8 * i * inSize}); inSize == 1 {
			VPMOVZXBD(from, index)
		} else {
			VPMOVZXWD(from, index)
		}
		VPMINUD(last, index, index)
		VPCMPEQD(last, last, all)
		VPXOR(last, last, v[i])
		VPGATHERDD(all, Mem{Base: table, Index: index, Scale: uint8(entry)}, v[i])
		if entry == 4 {
			VMOVDQU(v[i], Mem{Base: out, Disp: 32 * i})
		} else {
			VPAND(own, v[i], v[i])
		}
	}
	if entry < 4 {
		VPACKUSDW(v[1], v[0], v[0])
		VPERMQ(Imm(0xd8), v[0], v[0])
	}
	switch entry {
	case 2:
		VMOVDQU(v[0], Mem{Base: out})
	case 1:
		VEXTRACTI128(Imm(1), v[0], v[1].AsX())
		VPACKUSWB(v[1].AsX(), v[0].AsX(), v[0].AsX())
		VMOVDQU(v[0].AsX(), Mem{Base: out})
	}
	end(out, in, n, 16, inSize, entry)
}
