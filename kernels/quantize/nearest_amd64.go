package quantize

import (
	"math"

	"golang.org/x/sys/cpu"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/floats"
)

//go:generate go run -C ../_gen ./quantize -out ../quantize/nearest_amd64.s

func init() {
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		Nearest.Variants = append(Nearest.Variants, task.Variant{Name: "avx2", Kind: task.CPU, Prepare: func(c *task.Call) (task.Kernel, error) {
			if c.Out[1].Elem == stream.F32 {
				return nearestAVX2(c, nearest32), nil
			}
			return nearestAVX2(c, nearest64), nil
		}})
	}
}

const (
	groupBytes = 64 // of one number from each vector of a group
	passCodes  = 4  // codes that a group meets at once
)

func nearest32(least *float32, index *int32, group, book *float32, length, passes int)
func nearest64(least *float64, index *int32, group, book *float64, length, passes int)

// nearestAVX2 transposes groups of vectors, so that each has a lane to itself.
func nearestAVX2[F floats.Float](c *task.Call, search func(least *F, index *int32, group, book *F, length, passes int)) task.Kernel {
	n, codes, lanes := length(c.In[0]), c.In[1].Outer().Size, groupBytes/floats.Size[F]()
	passes := stream.CeilDiv(codes, passCodes)
	bookAt := (2 + n) * groupBytes
	return task.Kernel{Scratch: bookAt + passes*passCodes*n*floats.Size[F](), Run: func(t *task.Tile) error {
		least, index := stream.Lanes[F](t.Scratch[:groupBytes]), stream.Lanes[int32](t.Scratch[groupBytes:2*groupBytes])
		group, book := stream.Lanes[F](t.Scratch[2*groupBytes:bookAt]), stream.Lanes[F](t.Scratch[bookAt:])
		stride := t.In[1].Stride[inner(c.In[1])]
		for code := range passes * passCodes { // repeats of the last code never win
			floats.Convert(book[code*n:], 1, t.In[1].Data[min(code, codes-1)*stride:], c.In[1].Elem, n)
		}
		clear(group) // spare lanes must not hold denormals, which are slow
		for i := range t.Box[1:].Volume() {
			r := nthRun[F](c, t, i)
			for first := 0; first < len(r.codes); first += lanes {
				rows := min(lanes, len(r.codes)-first)
				for lane := range rows {
					floats.Convert(group[lane:], lanes, r.vectors[(first+lane)*r.stride:], c.In[0].Elem, n)
					least[lane], index[lane*floats.Size[F]()/4] = F(math.Inf(1)), -1
				}
				search(&least[0], &index[0], &group[0], &book[0], n, passes)
				for lane := range rows {
					r.distances[first+lane], r.codes[first+lane] = least[lane], index[lane*floats.Size[F]()/4]
				}
			}
		}
		return nil
	}}
}
