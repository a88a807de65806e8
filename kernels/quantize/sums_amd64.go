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

// addAll is sumRow for count members of float64, with no gaps. It reads past the vectors and the book.
func addAll(out, book, vectors, distances *float64, codes *int32, count, k, length int)

// sumsAVX2 keeps the codebook in scratch as float64, and after it a batch of vectors and their distances.
func sumsAVX2(c *task.Call) (task.Kernel, error) {
	k, n := c.In[1].Outer().Size, length(c.In[0])
	batch, size := max(2048/n, 1), c.In[0].Elem.Size()
	vector, code, distance := floats.Converter[float64](c.In[0].Elem), floats.Converter[float64](c.In[1].Elem), floats.Converter[float64](c.In[3].Elem)
	return task.Kernel{Scratch: (k*n+batch*(n+1))*8 + stream.Slack, Run: func(t *task.Tile) error {
		book, stride := stream.Lanes[float64](t.Scratch), t.In[1].Stride[inner(c.In[1])]
		vectors, distances := book[k*n:], book[(k+batch)*n:]
		for i := range k {
			code(book[i*n:][:n], t.In[1].Data[i*stride:])
		}
		sumBlocks(c, t, func(out []float64, r members) {
			for first := 0; first < len(r.codes); first += batch {
				count, together := min(batch, len(r.codes)-first), 1
				if r.stride == n*size {
					together = count
				}
				from := vectors
				if together == count && c.In[0].Elem == stream.F64 {
					from = stream.Lanes[float64](r.vectors[first*r.stride:])
				} else {
					for i := 0; i < count; i += together {
						vector(vectors[i*n:][:together*n], r.vectors[(first+i)*r.stride:])
					}
				}
				distance(distances[:count], r.distances[first*c.In[3].Elem.Size():])
				addAll(&out[0], &book[0], &from[0], &distances[0], &r.codes[first], count, k, n)
			}
		})
		return nil
	}}, nil
}
