// Command mpeg2 generates the AVX2 code of the MPEG-2 encoder. It gives the bytes
// of the references in kernels/mpeg2.
package main

import (
	"encoding/binary"
	"fmt"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Copies of the kernels' types.
const (
	vector = "struct{x, y int16}"
	plane  = "struct{data []byte; at, stride int}"
	search = "struct{now, old " + plane + "; here, below, guide, out []int32; width, reach, qscale int; gain int16; lo, hi, left, best " + vector + "}"
	lane   = "struct{source, old, out " + plane + "; levels *byte; step, bit int}"
	batch  = "struct{lanes [6]" + lane + "; modes []int64; quiet, excess int; intra uint64; loud [8]uint64}"

	quantiser = "struct{bias, reciprocal, step, bits [64]int16; most, offset, price, worth int32}"
)

// The layout of a mode and of levels, in bytes.
const (
	modeBytes, patternAt, intraAt = 8, 4, 6
	blockBytes, levelsBytes       = 128, 6 * 128
)

type vec = reg.VecVirtual

func main() {
	searchRow()
	predict()
	quantise()
	rebuild()
	writeBlocks()
	Generate()
}

// op returns a new vector that an instruction has written.
func op(instruction func(...Op), operands ...Op) vec {
	v := YMM()
	instruction(append(operands, v)...)
	return v
}

// op2 is op for the instructions whose operands are fixed.
func op2(instruction func(a, b, to Op), a, b Op) vec {
	v := YMM()
	instruction(a, b, v)
	return v
}

func zero() vec {
	v := YMM()
	VPXOR(v, v, v)
	return v
}

// halves loads a vector from two places.
func halves(low, high Mem) vec {
	v := YMM()
	VBROADCASTI128(low, v)
	VINSERTI128(Imm(1), high, v, v)
	return v
}

func storeHalves(v vec, low, high Mem) {
	VMOVDQU(v.AsX(), low)
	VEXTRACTI128(Imm(1), v, high)
}

func load(c gotypes.Component) reg.Register { return Load(c, GP64()) }

func pointer(name string) Mem { return Mem{Base: load(Param(name))} }

// field returns the address of a number in a structure.
func field(of gotypes.Component, name string) Mem { return simd.Address(of.Field(name)) }

// start returns the address of a plane's first sample.
func start(plane gotypes.Component) reg.Register {
	at := load(plane.Field("data").Base())
	ADDQ(field(plane, "at"), at)
	return at
}

// A sheet is eight vectors in memory.
type sheet struct{ Mem }

// sheets returns some that are aligned, on the stack.
func sheets(n int) (s []sheet) {
	aligned := GP64()
	LEAQ(AllocLocal(256*n+32).Offset(31), aligned)
	ANDQ(I8(-32), aligned)
	for i := range n {
		s = append(s, sheet{Mem{Base: aligned, Disp: 256 * i}})
	}
	return s
}

func (s sheet) at(i int) Mem { return s.Offset(32 * i) }

func (s sheet) load(i int) vec {
	v := YMM()
	VMOVDQU(s.at(i), v)
	return v
}

var constants = map[[32]byte]Mem{}

// constant returns a vector in memory that repeats some numbers.
func constant[T int8 | int16 | int32](lanes ...T) Mem {
	once, _ := binary.Append(nil, binary.LittleEndian, lanes) // numbers cannot fail
	var all [32]byte
	for i := range all {
		all[i] = once[i%len(once)]
	}
	if _, ok := constants[all]; !ok {
		constants[all] = GLOBL(fmt.Sprint("constant", len(constants)), RODATA|NOPTR)
		for i := 0; i < len(all); i += 8 {
			DATA(i, U64(binary.LittleEndian.Uint64(all[i:])))
		}
	}
	return constants[all]
}

func finish() {
	VZEROUPPER()
	RET()
}
