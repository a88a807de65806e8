// Command motion generates the vector code of the motion search. The comment
// of package motion describes the method and its terms.
//
// Beside the assembly named by -out, it writes a Go file that declares the
// routines and tells package motion how they lay out memory.
package main

import (
	"flag"
	"log"
	"math/bits"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func main() {
	declareTables()
	all := shapes()
	for _, s := range all {
		s.tiles()
		if s.isa != "Zen" {
			s.weave()
			s.points()
		}
	}
	for _, s := range sweepers {
		s.weave()
		s.compareFours()
	}
	for _, size := range []int{1, 2} {
		sums(size)
		cells(size)
	}
	foldSums()
	foldCells()
	for _, block := range blocks {
		ranges(block)
		coarse(block)
		if block > 4 {
			refine(block)
		}
	}
	prefetch()
	list()
	survey()
	pick()
	sift()
	vendor()
	peak("peakAVX2", YMM)
	peak("peakAVX512", ZMM)
	Generate()
	if err := writeGlue(flag.Lookup("out").Value.String(), all); err != nil {
		log.Fatal(err)
	}
}

// A vec is a vector register.
type vec = reg.VecVirtual

// begin starts a routine.
func begin(name, signature, doc string) {
	TEXT(name, NOSPLIT, signature)
	declare(name, signature, doc)
}

// end finishes a routine.
func end() {
	VZEROUPPER()
	RET()
}

// arg loads a pointer or a 64-bit argument.
func arg(name string) reg.GPVirtual {
	r := GP64()
	Load(Param(name), r)
	return r
}

// count loads an argument as the count of a vector shift.
func count(name string) vec {
	v := XMM()
	VMOVQ(arg(name), v)
	return v
}

func at(base reg.Register, offset int) Mem { return Mem{Base: base, Disp: offset} }

func indexed(base, index reg.Register, scale uint8) Mem {
	return Mem{Base: base, Index: index, Scale: scale}
}

func address(m Mem) reg.GPVirtual {
	r := GP64()
	LEAQ(m, r)
	return r
}

func clone(r reg.Register) reg.GPVirtual {
	c := GP64()
	MOVQ(r, c)
	return c
}

func zero() reg.GPVirtual {
	r := GP64()
	XORL(r.As32(), r.As32())
	return r
}

// words returns a vector that holds the low word of r in every lane.
func words(r reg.GPVirtual) vec {
	v := YMM()
	VMOVD(r.As32(), v.AsX())
	VPBROADCASTW(v.AsX(), v)
	return v
}

// repeat emits body to run as many times as n says, which is at least once.
func repeat(label string, n Op, body func()) {
	Label(label)
	body()
	DECQ(n)
	JNZ(LabelRef(label))
}

// stride emits body for i = 0, step, 2×step and so on below limit, and at least once.
func stride(label string, limit Op, step int, body func(i reg.GPVirtual)) {
	i := zero()
	Label(label)
	body(i)
	ADDQ(U32(step), i)
	CMPQ(i, limit)
	JLT(LabelRef(label))
}

func log2(n int) int { return bits.TrailingZeros(uint(n)) }

func vendor() {
	begin("vendor", "func() uint32", "returns the first four letters of the name of the processor's maker.")
	XORL(reg.EAX, reg.EAX)
	CPUID()
	Store(reg.EBX, ReturnIndex(0))
	RET()
}

// peak emits a loop of nothing but independent sums of absolute differences.
func peak(name string, vector func() vec) {
	begin(name, "func(n int)", "runs 16n VPSADBW instructions and nothing else.")
	a, b := vector(), vector()
	VPXOR(a.AsX(), a.AsX(), a.AsX())
	VPXOR(b.AsX(), b.AsX(), b.AsX())
	repeat("loop", arg("n"), func() {
		for range 16 {
			VPSADBW(a, b, vector())
		}
	})
	end()
}
