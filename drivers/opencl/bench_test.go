package opencl_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/opencl"
	"github.com/accelnode/accelnode/host/stream"
)

func onInstalled(b *testing.B, bench func(*testing.B, drivers.Device)) {
	devices, err := opencl.Discover(b.Context())
	check(b, err)
	for _, d := range devices {
		b.Run(d.Info().Name, func(b *testing.B) { bench(b, d) })
	}
}

// pump keeps n batches under way, and reports the device's time for each.
func (r *rig) pump(b *testing.B, n int, ops func(slot int) []drivers.Op) {
	done := make(chan *drivers.Batch, n)
	var busy time.Duration
	for slot := range n {
		r.Submit(&drivers.Batch{Ops: ops(slot), Done: func(b *drivers.Batch) { done <- b }})
	}
	b.ReportAllocs()
	for b.Loop() {
		batch := <-done
		check(b, batch.Err)
		busy += batch.Busy
		r.Submit(batch)
	}
	for range n {
		check(b, (<-done).Err)
	}
	b.ReportMetric(float64(busy)/float64(b.N), "busy-ns/op")
}

func BenchmarkLaunch(b *testing.B) {
	onInstalled(b, func(b *testing.B, d drivers.Device) {
		r, c := open(b, d, 64, 0), pointwise(b, stream.Array(stream.U8, 8), 1)
		op, _ := runOp(c, r.load(c.Program("idle.cl", each(""), "k")), stream.BoxOf(8))
		r.do(op)
		for _, n := range []int{1, d.Info().Lanes} {
			b.Run(fmt.Sprint("batches=", n), func(b *testing.B) { r.pump(b, n, func(int) []drivers.Op { return []drivers.Op{op} }) })
		}
	})
}

// BenchmarkPlane moves 1080p planes.
func BenchmarkPlane(b *testing.B) {
	const slot = 4 << 20
	plane := stream.BoxOf(1920, 1080, 1)
	at := func(m drivers.Memory, i int, box stream.Box) drivers.Operand {
		o, _ := packed(m, i*slot, 1, box)
		return o
	}
	gather := func(i int) drivers.Op {
		window := at(drivers.Scratch, 0, stream.Box{{Lo: -16, Hi: 1936}, {Lo: -16, Hi: 1104}, {Hi: 1}})
		return drivers.Op{Kind: drivers.Gather, Operands: []drivers.Operand{window, at(drivers.Local, i, plane)}, Sizes: []int{1920, 1080, 1}}
	}
	up := func(i int) drivers.Op { return copyOp(at(drivers.Local, i, plane), at(drivers.Host, i, plane)) }
	down := func(i int) drivers.Op { return copyOp(at(drivers.Host, i, plane), at(drivers.Local, i, plane)) }
	pitched := func(i int) drivers.Op {
		op := up(i)
		op.Operands[0].Stride = []int{1, 1984, slot}
		return op
	}
	onInstalled(b, func(b *testing.B, d drivers.Device) {
		lanes := d.Info().Lanes
		r := open(b, d, lanes*slot, slot)
		randomise(r.host[:lanes*slot], 1)
		for _, step := range []struct {
			name string
			op   func(int) drivers.Op
		}{{"upload", up}, {"upload-pitched", pitched}, {"download", down}, {"gather", gather}} {
			r.do(step.op(0))
			for _, n := range []int{1, 2, lanes} {
				b.Run(fmt.Sprint(step.name, "/batches=", n), func(b *testing.B) {
					b.SetBytes(int64(plane.Volume()))
					r.pump(b, n, func(i int) []drivers.Op { return []drivers.Op{step.op(i)} })
				})
			}
		}
	})
}

// BenchmarkStartUp finds a device, opens it, loads a kernel and runs it, with a warm cache.
func BenchmarkStartUp(b *testing.B) {
	onInstalled(b, func(b *testing.B, d drivers.Device) {
		c := pointwise(b, stream.Array(stream.U8, 8), 1)
		for b.Loop() {
			_, err := opencl.Discover(b.Context())
			check(b, err)
			r := open(b, d, 64, 0)
			op, _ := runOp(c, r.load(c.Program("idle.cl", each(""), "k")), stream.BoxOf(8))
			r.do(op)
			check(b, r.Close())
		}
	})
}

func BenchmarkDiscover(b *testing.B) {
	for b.Loop() {
		_, err := opencl.Discover(b.Context())
		check(b, err)
	}
}
