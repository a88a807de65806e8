package fold

import (
	"fmt"
	"slices"
	"sync"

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

// A routine stacks rows onto groups of partialBytes of results, and reports whether a sum overflowed.
type routine func(out, in *byte, groups, rows, pitch int) bool

// vectorise has a routine take each stack that has no gaps.
func vectorise(op reduce.Op, e stream.Elem) stacker {
	plain := stackerOf(op, e)
	routines := map[string][3]routine{
		"u8":  {sumU8, minU8, maxU8},
		"u16": {sumU16, minU16, maxU16},
		"u32": {sumU32, minU32, maxU32},
		"u64": {sumU64, minU64, maxU64},
		"i8":  {sumI8, minI8, maxI8},
		"i16": {sumI16, minI16, maxI16},
		"i32": {sumI32, minI32, maxI32},
		"i64": {sumI64, minI64, maxI64},
		"f32": {sumF32, minF32, maxF32},
		"f64": {sumF64, minF64, maxF64},
	}[fmt.Sprint(e.Kind, e.Bits)]
	run, inSize, outSize := routines[slices.Index(opParam.Choices, task.Text(string(op)))], e.Bits/8, e.Bits/8
	if op == reduce.Sum {
		outSize = 8
	}
	group := partialBytes / outSize
	return func(s stack) error {
		if s.rows == 0 || s.inStep != inSize || s.outStep != outSize {
			return plain(s)
		}
		if n := s.width / group; n > 0 {
			if run(&s.out[0], &s.in[0], n, s.rows, s.pitch) {
				return errOverflow
			}
			if s.width %= group; s.width == 0 {
				return nil
			}
			s.out, s.in = s.out[n*partialBytes:], s.in[n*group*inSize:]
		}
		// The last group reads into the slack, where an overflow means nothing.
		last := spares.Get().(*[partialBytes]byte)
		defer spares.Put(last)
		if copy(last[:], s.out[:s.width*outSize]); s.width == 1 || run(&last[0], &s.in[0], 1, s.rows, s.pitch) {
			return plain(s)
		}
		copy(s.out, last[:s.width*outSize])
		return nil
	}
}

var spares = sync.Pool{New: func() any { return new([partialBytes]byte) }}

func sumU8(out, in *byte, groups, rows, pitch int) bool
func minU8(out, in *byte, groups, rows, pitch int) bool
func maxU8(out, in *byte, groups, rows, pitch int) bool
func sumU16(out, in *byte, groups, rows, pitch int) bool
func minU16(out, in *byte, groups, rows, pitch int) bool
func maxU16(out, in *byte, groups, rows, pitch int) bool
func sumU32(out, in *byte, groups, rows, pitch int) bool
func minU32(out, in *byte, groups, rows, pitch int) bool
func maxU32(out, in *byte, groups, rows, pitch int) bool
func sumU64(out, in *byte, groups, rows, pitch int) bool
func minU64(out, in *byte, groups, rows, pitch int) bool
func maxU64(out, in *byte, groups, rows, pitch int) bool
func sumI8(out, in *byte, groups, rows, pitch int) bool
func minI8(out, in *byte, groups, rows, pitch int) bool
func maxI8(out, in *byte, groups, rows, pitch int) bool
func sumI16(out, in *byte, groups, rows, pitch int) bool
func minI16(out, in *byte, groups, rows, pitch int) bool
func maxI16(out, in *byte, groups, rows, pitch int) bool
func sumI32(out, in *byte, groups, rows, pitch int) bool
func minI32(out, in *byte, groups, rows, pitch int) bool
func maxI32(out, in *byte, groups, rows, pitch int) bool
func sumI64(out, in *byte, groups, rows, pitch int) bool
func minI64(out, in *byte, groups, rows, pitch int) bool
func maxI64(out, in *byte, groups, rows, pitch int) bool
func sumF32(out, in *byte, groups, rows, pitch int) bool
func minF32(out, in *byte, groups, rows, pitch int) bool
func maxF32(out, in *byte, groups, rows, pitch int) bool
func sumF64(out, in *byte, groups, rows, pitch int) bool
func minF64(out, in *byte, groups, rows, pitch int) bool
func maxF64(out, in *byte, groups, rows, pitch int) bool
