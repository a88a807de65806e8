package opencl_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/opencl/opencltest"
	"github.com/accelnode/accelnode/drivers/worker"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// expect runs a program on random bytes, changed by prepare if it is set, and
// compares each output element with what want writes.
func expect(t *testing.T, d drivers.Device, c *task.Call, p *task.Program, box stream.Box, prepare func([]byte), want func(out []byte, at []int, in []stream.View)) {
	t.Helper()
	op, n := runOp(c, 0, box)
	r := open(t, d, n+64, 0)
	op.Kernel = r.load(p)
	memory := r.host[:n+64]
	if randomise(memory, 7); prepare != nil {
		prepare(memory)
	}
	wanted := bytes.Clone(memory)
	var views []stream.View
	for _, o := range op.Operands {
		views = append(views, stream.View{Data: wanted[o.Offset:], Box: o.Box, Stride: o.Stride})
	}
	out, at := views[len(c.In)], make([]int, len(box))
	for ok := box.First(at); ok; ok = box.Next(at) {
		want(out.Data[out.Offset(at...):][:out.Stride[0]], at, views)
	}
	r.do(upload(len(memory)), op, download(len(memory)))
	check(t, stream.Compare(r.view(op.Operands[len(c.In)]), out, c.Out[0].Elem, 0))
	if !bytes.Equal(memory, wanted) {
		t.Error("the kernel wrote outside its output")
	}
}

func TestPatternsAtFarPositions(t *testing.T) {
	const far = 1 << 33
	pattern := stream.Pattern{Axes: []stream.Axis{
		{Origin: -3, Extent: 3, Step: 2, Block: stream.Ratio{Num: 5, Den: 3}, Order: 1},
		{Origin: 40, Extent: 2, Step: -1, Block: stream.Ratio{Num: -3, Den: 2}, Order: 0},
		stream.Tiled(3, 1, 1),
		stream.Tiled(2, 1, 0),
	}}
	c := pointwise(t, stream.Array(stream.U16.WithLanes(2), 9, 9, 9, 9), 1)
	c.Reads[0] = pattern
	p := c.Program("far.cl", each("OUT(0, p)[0] = IN(0, p)[1]; OUT(0, p)[1] = IN_AT(0, p, 2, 1, IN0_EXTENT2 - 1)[0];"), "k")
	box := stream.Box{{Lo: far + 1, Hi: far + 70}, {Lo: 3*far - 2, Hi: 3*far + 5}, {Lo: 1, Hi: 4}, {Lo: far, Hi: far + 2}}
	everywhere(t, func(t *testing.T, d drivers.Device) {
		expect(t, d, c, p, box, nil, func(out []byte, at []int, in []stream.View) {
			sample := func(k ...int) []byte {
				for d, a := range pattern.Axes {
					k[d] = a.At(at[a.Order], k[d])
				}
				return in[0].Data[in[0].Offset(k...):]
			}
			copy(out[:2], sample(0, 0, 0, 0)[2:])
			copy(out[2:], sample(2, 1, 2, 0))
		})
	})
}

func TestMorePortsThanParametersHold(t *testing.T) {
	c := pointwise(t, stream.Array(stream.U8, 70), 60)
	p := c.Program("many.cl", each("uchar sum = 0; for (int i = 0; i < INPUTS; i++) sum += (i + 1) * *AT(uchar, INPUT(i), p); *OUT(0, p) = sum;"), "k")
	opencltest.Each(t, func(t *testing.T, d drivers.Device) {
		expect(t, d, c, p, stream.BoxOf(70), nil, func(out []byte, at []int, in []stream.View) {
			out[0] = 0
			for i, v := range in[:60] {
				out[0] += byte(i+1) * v.Data[at[0]]
			}
		})
	})
}

// The first two tunings are too large for any device. The tile has more rows
// than one launch may have.
func TestGroupsAndFallback(t *testing.T) {
	const source = `KERNEL(k) {
		local uint part[WORDS];
		position p = GROUP();
		part[get_local_id(0)] = sad4(IN(0, p)[0], bytes_from(IN(0, p)[1], IN(0, p)[2], get_local_id(0)), 1);
		barrier(CLK_LOCAL_MEM_FENCE);
		if (get_local_id(0) < 3)
			OUT(0, p)[get_local_id(0)] = part[(get_local_id(0) + 1 + BOX_LO(0)) % WORDS] + WORDS;
	}`
	c := pointwise(t, stream.Array(stream.U32.WithLanes(3), 2, 70000), 1)
	tuning := func(items int, words string) task.Tuning {
		return task.Tuning{Group: [2]int{items, 1}, PerGroup: [2]int{1, 1}, Defines: task.Defines{"WORDS": words}}
	}
	p := c.Program("group.cl", source, "k", tuning(1<<20, "5"), tuning(4, "(1<<24)"), tuning(4, "4"))
	everywhere(t, func(t *testing.T, d drivers.Device) {
		box := stream.BoxOf(2, 70000)
		if opencltest.Slow(d) {
			box[1].Hi = 20
		}
		expect(t, d, c, p, box, nil, func(out []byte, at []int, in []stream.View) {
			b := in[0].Data[in[0].Offset(at...):]
			for lane := range 3 {
				sum := uint32(1 + 4)
				for i, other := range b[4+lane+1:][:4] {
					sum += uint32(max(b[i], other) - min(b[i], other))
				}
				binary.LittleEndian.PutUint32(out[4*lane:], sum)
			}
		})
	})
}

func TestFloatsAndParameters(t *testing.T) {
	c := pointwise(t, stream.Array(stream.F32, 1000), 2)
	c.Task.Params = []task.Param{{Name: "gain"}, {Name: "bias"}, {Name: "note"}, {Name: "how", Choices: []task.Value{task.Text("a"), task.Text("b-c")}}}
	c.Args = task.Args{"gain": task.Float(-0.1), "bias": task.Int(-3), "note": task.Text("\"\n*/??/"), "how": task.Text("b-c")}
	p := c.Program("float.cl", "constant char note[] = ARG_NOTE;\n"+each(`float a = *IN(0, p), b = *IN(1, p);
		#if ARG_HOW == ARG_HOW_B_C && IN0_FLOAT
		*OUT(0, p) = (a * b + a * ARG_GAIN) / sqrt(b) - ARG_BIAS * (note[0] == '"' && sizeof note == 8);
		#endif`), "k")
	normal := func(memory []byte) {
		for i, bits := range stream.Lanes[uint32](memory) {
			stream.Lanes[float32](memory)[i] = 1 + float32(bits>>8)/1000
		}
	}
	opencltest.Each(t, func(t *testing.T, d drivers.Device) {
		expect(t, d, c, p, stream.BoxOf(1000), normal, func(out []byte, at []int, in []stream.View) {
			a, b := stream.Row[float32](in[0], at...)[0], stream.Row[float32](in[1], at...)[0]
			stream.Lanes[float32](out)[0] = (float32(a*b)+float32(a*-0.1))/float32(math.Sqrt(float64(b))) + 3
		})
	})
}

func TestBuildErrorsNameTheUsersLine(t *testing.T) {
	c := pointwise(t, stream.Array(stream.U8, 8), 1)
	opencltest.Each(t, func(t *testing.T, d drivers.Device) {
		r := open(t, d, 0, 0)
		_, err := r.Load(t.Context(), task.Kernel{Program: c.Program("my pack/a.cl", "\uFEFF\r\n"+each("*OUT(0, p) = missing;"), "k", task.Tuning{Group: [2]int{1, 1}})})
		if err == nil || !strings.Contains(err.Error(), "my pack/a.cl:5:") || !strings.Contains(err.Error(), "missing") {
			t.Errorf("got %v", err)
		}
	})
	r := open(t, opencltest.PoCL(t), 0, 0)
	for want, p := range map[string]*task.Program{
		"no KERNEL(other)":    c.Program("a.cl", each(""), "other", task.Tuning{Group: [2]int{1, 1}}),
		"with KERNEL(name)":   c.Program("a.cl", "kernel void k(global int *a) {}", "k"),
		"0x0 is empty":        c.Program("a.cl", each(""), "k", task.Tuning{}),
		"device allows":       c.Program("a.cl", each(""), "k", task.Tuning{Group: [2]int{1024, 1024}}),
		"cannot run a Go ker": nil,
	} {
		if _, err := r.Load(t.Context(), task.Kernel{Program: p}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestFaultyKernelsEndOnlyTheirWorker(t *testing.T) {
	c := pointwise(t, stream.Array(stream.U8, 8), 1)
	for statement, want := range map[string]error{
		"OUT(0, p)[1L << 46] = 1;":                        worker.ErrDied,
		"while (*(volatile global uchar *)IN(0, p) < 1);": worker.ErrHung,
	} {
		r := open(t, opencltest.PoCL(t), 64, 0)
		op, _ := runOp(c, r.load(c.Program("bad.cl", each(statement), "k")), stream.BoxOf(8))
		var limit time.Duration
		if errors.Is(want, worker.ErrHung) {
			limit = 300 * time.Millisecond
		}
		for _, b := range []*drivers.Batch{<-r.start(limit, op), <-r.start(0, upload(8))} {
			if !errors.Is(b.Err, want) {
				t.Errorf("%s: got %v, want %v", statement, b.Err, want)
			}
		}
		t.Log((<-r.start(0)).Err)
	}
}

func TestOpenRefusesTooMuchMemory(t *testing.T) {
	d := opencltest.PoCL(t)
	_, err := d.Open(t.Context(), drivers.Config{Memory: d.Info().Memory, Scratch: 1, Lanes: 1})
	if err == nil || !strings.Contains(err.Error(), fmt.Sprint(d.Info().Memory)) {
		t.Errorf("got %v", err)
	}
}

// recorder keeps the reports that would fail a test.
type recorder struct {
	testing.TB
	failed bool
}

func (r *recorder) Error(...any) { r.failed = true }

func TestOclgrindReportsFailTheTest(t *testing.T) {
	if testing.Short() {
		t.Skip("only PoCL runs with -short")
	}
	c := pointwise(t, stream.Array(stream.U8, 8), 1)
	for statement, want := range map[string]string{
		"*OUTPUT(0).data = p.at[0];":     "data race",
		"*OUT(0, p) = IN(0, p)[100000];": "Invalid read",
	} {
		tb := &recorder{TB: t}
		r := open(t, opencltest.Oclgrind(tb), 64, 0)
		op, _ := runOp(c, r.load(c.Program("bad.cl", each(statement), "k")), stream.BoxOf(8))
		if err := (<-r.start(0, op)).Err; err == nil || !strings.Contains(err.Error(), want) || !tb.failed {
			t.Errorf("%s: got %v, want %q", statement, err, want)
		}
	}
}
