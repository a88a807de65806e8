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

// A table is a shape as the assembly reads it. For 8-bit samples, predictions and
// weights are words and taps are bytes. For deeper ones they are twice as wide.
type table struct {
	pick       [2][32]byte // shuffles that give each lane its first two samples, and its last two
	bias, most [16]uint16
	upper      [32]byte // 0x80 in all bytes of a lane but its first
	half, last [8]int32 // what rounds a product of the second pass, and a total
	trust      [2][16]uint8
	across     [16][2]uint32
	down       [16][4]uint32
	weights    [corners][1024]byte // in strips of 16 bytes by 16 rows

	doubt         [2]int // as the count of a shift
	width, height int
}

//go:noescape
func predict8(t *table, planes *[2]plane, sources *source, pairs int, values *sheet)

//go:noescape
func overlap8(t *table, values *sheet, shares *int32, out *byte, stride int)

//go:noescape
func arbitrate8(t *table, values *sheet, shares *int32, out *byte, stride int)

//go:noescape
func predict16(t *table, planes *[2]plane, sources *source, pairs int, values *sheet)

//go:noescape
func overlap16(t *table, values *sheet, shares *int32, out *byte, stride int)

//go:noescape
func arbitrate16(t *table, values *sheet, shares *int32, out *byte, stride int)

func (w *workspace) mixVector(out []byte, stride int) {
	t, values, shares := w.table, &w.values[0], &w.shares[0]
	if w.size == 1 {
		predict8(t, &w.planes, &w.sources[0], 2*w.ends, values)
	} else {
		predict16(t, &w.planes, &w.sources[0], 2*w.ends, values)
	}
	switch {
	case w.size == 1 && w.ends == 1:
		overlap8(t, values, shares, &out[0], stride)
	case w.size == 1:
		arbitrate8(t, values, shares, &out[0], stride)
	case w.ends == 1:
		overlap16(t, values, shares, &out[0], stride)
	default:
		arbitrate16(t, values, shares, &out[0], stride)
	}
}

func newTable(s *shape) *table {
	t := &table{trust: [2][16]uint8{trust, trust}, doubt: [2]int{s.doubt}, width: s.width, height: s.height}
	for i := range 16 {
		// The total of deep samples gets their bias back.
		t.bias[i], t.half[i/2], t.last[i/2] = 0x8000, 64, int32(4096+(s.size-1)*0x8000<<13)
		t.most[i] = uint16(s.most)
		if i%(2*s.size) != 0 {
			t.upper[i], t.upper[16+i] = 0x80, 0x80
		}
		at := byte(i/(2*s.size)*s.size + i%(2*s.size))
		for half, pick := range []byte{at, at + byte(2*s.size)} {
			t.pick[half][i], t.pick[half][16+i] = pick, pick
		}
		for j, tap := range s.taps[i] {
			if s.size == 2 {
				t.across[i][j/2] |= uint32(uint16(tap)) << (j % 2 * 16)
				t.down[i][j] = uint32(tap)
			} else {
				t.across[i][j/2] |= uint32(uint8(tap)) << (j % 2 * 8) * 0x10001
				t.down[i][j] = uint32(uint16(tap<<8)) * 0x10001
			}
		}
	}
	for corner := range s.weights {
		for y, row := range &s.weights[corner] {
			for x, w := range row {
				at := x * 2 * s.size
				t.weights[corner][at/16*256+y*16+at%16] = w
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
