package histogram

import (
	"unsafe"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/floats"
)

// tallied is how many values have counters of their own.
const tallied = 1 << 12

// tallies count values four times over, so that a run of one value does not wait
// on one counter. That is about a cycle a sample. AVX2 has no scatter, and
// counting with its comparisons takes 4 times as long, or twice with bit planes.
// The padding keeps the four out of each other's sets in the cache.
type tallies [4][tallied + 272]uint32

func talliesIn(scratch []byte) *tallies { return (*tallies)(unsafe.Pointer(&scratch[0])) }

// wideCounter returns the counter for samples of over 16 bits.
var wideCounter = func(b *bins) counter { return b.count }

// tables looks up the bins of 8-bit and 16-bit samples.
func tables(c *task.Call) (task.Kernel, error) {
	b := binsOf(c)
	var (
		count, finish counter
		table         []int32 // of the values that are tallied
	)
	switch e := b.elem; {
	case e.Bits == 8:
		count, table = tally[uint8], b.table(1<<8)
	case e.Bits == 16 && e.Kind == stream.Unsigned && e.Max < tallied:
		count, table = tally[uint16], b.table(int(e.Max)+1)
	case e.Bits == 16:
		bins := (*[1 << 16]int32)(b.table(1 << 16))
		count = func(counts []uint32, row, _ []byte) {
			for _, v := range stream.Lanes[uint16](row) {
				if bin := int(bins[v]); uint(bin) < uint(len(counts)) {
					counts[bin]++
				}
			}
		}
	default:
		count = wideCounter(b)
	}
	if table != nil {
		finish = func(counts []uint32, _, scratch []byte) {
			t := talliesIn(scratch)
			for v, bin := range table {
				if bin >= 0 {
					counts[bin] += t[0][v] + t[1][v] + t[2][v] + t[3][v]
				}
			}
			t.clear(len(table))
		}
	}
	return task.Kernel{Scratch: int(unsafe.Sizeof(tallies{})), Run: func(t *task.Tile) error {
		talliesIn(t.Scratch).clear(len(table))
		eachBlock(c, t, count, finish)
		return nil
	}}, nil
}

func (t *tallies) clear(values int) {
	for i := range t {
		clear(t[i][:values])
	}
}

// table returns the bin of each of the first n patterns of bits.
func (b *bins) table(n int) []int32 {
	table := make([]int32, n)
	for bits := range table {
		var v [1]float64
		floats.Convert(v[:], []byte{byte(bits), byte(bits >> 8)}, b.elem, 1)
		table[bits] = int32(b.find(v[0]))
	}
	return table
}

func tally[T uint8 | uint16](_ []uint32, row, scratch []byte) {
	t, samples := talliesIn(scratch), stream.Lanes[T](row)
	i := 0
	for ; i+8 <= len(samples); i += 8 {
		s := (*[8]T)(unsafe.Pointer(&samples[i]))
		t[0][uint(s[0])%tallied]++
		t[1][uint(s[1])%tallied]++
		t[2][uint(s[2])%tallied]++
		t[3][uint(s[3])%tallied]++
		t[0][uint(s[4])%tallied]++
		t[1][uint(s[5])%tallied]++
		t[2][uint(s[6])%tallied]++
		t[3][uint(s[7])%tallied]++
	}
	for _, v := range samples[i:] {
		t[0][uint(v)%tallied]++
	}
}
