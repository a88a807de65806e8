package opencl_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/cpu"
	"github.com/accelnode/accelnode/drivers/opencl"
	"github.com/accelnode/accelnode/drivers/opencl/opencltest"
	"github.com/accelnode/accelnode/host/stream"
)

// asCard makes PoCL take the paths of a graphics card: staging, polling and short launches.
func asCard(tb testing.TB) drivers.Device {
	d, err := opencl.Disguise(opencltest.PoCL(tb), func(i *drivers.Info) { i.Unified, i.SharesCores, i.Display = false, false, true })
	check(tb, err)
	return d
}

func everywhere(t *testing.T, test func(*testing.T, drivers.Device)) {
	opencltest.Each(t, test)
	t.Run("card", func(t *testing.T) { test(t, asCard(t)) })
}

// half is the most that a random operand spans.
const half = 32 << 10

// randomOperand has random gaps and alignment, and starts soon after base.
func randomOperand(r *rand.Rand, m drivers.Memory, base int, e stream.Elem, box stream.Box) (o drivers.Operand, fits bool) {
	lane := e.Bits / 8
	o = drivers.Operand{Memory: m, Offset: base + lane*r.IntN(20), Box: box}
	n := e.Size()
	for _, s := range box {
		o.Stride = append(o.Stride, n)
		n = n*s.Len() + lane*r.IntN(2)*r.IntN(20)
	}
	return o, o.Offset+n < base+half-stream.Slack
}

func randomOp(r *rand.Rand) drivers.Op {
	for {
		e := []stream.Elem{stream.U8, stream.U8, stream.U16, stream.F32, stream.U64}[r.IntN(5)].WithLanes([]int{1, 1, 2, 3, 16}[r.IntN(5)])
		op := drivers.Op{Kind: drivers.OpKind(r.IntN(3)), Elem: e, Edge: stream.Edge{Rule: stream.Rule(r.IntN(4)), Value: r.Uint64()}}
		var window, held stream.Box
		for d := range 1 + r.IntN(5) {
			most := []int{150, 12, 4, 3, 3}[d]
			size := 1 + r.IntN(most)
			lo, from := r.IntN(2*most)-most, r.IntN(size)*r.IntN(2)
			window = append(window, stream.Span{Lo: lo / 2, Hi: lo/2 + 1 + r.IntN(2*most)})
			held = append(held, stream.Span{Lo: from, Hi: size - r.IntN(size-from)*r.IntN(2)})
			op.Sizes = append(op.Sizes, size)
		}
		if last := len(window) - 1; op.Edge.Rule != stream.Wrap && r.IntN(4) == 0 {
			op.Sizes[last] = stream.Open
		}
		to, from := drivers.Memory(1+r.IntN(2)), drivers.Memory(1+r.IntN(2))
		if op.Kind == drivers.Copy {
			held = window
			*[]*drivers.Memory{&to, &from, new(drivers.Memory)}[r.IntN(3)] = drivers.Host
		}
		dst, dstFits := randomOperand(r, to, 0, e, window)
		src, srcFits := randomOperand(r, from, half, e, held)
		if op.Operands = []drivers.Operand{dst, src}; op.Kind == drivers.Fill {
			op.Operands = op.Operands[:1]
		}
		if dstFits && srcFits {
			return op
		}
	}
}

// Every byte of all three memories must match, so a stray write shows too.
func TestOpsMatchTheCPU(t *testing.T) {
	everywhere(t, func(t *testing.T, d drivers.Device) {
		const n = 2 * half
		got, want := open(t, d, n, n), open(t, cpu.Device(1), n, n)
		local, scratch := bytesAt(drivers.Local, 0, n), bytesAt(drivers.Scratch, 0, n)
		forLocal, forScratch := bytesAt(drivers.Host, n, n), bytesAt(drivers.Host, 2*n, n)
		r, rounds := rand.New(rand.NewPCG(1, 2)), 500
		if opencltest.Slow(d) {
			rounds = 40
		}
		for i := range rounds {
			op := randomOp(r)
			for _, rig := range []*rig{got, want} {
				randomise(rig.host[:3*n], byte(i))
				rig.do(copyOp(local, forLocal), copyOp(scratch, forScratch), op, copyOp(forLocal, local), copyOp(forScratch, scratch))
			}
			if !bytes.Equal(got.host[:3*n], want.host[:3*n]) {
				t.Fatalf("round %d differs: %+v", i, op)
			}
		}
	})
}

func TestMarginsAreGatheredInPlace(t *testing.T) {
	everywhere(t, func(t *testing.T, d drivers.Device) {
		window, n := packed(drivers.Local, 3, 1, stream.Box{{Lo: -20, Hi: 120}, {Lo: -3, Hi: 9}})
		inside := drivers.Operand{Memory: drivers.Local, Offset: 3 + 3*140 + 20, Box: stream.BoxOf(100, 6), Stride: window.Stride}
		got, want := open(t, d, n, 0), open(t, cpu.Device(1), n, 0)
		for _, r := range []*rig{got, want} {
			randomise(r.host[:n], 1)
			r.do(upload(n), drivers.Op{Kind: drivers.Gather, Operands: []drivers.Operand{window, inside}, Sizes: []int{100, 6}}, download(n))
		}
		if !bytes.Equal(got.host[:n], want.host[:n]) {
			t.Error("the margins differ")
		}
	})
}

// Each lane sends more than its staging area holds through its scratch, and
// then through host memory, which an upload must not read too early.
func TestLargeTransfersOnEveryLane(t *testing.T) {
	everywhere(t, func(t *testing.T, d drivers.Device) {
		if opencltest.Slow(d) {
			return // this tests the host's staging, and would take the simulator minutes
		}
		const n = 9 << 20
		r := open(t, d, 0, n+1<<20)
		boxes := []stream.Box{stream.BoxOf(n), stream.BoxOf(n/2, 2), stream.BoxOf(1024, 1024, 9), stream.BoxOf(100, 100)}
		var under []<-chan *drivers.Batch
		for i, box := range boxes {
			var host [3]drivers.Operand
			for j := range host {
				host[j], _ = packed(drivers.Host, (3*i+j)*n, 1, box)
			}
			wide := slices.Clone(box)
			wide[0].Hi += 7
			device, _ := packed(drivers.Scratch, 1, 1, wide)
			device.Box = box
			randomise(r.host[3*i*n:][:n], byte(i))
			under = append(under, r.start(0, copyOp(device, host[0]), copyOp(host[1], device), copyOp(device, host[1]), copyOp(host[2], device)))
		}
		for i, box := range boxes {
			b := <-under[i]
			check(t, b.Err)
			if size := box.Volume(); !bytes.Equal(r.host[3*i*n:][:size], r.host[(3*i+2)*n:][:size]) || b.Busy <= 0 {
				t.Errorf("%s: box %v came back changed, or took no time (%v)", d.Info().Name, box, b.Busy)
			}
		}
	})
}

func TestBadOpsFailAlone(t *testing.T) {
	r := open(t, opencltest.PoCL(t), 100, 10)
	host := bytesAt(drivers.Host, 0, 11)
	for want, op := range map[string]drivers.Op{
		"outside its memory of 100": upload(101),
		"outside its memory of 10":  copyOp(bytesAt(drivers.Scratch, 0, 11), host),
		"only by a copy":            {Kind: drivers.Fill, Operands: []drivers.Operand{host}},
		"no kernel 3":               {Kind: drivers.Run, Kernel: 3},
		"no operation":              {Kind: drivers.Compare},
	} {
		if err := (<-r.start(0, op)).Err; err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	r.do(upload(100))
}
