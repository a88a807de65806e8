package opencl_test

import (
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// A rig is an open session with its host memory.
type rig struct {
	drivers.Session
	tb   testing.TB
	host []byte
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// open gives the session far more host memory than it uses, as a job does.
func open(tb testing.TB, d drivers.Device, memory, scratch int) *rig {
	tb.Helper()
	const hostSize = 16 << 30
	fd, err := unix.MemfdCreate("host", unix.MFD_CLOEXEC)
	check(tb, err)
	file := os.NewFile(uintptr(fd), "host")
	check(tb, file.Truncate(hostSize))
	host, err := unix.Mmap(fd, 0, hostSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_NORESERVE)
	check(tb, err)
	s, err := d.Open(tb.Context(), drivers.Config{Host: host, HostFile: file, Memory: memory, Scratch: scratch, Lanes: d.Info().Lanes})
	check(tb, err)
	tb.Cleanup(func() {
		check(tb, s.Close())
		check(tb, unix.Munmap(host))
		check(tb, file.Close())
	})
	return &rig{s, tb, host}
}

func (r *rig) start(limit time.Duration, ops ...drivers.Op) <-chan *drivers.Batch {
	done := make(chan *drivers.Batch, 1)
	r.Submit(&drivers.Batch{Ops: ops, Limit: limit, Done: func(b *drivers.Batch) { done <- b }})
	return done
}

func (r *rig) do(ops ...drivers.Op) {
	r.tb.Helper()
	check(r.tb, (<-r.start(0, ops...)).Err)
}

func (r *rig) load(p *task.Program) int {
	r.tb.Helper()
	k, err := r.Load(r.tb.Context(), task.Kernel{Program: p})
	check(r.tb, err)
	return k
}

// packed returns an operand with no gaps, and where it ends.
func packed(m drivers.Memory, offset, elemSize int, box stream.Box) (drivers.Operand, int) {
	stride := make([]int, len(box))
	return drivers.Operand{Memory: m, Offset: offset, Box: box, Stride: stride}, offset + stream.Pack(stride, box, elemSize)
}

func bytesAt(m drivers.Memory, offset, n int) drivers.Operand {
	o, _ := packed(m, offset, 1, stream.BoxOf(n))
	return o
}

func copyOp(dst, src drivers.Operand) drivers.Op {
	return drivers.Op{Kind: drivers.Copy, Operands: []drivers.Operand{dst, src}}
}

func upload(n int) drivers.Op {
	return copyOp(bytesAt(drivers.Local, 0, n), bytesAt(drivers.Host, 0, n))
}

func download(n int) drivers.Op {
	return copyOp(bytesAt(drivers.Host, 0, n), bytesAt(drivers.Local, 0, n))
}

func randomise(b []byte, seed byte) { _, _ = rand.NewChaCha8([32]byte{seed}).Read(b) }

// pointwise binds a task that maps each element of its inputs to one of the same type.
func pointwise(tb testing.TB, t stream.Type, inputs int) *task.Call {
	tb.Helper()
	types := make([]stream.Type, inputs)
	for i := range types {
		types[i] = t
	}
	c, err := (&task.Task{
		Name: "test", In: []task.Port{{Name: "in", Many: true}}, Out: []task.Port{{Name: "out"}},
		Reference: func(*task.Call, *task.Tile) error { return nil },
		Bind: func(c *task.Call) error {
			for range c.In {
				c.Read(stream.Pointwise(len(t.Dims)))
			}
			c.Write(t)
			return nil
		},
	}).Call(nil, types...)
	check(tb, err)
	return c
}

// runOp lays out a call's ports one after another in device memory, and
// returns the bytes that they take.
func runOp(c *task.Call, kernel int, box stream.Box) (op drivers.Op, end int) {
	op = drivers.Op{Kind: drivers.Run, Kernel: kernel, Box: box, Inputs: len(c.In)}
	add := func(types []stream.Type, patterns []stream.Pattern) {
		for i, t := range types {
			var o drivers.Operand
			o, end = packed(drivers.Local, (end+7)&^7, t.Elem.Size(), patterns[i].Map(make(stream.Box, len(t.Dims)), box))
			op.Operands = append(op.Operands, o)
		}
	}
	add(c.In, c.Reads)
	add(c.Out, c.Writes)
	return op, end
}

func (r *rig) view(o drivers.Operand) stream.View {
	return stream.View{Data: r.host[o.Offset:], Box: o.Box, Stride: o.Stride}
}

// each wraps a statement as a kernel with a work-item for each application.
func each(statement string) string {
	return "KERNEL(k) {\n position p = ITEM();\n if (!INSIDE(p)) return;\n " + statement + "\n}"
}
