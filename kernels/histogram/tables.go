package histogram

import (
	"unsafe"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/floats"
)

// tallies count the values of bytes four times over, so that a run of one value
// does not wait on one counter. AVX2 has no instruction that would do better.
type tallies [4][256]uint32

// tables looks up the bins of 8-bit and 16-bit samples.
func tables(c *task.Call) (task.Kernel, error) {
	b := binsOf(c)
	var finish counter
	count := b.count
	switch b.elem.Bits {
	case 8:
		table := b.table()
		count, finish = tally, func(counts []uint32, _, scratch []byte) {
			t := (*tallies)(unsafe.Pointer(&scratch[0]))
			for v, bin := range table {
				if bin >= 0 {
					counts[bin] += t[0][v] + t[1][v] + t[2][v] + t[3][v]
				}
			}
			*t = tallies{}
		}
	case 16:
		table := (*[1 << 16]int32)(b.table())
		count = func(counts []uint32, row, _ []byte) {
			for _, v := range stream.Lanes[uint16](row) {
				if bin := table[v]; bin >= 0 {
					counts[bin]++
				}
			}
		}
	}
	const scratch = int(unsafe.Sizeof(tallies{}))
	return task.Kernel{Scratch: scratch, Run: func(t *task.Tile) error {
		clear(t.Scratch[:scratch])
		eachBlock(c, t, count, finish)
		return nil
	}}, nil
}

// table returns the bin of each pattern of bits.
func (b *bins) table() []int32 {
	table := make([]int32, 1<<b.elem.Bits)
	for bits := range table {
		var v [1]float64
		floats.Convert(v[:], []byte{byte(bits), byte(bits >> 8)}, b.elem, 1)
		table[bits] = int32(b.find(v[0]))
	}
	return table
}

func tally(_ []uint32, row, scratch []byte) {
	t := (*tallies)(unsafe.Pointer(&scratch[0]))
	for ; len(row) >= 4; row = row[4:] {
		t[0][row[0]]++
		t[1][row[1]]++
		t[2][row[2]]++
		t[3][row[3]]++
	}
	for _, v := range row {
		t[0][v]++
	}
}
