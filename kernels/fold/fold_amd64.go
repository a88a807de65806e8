package fold

import (
	"fmt"
	"slices"

	"golang.org/x/sys/cpu"

	"github.com/accelnode/accelnode/host/reduce"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

//go:generate go run -C ../_gen ./fold -out ../fold/fold_amd64.s

func init() {
	if cpu.X86.HasAVX2 {
		Task.Variants = append(Task.Variants, foldVariant("avx2", vectorise))
		Running.Variants = append(Running.Variants, runningVariant("avx2", vectorise))
	}
}

// A routine stacks rows onto groups of partialBytes of results.
type routine func(out, in *byte, groups, rows, pitch int)

// vectorise has a routine take the whole groups of each stack that has no gaps.
// Whole numbers of 64 bits have none, since their sums must be checked.
func vectorise(op reduce.Op, e stream.Elem) stacker {
	rest := stackerOf(op, e)
	routines, ok := map[string][3]routine{
		"u8":  {sumU8, minU8, maxU8},
		"u16": {sumU16, minU16, maxU16},
		"u32": {sumU32, minU32, maxU32},
		"i8":  {sumI8, minI8, maxI8},
		"i16": {sumI16, minI16, maxI16},
		"i32": {sumI32, minI32, maxI32},
		"f32": {sumF32, minF32, maxF32},
		"f64": {sumF64, minF64, maxF64},
	}[fmt.Sprint(e.Kind, e.Bits)]
	if !ok {
		return rest
	}
	run, inSize, outSize := routines[slices.Index(opParam.Choices, task.Text(string(op)))], e.Bits/8, e.Bits/8
	if op == reduce.Sum {
		outSize = 8
	}
	group := partialBytes / outSize
	return func(s stack) error {
		if n := s.width / group; n > 0 && s.rows > 0 && s.inStep == inSize && s.outStep == outSize {
			run(&s.out[0], &s.in[0], n, s.rows, s.pitch)
			s.out, s.in, s.width = s.out[n*partialBytes:], s.in[n*group*s.inStep:], s.width%group
		}
		return rest(s)
	}
}

func sumU8(out, in *byte, groups, rows, pitch int)
func minU8(out, in *byte, groups, rows, pitch int)
func maxU8(out, in *byte, groups, rows, pitch int)
func sumU16(out, in *byte, groups, rows, pitch int)
func minU16(out, in *byte, groups, rows, pitch int)
func maxU16(out, in *byte, groups, rows, pitch int)
func sumU32(out, in *byte, groups, rows, pitch int)
func minU32(out, in *byte, groups, rows, pitch int)
func maxU32(out, in *byte, groups, rows, pitch int)
func sumI8(out, in *byte, groups, rows, pitch int)
func minI8(out, in *byte, groups, rows, pitch int)
func maxI8(out, in *byte, groups, rows, pitch int)
func sumI16(out, in *byte, groups, rows, pitch int)
func minI16(out, in *byte, groups, rows, pitch int)
func maxI16(out, in *byte, groups, rows, pitch int)
func sumI32(out, in *byte, groups, rows, pitch int)
func minI32(out, in *byte, groups, rows, pitch int)
func maxI32(out, in *byte, groups, rows, pitch int)
func sumF32(out, in *byte, groups, rows, pitch int)
func minF32(out, in *byte, groups, rows, pitch int)
func maxF32(out, in *byte, groups, rows, pitch int)
func sumF64(out, in *byte, groups, rows, pitch int)
func minF64(out, in *byte, groups, rows, pitch int)
func maxF64(out, in *byte, groups, rows, pitch int)
