package arith

import "golang.org/x/sys/cpu"

//go:generate go run -C ../_gen ./arith -out ../arith/routines_amd64.s -table ../arith/routines_amd64.go

func init() {
	if cpu.X86.HasAVX2 {
		Task.Variants = append(Task.Variants, prepared("avx2", fuse, fastest))
	}
}

func fastest(f form) routine {
	if r := vectorRoutine(f); r != nil {
		return r
	}
	return plain(f) // AVX2 has few instructions for 64-bit integers
}
