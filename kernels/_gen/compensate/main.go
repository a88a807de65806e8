// Command compensate generates the AVX2 code of compensate.
//
// It takes each row of blocks in two passes. The first turns vectors into source
// offsets, eight at a time. The second copies a band of up to four lines across
// all the blocks, then the next band, so that memory is walked nearly in order.
package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// maxCols is the most blocks across that one call takes. It equals the constant
// in package compensate.
const maxCols = 512

func main() {
	TEXT("predict", 0, "func(out, old, field *byte, outStride, oldStride, fieldStride, cols, rows, width, height int, reach, shiftX, shiftY, shiftSample int)")
	p := &predictor{
		offsets: AllocLocal(4 * maxCols),
		out:     param("out"), old: param("old"), outStride: param("outStride"), oldStride: param("oldStride"),
	}
	findOffsets := p.prepareOffsets()

	Label("row")
	findOffsets()
	// A block has 4 to 64 luma pixels a side, and each side may shrink by 4.
	for _, lines := range []int{4, 2, 1} {
		widest := map[int]int{4: 128, 2: 16, 1: 8}[lines]
		lower := fmt.Sprintf("under%d", lines)
		if lines > 1 {
			CMPQ(address("height"), Imm(uint64(lines)))
			JL(LabelRef(lower))
		}
		for width := 1; width <= widest; width *= 2 {
			wider := fmt.Sprintf("over%dx%d", width, lines)
			if width < widest {
				CMPQ(address("width"), Imm(uint64(width)))
				JNE(LabelRef(wider))
			}
			p.copyBlocks(width, lines)
			JMP(LabelRef("next"))
			if width < widest {
				Label(wider)
			}
		}
		if lines > 1 {
			Label(lower)
		}
	}

	Label("next")
	ADDQ(param("fieldStride"), address("field"))
	DECQ(address("rows"))
	JNZ(LabelRef("row"))
	VZEROUPPER()
	RET()
	Generate()
}

func param(name string) reg.Register { return Load(Param(name), GP64()) }

func address(name string) Mem {
	b, err := Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return b.Addr
}

type predictor struct {
	offsets              Mem          // an int32 for each block, from old to its source
	out, old             reg.Register // the start of the current band
	outStride, oldStride reg.Register
}

// prepareOffsets loads constants, and returns the emitter of the first pass.
func (p *predictor) prepareOffsets() func() {
	dwords := func(name string) reg.VecVirtual {
		v := YMM()
		VMOVQ(address(name), v.AsX())
		VPBROADCASTD(v.AsX(), v)
		return v
	}
	count := GLOBL("count", RODATA|NOPTR)
	for i := range 8 {
		DATA(4*i, U32(i))
	}
	shiftX, shiftY, shiftSample, stride := dwords("shiftX"), dwords("shiftY"), dwords("shiftSample"), dwords("oldStride")
	most, least, first, step := dwords("reach"), YMM(), YMM(), dwords("width")
	VPBROADCASTW(most.AsX(), most)
	VPXOR(least, least, least)
	VPSUBW(most, least, least)
	VPMULLD(count, step, first)
	VPSLLD(Imm(3), step, step)

	return func() {
		field, i, left, dx, dy := param("field"), GP64(), YMM(), YMM(), YMM()
		XORQ(i, i)
		VMOVDQA(first, left)
		Label("offsets")
		VPMINSW(Mem{Base: field, Index: i, Scale: 4}, most, dy)
		VPMAXSW(least, dy, dy)
		VPSLLD(Imm(16), dy, dx)
		VPSRAD(Imm(16), dx, dx)
		VPSRAD(Imm(16), dy, dy)
		VPSRAVD(shiftX, dx, dx)
		VPSRAVD(shiftY, dy, dy)
		VPSLLVD(shiftSample, dx, dx)
		VPMULLD(stride, dy, dy)
		VPADDD(left, dx, dx)
		VPADDD(dy, dx, dx)
		VMOVDQU(dx, p.offsets.Idx(i, 4))
		VPADDD(step, left, left)
		ADDQ(Imm(8), i)
		CMPQ(i, address("cols"))
		JL(LabelRef("offsets"))
	}
}

// copyBlocks emits the second pass for blocks of width bytes, in bands of lines.
func (p *predictor) copyBlocks(width, lines int) {
	band, block := fmt.Sprintf("band%dx%d", width, lines), fmt.Sprintf("block%dx%d", width, lines)
	from, to, i := GP64(), GP64(), GP64()
	source, target := lineAddresses(from, p.oldStride, lines), lineAddresses(to, p.outStride, lines)
	left, cols := param("height"), param("cols")

	Label(band)
	MOVQ(p.out, to)
	XORQ(i, i)
	Label(block)
	MOVLQSX(p.offsets.Idx(i, 4), from)
	ADDQ(p.old, from)
	for line := range lines {
		move(source[line], target[line], width)
	}
	ADDQ(U32(width), to)
	INCQ(i)
	CMPQ(i, cols)
	JL(LabelRef(block))

	LEAQ(Mem{Base: p.old, Index: p.oldStride, Scale: uint8(lines)}, p.old)
	LEAQ(Mem{Base: p.out, Index: p.outStride, Scale: uint8(lines)}, p.out)
	SUBQ(Imm(uint64(lines)), left)
	JG(LabelRef(band))
}

// lineAddresses returns the addresses of up to four lines that start at base.
func lineAddresses(base, stride reg.Register, lines int) []Mem {
	all := []Mem{{Base: base}, {Base: base, Index: stride, Scale: 1}, {Base: base, Index: stride, Scale: 2}}
	if lines == 4 {
		triple := GP64()
		LEAQ(Mem{Base: stride, Index: stride, Scale: 2}, triple)
		all = append(all, Mem{Base: base, Index: triple, Scale: 1})
	}
	return all
}

// move copies n bytes, a power of two.
func move(from, to Mem, n int) {
	switch r, v := GP64(), YMM(); n {
	case 1:
		MOVBLZX(from, r.As32())
		MOVB(r.As8(), to)
	case 2:
		MOVWLZX(from, r.As32())
		MOVW(r.As16(), to)
	case 4:
		MOVL(from, r.As32())
		MOVL(r.As32(), to)
	case 8:
		MOVQ(from, r)
		MOVQ(r, to)
	case 16:
		VMOVDQU(from, v.AsX())
		VMOVDQU(v.AsX(), to)
	default:
		for done := 0; done < n; done += 32 {
			VMOVDQU(from.Offset(done), v)
			VMOVDQU(v, to.Offset(done))
		}
	}
}
