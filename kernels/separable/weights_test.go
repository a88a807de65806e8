package separable

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// Tables for float64 keep every bit of the weights.
func TestWeightsAreKnown(t *testing.T) {
	plane, sound := stream.Array(stream.F64, 701, 200), stream.Array(stream.F64, 2, 9000)
	scale := func(method string) *task.Call {
		return conformtest.Call(t, Scale, task.Args{"size": task.Text("467x333"), "method": task.Text(method)}, plane)
	}
	for want, c := range map[string]*task.Call{
		"2fb3eb228dfdb67e": conformtest.Call(t, Blur, task.Args{"sigma": task.Text("1.7,230")}, plane),
		"23de8bb448726812": scale("lanczos"),
		"f2ad1138b9b250ff": scale("bicubic"),
		"d54ff0539a8fb3a8": scale("bilinear"),
		"ecb1ecc63d0e03bc": scale("area"),
		"c20773d94c4c658b": conformtest.Call(t, Resample, task.Args{"source": task.Int(48000), "rate": task.Int(44100)}, sound),
		"4ba7bed3fb4b9bd6": conformtest.Call(t, FIR, nil, sound, stream.Array(stream.F64, 1000)),
	} {
		tables := c.Derived.(*filter).tables()
		all := slices.Concat(tables.records...)
		if f := tables.fourier; f != nil {
			for plane := range slices.Chunk(f.Twiddles, f.Plane()) {
				all = append(append(all, plane[:f.N*f.Size]...), make([]byte, f.Plane()-f.N*f.Size)...)
			}
		}
		sum := sha256.Sum256(all)
		if got := fmt.Sprintf("%x", sum[:8]); got != want {
			t.Errorf("the weights of %v have the hash %s, want %s", c, got, want)
		}
	}
}

func TestWeightsAreTheSameWithoutFMA(t *testing.T) {
	again := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestWeightsAreKnown$")
	again.Env = append(os.Environ(), "GODEBUG=cpu.fma=off")
	if out, err := again.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
