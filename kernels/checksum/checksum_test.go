package checksum_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/drivers/cpu"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/checksum"
)

// Residual files hold these sums. The answers come from the C library, libxxhash.
func TestKnownAnswer(t *testing.T) {
	bytes, words := stream.Array(stream.U8, 1500, 3, 2), stream.Array(stream.Sample(10), 5, 2, 2)
	a, b := conformtest.View[uint8](bytes), conformtest.View[uint16](words)
	for i := range a.Data {
		a.Data[i] = byte(i % 251)
	}
	for i := range 20 {
		stream.Lanes[uint16](b.Data)[i] = uint16(1000 - i)
	}
	out, err := conformtest.Apply(conformtest.Call(t, checksum.Task, nil, bytes, words), a, b)
	if got, want := stream.Lanes[uint64](out[0].Data), []uint64{0x1c9f0693e9babf82, 0xe6b773d3eae274ef}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %#x, %v; want %#x", got, err, want)
	}
}

func TestAnyStrides(t *testing.T) {
	luma, chroma := stream.Array(stream.U8, 131, 21, stream.Open), stream.Array(stream.U16, 66, 11, stream.Open)
	conformtest.Check(t, cpu.Device(1), conform.Options{Samples: 1 << 15},
		conformtest.Call(t, checksum.Task, nil, luma, chroma, chroma),
		conformtest.Call(t, checksum.Task, nil, stream.Array(stream.U8, 1, 1, 9)),
		conformtest.Call(t, checksum.Task, nil, stream.Array(stream.F32, 9), stream.Array(stream.I16, 3, 4, 5, 9)))
}

func TestRefusals(t *testing.T) {
	for _, in := range []stream.Type{stream.Array(stream.U8, 4, 3), stream.Array(stream.U8, stream.Open, 2)} {
		if _, err := checksum.Task.Call(nil, stream.Array(stream.U8, 4, 2), in); err == nil {
			t.Errorf("%v was accepted", in)
		}
	}
}

func BenchmarkFrame(b *testing.B) {
	plane := stream.Array(stream.U8, 1920, 1080, 1)
	c := conformtest.Call(b, checksum.Task, nil, plane)
	for _, stride := range []int{1920, 1984} {
		b.Run(fmt.Sprintf("stride=%d", stride), func(b *testing.B) {
			in := conformtest.View(stream.Array(stream.U8, stride, 1080, 1), slices.Repeat([]byte{1}, stride*1080)...)
			tile := &task.Tile{Box: stream.BoxOf(1), In: []stream.View{in.Sub(plane.Box())}, Out: []stream.View{conformtest.View[uint64](c.Out[0])}}
			b.SetBytes(1920 * 1080)
			for b.Loop() {
				if err := checksum.Task.Reference(c, tile); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
