package lookup

import (
	"math/bits"

	"golang.org/x/sys/cpu"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

//go:generate go run -C ../_gen ./lookup -out ../lookup/lookup_amd64.s

func init() {
	if cpu.X86.HasAVX2 {
		Task.Variants = append(Task.Variants, task.Variant{Name: "avx2", Kind: task.CPU, Prepare: prepare})
	}
}

// Vector code maps a multiple of this many samples.
const unit = 32

func shuffle(out, in, table *byte, n, last int)
func gather1to1(out, in, table *byte, n, last int)
func gather1to2(out, in, table *byte, n, last int)
func gather1to4(out, in, table *byte, n, last int)
func gather2to1(out, in, table *byte, n, last int)
func gather2to2(out, in, table *byte, n, last int)
func gather2to4(out, in, table *byte, n, last int)

// prepare has vector code for picture samples and entries of 1, 2 or 4 bytes.
func prepare(c *task.Call) (task.Kernel, error) {
	short, in, entry := plain(c), c.In[0].Elem, c.In[1].Elem.Size()
	run := short
	if in.Kind == stream.Unsigned && in.Bits <= 16 && entry <= 4 && entry != 3 {
		vector := [][]func(out, in, table *byte, n, last int){
			{gather1to1, gather1to2, gather1to4}, {gather2to1, gather2to2, gather2to4},
		}[in.Size()-1][bits.TrailingZeros(uint(entry))]
		if in.Bits == 8 && entry == 1 && c.In[1].Outer().Size >= 256 {
			vector = shuffle
		}
		run = func(out, samples, table []byte, n, last, size int) {
			if n < unit {
				short(out, samples, table, n, last, size)
				return
			}
			vector(&out[0], &samples[0], &table[0], n-n%unit, last)
			if n%unit != 0 { // the last unit overlaps the one before
				vector(&out[(n-unit)*size], &samples[(n-unit)*in.Size()], &table[0], unit, last)
			}
		}
	}
	return task.Kernel{Run: func(t *task.Tile) error {
		eachRow(t, run)
		return nil
	}}, nil
}
