package arith

import (
	"slices"

	"golang.org/x/sys/cpu"
)

//go:generate go run -C ../_gen ./arith -out ../arith/routines_amd64.s -table ../arith/routines_amd64.go

func init() {
	if cpu.X86.HasAVX2 {
		Task.Variants = append(Task.Variants, prepared("avx2", fuse, fastest))
	}
}

func fastest(f form) routine {
	if f.from == u64 && slices.Contains([]opcode{opAdd, opSub, opMul, opAnd, opOr, opXor, opShl, opEqual, opUnequal, opSelect}, f.op) {
		f.from, f.to = i64, i64 // the sign makes no difference
	}
	if r := vectorRoutine(f); r != nil {
		return r
	}
	return plain(f) // AVX2 cannot divide 64-bit integers, and converts few of them
}
