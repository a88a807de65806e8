package quantize_test

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/drivers/cpu"
	"github.com/accelnode/accelnode/drivers/opencl/opencltest"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/quantize"
)

// search returns a call on vectors of the given sizes.
func search(t testing.TB, vectors, book stream.Elem, codes int, sizes ...int) *task.Call {
	shape := append(slices.Clone(sizes[:min(len(sizes)-1, 1)]), codes)
	return conformtest.Call(t, quantize.Nearest, nil, stream.Array(vectors, sizes...), stream.Array(book, shape...))
}

func TestNearestKnownAnswers(t *testing.T) {
	c, nan := search(t, stream.F32, stream.F32, 4, 2, 3), float32(math.NaN())
	out, err := conformtest.Apply(c, conformtest.View(c.In[0], 1, 0, 5, 4, 0, nan), conformtest.View(c.In[1], nan, 0, 2, 0, 0, 0, 5, 6))
	if err != nil {
		t.Fatal(err)
	}
	codes, distances := stream.Lanes[int32](out[0].Data), stream.Lanes[float32](out[1].Data)
	if !slices.Equal(codes, []int32{1, 3, -1}) || !slices.Equal(distances, []float32{1, 4, float32(math.Inf(1))}) {
		t.Errorf("got codes %v at %v", codes, distances)
	}
}

func TestNearestVariants(t *testing.T) {
	conformtest.Check(t, cpu.Device(1), conform.Options{Samples: 1 << 15, Trials: 14},
		search(t, stream.F32, stream.F32, 13, 37, 100), search(t, stream.U8, stream.U8, 8, 3, 50, 9, 4), search(t, stream.I16, stream.U16, 1, 2, 100),
		search(t, stream.U8, stream.I8, 130, 17, 40), search(t, stream.U16, stream.U16, 30, 500), search(t, stream.F64, stream.F32, 6, 5, 100), search(t, stream.I32, stream.I64, 7, 4, stream.Open))
}

// Large books are screened on a grid. Here codes crowd within its steps, so that
// any slip in the allowance for rounding picks another.
func TestNearestAmongCloseCodes(t *testing.T) {
	closeCodes[float32](t, stream.F32)
	closeCodes[float64](t, stream.F64)
}

func closeCodes[F float32 | float64](t *testing.T, e stream.Elem) {
	r := rand.New(rand.NewPCG(1, 2))
	for trial := range 40 {
		n, codes := 16+r.IntN(30), 128+r.IntN(90)
		c := search(t, e, e, codes, n, 37)
		unit, crowd := math.Ldexp(1, r.IntN(100)-50), math.Ldexp(1, -8-r.IntN(10))
		centres, book, vectors := make([]float64, 32*n), make([]F, codes*n), make([]F, 37*n)
		for i := range centres {
			centres[i] = float64(trial%3*50) + r.NormFloat64()
		}
		for i := range book {
			book[i] = F(unit * (centres[i%len(centres)] + crowd*float64(r.IntN(3))))
		}
		for i := range vectors {
			vectors[i] = F(unit * (centres[i%(7*n)] + r.NormFloat64()*[]float64{crowd, 0.5}[trial%2]))
		}
		odd := []F{F(math.NaN()), F(math.Inf(1)), F(unit * 900), 0}[trial%4]
		if vectors[20*n] = odd; trial%5 == 0 {
			book[r.IntN(2)*n] = odd
		}
		in := []stream.View{conformtest.View(c.In[0], vectors...), conformtest.View(c.In[1], book...)}
		want, err := conformtest.Apply(c, in...)
		_, k, _ := c.Best(task.CPU)
		tile := conformtest.Whole(c)
		tile.In, tile.Scratch = in, bytes.Repeat([]byte{0xff}, k.Scratch)
		if err := errors.Join(err, k.Run(tile)); err != nil || !bytes.Equal(tile.Out[0].Data, want[0].Data) || !bytes.Equal(tile.Out[1].Data, want[1].Data) {
			t.Fatalf("trial %d gives %v, want %v: %v", trial, stream.Lanes[int32](tile.Out[0].Data), stream.Lanes[int32](want[0].Data), err)
		}
	}
}

func TestNearestOpenCL(t *testing.T) {
	opencltest.Conform(t, 1<<15, search(t, stream.F32, stream.F32, 13, 5, 200, 3), search(t, stream.U8, stream.I32, 9, 300))
}

func TestNearestRefusals(t *testing.T) {
	for _, book := range []stream.Type{stream.Array(stream.F32, 3), stream.Array(stream.F32, 9, 3), stream.Array(stream.F32, 3, 3, 3)} {
		if _, err := quantize.Nearest.Call(nil, stream.Array(stream.F32, 3, 9), book); err == nil || !strings.Contains(err.Error(), "takes an array [codes, 3]") {
			t.Errorf("%v: got %v", book, err)
		}
	}
}

func BenchmarkNearest(b *testing.B) {
	c := search(b, stream.F32, stream.F32, 256, 64, 2048)
	conformtest.Bench(b, cpu.Device(1), c, conform.Workload{Box: c.Out[0].Box(), Content: conform.Random})
}
