package matmul_test

import (
	"strings"
	"testing"

	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/drivers/cpu"
	"github.com/accelnode/accelnode/drivers/opencl/opencltest"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/matmul"
)

// The results are compared with NumPy's through the command, in cmd/accelnode.

func product(t testing.TB, m, k, n, step int) *task.Call {
	return conformtest.Call(t, matmul.Task, task.Args{"step": task.Int(step)}, stream.Array(stream.F32, k, m), stream.Array(stream.F32, n, k))
}

func onto(t testing.TB, m, k, n, step int) *task.Call {
	c := product(t, m, k, n, step)
	return conformtest.Call(t, matmul.Onto, c.Args, c.In[0], c.In[1], c.Out[0])
}

func TestVariants(t *testing.T) {
	conformtest.Check(t, cpu.Device(1), conform.Options{Samples: 1 << 17},
		product(t, 40, 1, 600, 0), product(t, 30, 7, 300, 0), product(t, 20, 259, 40, 0), product(t, 9, 600, 20, 1),
		onto(t, 30, 5, 300, 0), onto(t, 14, 700, 35, 2),
		product(t, 900, 3, 3, 0), product(t, 60, 300, 1, 0), onto(t, 300, 21, 11, 0),
		product(t, 1, 4500, 1, 0), onto(t, 3, 4500, 2, 9))
}

func TestOpenCL(t *testing.T) {
	opencltest.Conform(t, 1<<19, onto(t, 70, 275, 70, 1))
}

func TestRefusals(t *testing.T) {
	a := stream.Array(stream.F32, 3, 2)
	for want, b := range map[string]stream.Type{
		"3 rows": a, "a matrix": stream.Array(stream.F32, 3), "float32": stream.Array(stream.F64, 2, 3),
	} {
		if _, err := matmul.Task.Call(nil, a, b); err == nil || !strings.Contains(err.Error(), `port "b" takes `+want) {
			t.Errorf("%v: got %v", b, err)
		}
	}
}

// BenchmarkTile takes 2×512×2048×512 operations.
func BenchmarkTile(b *testing.B) {
	c := product(b, 512, 2048, 512, 0)
	conformtest.Bench(b, cpu.Device(1), c, conform.Workload{Box: c.Out[0].Box(), Content: conform.Random})
}
