// Command mpeg2 generates the AVX2 code of the MPEG-2 encoder. Each routine does
// what the Go function of the same name does.
package main

import (
	"encoding/binary"
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Copies of the kernels' types.
const (
	vector     = "struct{x, y int16}"
	probe      = "struct{at, newStride, oldStride, column, price, cost int; lo, hi, left, best " + vector + "; seeds [4]" + vector + "}"
	site       = "struct{places [3]struct{at, right, down int}; strides [3]int; column int}"
	macroblock = "struct{source, picture [384]byte; misses [6]int; spread, rest int}"
	quantiser  = "struct{bias, reciprocal, step, bits [64]int16; most, offset, price, worth int32}"
)

type vec = reg.VecVirtual

func main() {
	miss()
	descend()
	tryRing()
	fetch()
	store()
	measure()
	codePair()
	writeBlock()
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
