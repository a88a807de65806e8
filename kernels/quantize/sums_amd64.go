package quantize

import (
	"golang.org/x/sys/cpu"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/floats"
)

//go:generate go run -C ../_gen ./sums -out ../quantize/sums_amd64.s

func init() {
	if cpu.X86.HasAVX2 {
		Sums.Variants = append(Sums.Variants, task.Variant{Name: "avx2", Kind: task.CPU, Prepare: sumsAVX2})
	}
}

func addU8(sums *float64, vector *byte, code *float64, length int)
func addU16(sums *float64, vector *byte, code *float64, length int)
func addI16(sums *float64, vector *byte, code *float64, length int)
func addF32(sums *float64, vector *byte, code *float64, length int)
func addF64(sums *float64, vector *byte, code *float64, length int)

// sumsAVX2 keeps the codebook in scratch as float64, and after it room for a
// vector of a type that has no routine of its own.
func sumsAVX2(c *task.Call) (task.Kernel, error) {
	k, n, e := c.In[1].Outer().Size, length(c.In[0]), c.In[0].Elem
	add := map[stream.Elem]func(*float64, *byte, *float64, int){
		stream.U8.WithMax(0): addU8, stream.U16.WithMax(0): addU16, stream.I16.WithMax(0): addI16, stream.F32: addF32, stream.F64: addF64,
	}[e.WithMax(0)]
	return task.Kernel{Scratch: (k+1)*n*8 + stream.Slack, Run: func(t *task.Tile) error {
		book, stride := stream.Lanes[float64](t.Scratch), t.In[1].Stride[inner(c.In[1])]
		for code := range k {
			floats.Convert(book[code*n:], t.In[1].Data[code*stride:], c.In[1].Elem, n)
		}
		sumBlocks(c, t, func(sums []float64, vector []byte, code int) {
			if add != nil {
				add(&sums[0], &vector[0], &book[code*n], n)
				return
			}
			floats.Convert(book[k*n:], vector, e, n)
			addF64(&sums[0], &t.Scratch[k*n*8], &book[code*n], n)
		})
		return nil
	}}, nil
}
