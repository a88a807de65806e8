package move

import (
	"math/bits"
	"sync"

	"golang.org/x/sys/cpu"
)

//go:generate go run -C ../../kernels/_gen ./move -out ../../host/move/move_amd64.s

// A shuffle works within this many bytes, half a vector.
const half = 16

// maxStep is the most samples that a shuffle steps over.
const maxStep = 4

func pick1(to, from, masks *byte, advance, vectors int)
func pick2(to, from, masks *byte, advance, vectors int)
func pick3(to, from, masks *byte, advance, vectors int)
func pick4(to, from, masks *byte, advance, vectors int)
func transpose1(to, from *byte, toRow, step, blocks int)
func transpose2(to, from *byte, toRow, step, blocks int)
func transpose4(to, from *byte, toRow, step, blocks int)
func transpose8(to, from *byte, toRow, step, blocks int)

// masks holds the shuffles for each logarithm of a size, and each step from -1.
var masks = sync.OnceValue(func() *[4][maxStep + 2][maxStep * half]byte {
	var all [4][maxStep + 2][maxStep * half]byte
	for log := range all {
		for i := range all[log] {
			size, step, mask := 1<<log, i-1, &all[log][i]
			for j := range mask {
				source := j%half/size*size*step + j%size + back(size, step)
				if mask[j] = byte(source % half); source/half != j/half {
					mask[j] = 0x80 // zero
				}
			}
		}
	}
	return &all
})

// back returns how far before its first sample a shuffle's load starts.
func back(size, step int) int {
	if step < 0 {
		return half - size
	}
	return 0
}

// Fast copies the sheet, with vector code where that helps. It may read up to
// 32 bytes past a sample.
func (s Sheet) Fast() {
	log, step := bits.TrailingZeros(uint(s.Size)), s.Step/s.Size
	switch {
	case !cpu.X86.HasAVX2 || s.Size != 1<<log || s.Size > 8 || s.Step == s.Size:
		s.Plain()
	case s.Step%s.Size == 0 && step >= -1 && step <= maxStep && s.Width*s.Size >= 2*half:
		s.pick(log, step)
	case s.FromRow == s.Size && s.Width >= blockWidth(s.Size) && s.Height*s.Size >= half:
		s.transpose(log)
	default:
		s.Plain()
	}
}

// pick copies rows. The last vector of each overlaps the one before.
func (s *Sheet) pick(log, step int) {
	run, mask, n := [...]func(to, from, masks *byte, advance, vectors int){pick1, pick2, pick3, pick4}[max(step, 1)-1], &masks()[log][step+1][0], 2*half/s.Size
	for y := range s.Height {
		to, from, last := s.To[y*s.ToRow:], s.Start+y*s.FromRow-back(s.Size, step), s.Width-n
		run(&to[0], &s.From[from], mask, step*half, s.Width/n)
		if s.Width%n != 0 {
			run(&to[last*s.Size], &s.From[from+last*s.Step], mask, step*half, 1)
		}
	}
}

// blockWidth returns the samples in a row of a transposed block.
func blockWidth(size int) int { return 2 * half / max(size, 2) }

// transpose copies blocks, in strips whose source lines stay in the cache.
func (s *Sheet) transpose(log int) {
	const strip = 128
	run := [...]func(to, from *byte, toRow, step, blocks int){transpose1, transpose2, transpose4, transpose8}[log]
	n, rows := blockWidth(s.Size), half/s.Size
	for x := 0; x < s.Width; {
		x = min(x, s.Width-n)
		blocks := min(strip, s.Width-x) / n
		for y := 0; y < s.Height; y += rows {
			y = min(y, s.Height-rows)
			run(&s.To[x*s.Size+y*s.ToRow], &s.From[s.Start+x*s.Step+y*s.Size], s.ToRow, s.Step, blocks)
		}
		x += blocks * n
	}
}
