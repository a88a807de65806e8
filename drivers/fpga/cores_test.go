//go:build !race

package fpga_test

import (
	"slices"
	"testing"

	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/drivers/fpga/sim"
	"github.com/accelnode/accelnode/drivers/fpga/sim/simtest"
	"github.com/accelnode/accelnode/host/pack/packtest"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/convolve"
	"github.com/accelnode/accelnode/kernels/motion"
	"github.com/accelnode/accelnode/kernels/quantize"
)

func TestSearchCore(t *testing.T) {
	var calls []*task.Call
	in := stream.Array(stream.U8, 1920, 1080, 2)
	for _, s := range [][2]int{{16, 16}, {16, 0}, {16, 7}, {8, 16}, {8, 1}, {4, 16}, {4, 0}, {4, 3}} {
		calls = append(calls, conformtest.Call(t, motion.Search, searchArgs(s[0], s[1]), in, in))
	}
	conformtest.Check(t, simulator(t, sim.Options{}), conform.Options{Trials: 14, Samples: 1 << 14}, calls...)
}

func TestConvolveCore(t *testing.T) {
	call := func(in, weights stream.Elem, dtype string, kernel ...int) *task.Call {
		return conformtest.Call(t, convolve.Task, task.Args{"dtype": task.Text(dtype)},
			stream.Array(in, []int{3000, 90, 9, 5}[:len(kernel)]...), stream.Array(weights, kernel...))
	}
	conformtest.Check(t, simulator(t, sim.Options{}), conform.Options{Trials: 14, Samples: 1 << 14},
		call(stream.U8, stream.I8, "i16", 3, 3), call(stream.I8, stream.U8, "i32", 11), call(stream.U8, stream.U8, "same", 1, 1),
		call(stream.I8, stream.I8, "i64", 4, 2, 3), call(stream.U8, stream.U8, "u32", 11, 16, 4, 4), call(stream.I8, stream.I8, "u64", 2, 1, 2))
}

func TestNearestCore(t *testing.T) {
	call := func(e stream.Elem, book []int, vectors ...int) *task.Call {
		return conformtest.Call(t, quantize.Nearest, nil, stream.Array(e, vectors...), stream.Array(e, book...))
	}
	conformtest.Check(t, simulator(t, sim.Options{}), conform.Options{Trials: 14, Samples: 1 << 15},
		call(stream.U8, []int{16, 256}, 16, 1000), call(stream.I8, []int{3, 13}, 3, 500, 4), call(stream.U8, []int{256, 16}, 256, 100),
		call(stream.I8, []int{1}, 900), call(stream.U8, []int{4096}, 900))
}

// A core that echoes its input shows the order of the bytes both ways: each port's
// block in turn, column by column.
func TestOrderOfTheStreams(t *testing.T) {
	dir := packtest.Files{"core.toml": "name = \"echo\"\nmodule = \"echo_core\"", "echo_core.v": string(simtest.Echo().Sources[0].Text)}.Write(t)
	type port struct {
		elem          stream.Elem
		width, height int
	}
	echo := func(in, out []port) *task.Call {
		ports := slices.Concat(in, out)
		of := &task.Task{Name: "echo", In: make([]task.Port, len(in)), Out: make([]task.Port, len(out))}
		var types []stream.Type
		for _, p := range ports {
			types = append(types, stream.Array(p.elem, 2000*p.width, 9*p.height))
		}
		of.Bind = func(c *task.Call) error {
			for i, p := range ports {
				if i < len(in) {
					c.Read(stream.Pattern{Axes: []stream.Axis{stream.Tiled(0, p.width, 0), stream.Tiled(1, p.height, 0)}})
				} else {
					c.Write(types[i], p.width, p.height)
				}
			}
			return nil
		}
		of.Reference = func(_ *task.Call, tile *task.Tile) error {
			views, app := slices.Concat(tile.In, tile.Out), make([]int, 2)
			for ok := tile.Box.First(app); ok; ok = tile.Box.Next(app) {
				var bytes []byte
				for i, p := range ports {
					for n := range p.width * p.height {
						v := views[i]
						element := v.Data[v.Offset(app[0]*p.width+n/p.height, app[1]*p.height+n%p.height):][:p.elem.Size()]
						if i < len(in) {
							bytes = append(bytes, element...)
						} else {
							bytes = bytes[copy(element, bytes):]
						}
					}
				}
			}
			return nil
		}
		of.Variants = []task.Variant{{Name: "fpga", Kind: task.FPGA, Prepare: func(c *task.Call) (task.Kernel, error) {
			return c.OnCore(task.Core{Pack: dir, Source: ".", Params: [6]uint16{0, 1}})
		}}}
		return conformtest.Call(t, of, nil, types[:len(in)]...)
	}
	one, square := port{stream.U16, 1, 1}, port{stream.U16, 2, 2}
	conformtest.Check(t, simulator(t, sim.Options{}), conform.Options{Trials: 8, Samples: 1 << 13},
		echo([]port{one, one}, []port{{stream.U8, 2, 2}}),
		echo([]port{{stream.U8, 2, 3}, one}, []port{one, {stream.U8, 3, 2}}),
		echo([]port{{stream.U8, 2, 3}}, []port{one, {stream.U8, 1, 4}}),
		echo([]port{square, square}, []port{square, square}))
}

// The targets for the search, by the board's own counts over whole frames.
func TestSearchKeepsItsElementsBusy(t *testing.T) {
	const cols, rows, elements = 22, 3, 66
	j := newJob(t)
	video := j.input(stream.U8, 16*cols, 16*rows, 1)
	j.output(j.apply(motion.Search, nil, video, j.input(stream.U8, 16*cols, 16*rows, 1))...)
	b := j.runOn(simulator(t, sim.Options{})).Board
	differences := float64(cols * rows * 33 * 33 * 256)
	if float64(b.Busy)*elements != differences || differences/float64(b.Cycles) < max(48, 0.9*elements) {
		t.Errorf("%.0f differences took %d cycles, of which %d were busy", differences, b.Cycles, b.Busy)
	}
	// A block that sent its whole window would take 1,536 bytes more.
	const once, framing = rows * ((16*cols+32)*48 + 16*cols*16), 280
	if b.Starts != rows || b.BytesIn < once || b.BytesIn > once+rows*(cols+1)*framing {
		t.Errorf("%d starts sent %d bytes; each byte once is %d", b.Starts, b.BytesIn, once)
	}
}
