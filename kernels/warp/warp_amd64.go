package warp

import (
	"golang.org/x/sys/cpu"

	"github.com/accelnode/accelnode/host/task"
)

//go:generate go run -C ../_gen ./warp -out ../warp/warp_amd64.s

func init() {
	if cpu.X86.HasAVX2 {
		Task.Variants = append(Task.Variants, warper(warp).avx2())
		Between.Variants = append(Between.Variants, warper(between).avx2())
	}
}

// A table is a shape as the assembly reads it. For 8-bit samples its lanes are
// words and its taps bytes, and for deeper ones they are twice as wide.
type table struct {
	pick       [2][32]byte // shuffles that give each lane its first two samples, and its last two
	bias, most [16]uint16
	halves     [4][8]uint32 // what rounds each of the three products, and the sum
	across     [16][2]uint32
	down       [16][4]uint32
	weights    [corners][mostSide][mostSide]uint32

	width, height int // in bytes and rows
}

// mix8 and mix16 mix pairs of sources. sums is zero before and after.
//
//go:noescape
func mix8(t *table, sources *source, pairs int, sums *int32, out *byte, stride int)

//go:noescape
func mix16(t *table, sources *source, pairs int, sums *int32, out *byte, stride int)

func (w *workspace) mixVector(n int, out []byte, stride int) {
	if w.size == 1 {
		mix8(w.table, &w.sources[0], n/2, &w.sums[0][0], &out[0], stride)
	} else {
		mix16(w.table, &w.sources[0], n/2, &w.sums[0][0], &out[0], stride)
	}
}

func newTable(s *shape) *table {
	t, deep := &table{width: s.width * s.size, height: s.height}, s.size == 2
	for i := range 16 {
		t.bias[i], t.most[i] = 0x8000, uint16(s.most)
		at := byte(i/(2*s.size)*s.size + i%(2*s.size))
		for half, pick := range []byte{at, at + byte(2*s.size)} {
			t.pick[half][i], t.pick[half][16+i] = pick, pick
		}
		for j, tap := range taps[i] {
			if deep {
				t.across[i][j/2] |= uint32(uint16(tap)) << (j % 2 * 16)
				t.down[i][j] = uint32(tap)
			} else {
				t.across[i][j/2] |= uint32(uint8(tap)) << (j % 2 * 8) * 0x10001
				t.down[i][j] = uint32(uint16(tap<<8)) * 0x10001
			}
		}
	}
	// The sum of deep samples gets their bias back, in 16ths.
	for i, half := range [...]uint32{64, 128, 256, [...]uint32{8 * 0x10001, 8 + 0x8000<<4}[s.size-1]} {
		t.halves[i] = [8]uint32{half, half, half, half, half, half, half, half}
	}
	for corner := range s.weights {
		for y, row := range &s.weights[corner] {
			for x, w := range row {
				if deep {
					t.weights[corner][y][x] = uint32(w)
				} else {
					t.weights[corner][y][x/2] |= uint32(w) << (7 + x%2*16)
				}
			}
		}
	}
	return t
}

func (f warper) avx2() task.Variant {
	return task.Variant{Name: "avx2", Kind: task.CPU, Prepare: func(c *task.Call) (task.Kernel, error) {
		table := newTable(shapeOf(c))
		return task.Kernel{Run: func(t *task.Tile) error {
			f(c, t, table)
			return nil
		}}, nil
	}}
}
