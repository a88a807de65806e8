package matmul

import (
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/accelnode/accelnode/host/move"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

//go:generate go run -C ../_gen ./matmul -out ../matmul/matmul_amd64.s

func init() {
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		Task.Variants, Onto.Variants = append(Task.Variants, avx2), append(Onto.Variants, avx2)
	}
}

// Registers hold a block of rows by columns of the result. A run of those rows
// of a stays in the first-level cache, and meets panels of b from the second.
const (
	rows, columns = 6, 16
	panels        = 16
	band          = panels * columns
	panelPitch    = run + 1 // the spare line spreads panels over the cache's sets
)

// A thin product keeps so many sums under way, each of a vector of columns.
const strands, lanes = 8, 8

// packed is a kernel's scratch.
type packed struct {
	a     [rows * run]float32
	zeros [band]float32
	edge  [max(rows, lanes) * band]float32
	b     [panels][panelPitch][columns]float32
}

// multiply sets out to sums + a × b, for one run of k and count panels. Strides
// are in floats. Meanwhile it prefetches a run of the rows at next.
//
//go:noescape
func multiply(out, sums, a, b, next *float32, outStride, sumsStride, nextStride, k, count int)

// pack copies k rows of b into count panels. The last may reach into the slack.
//
//go:noescape
func pack(panels, b *float32, stride, k, count int)

// weave adds to each of some groups of strands of sums, in order, the product of k numbers of a
// and k rows of b. Distances are in bytes. Each group starts at the same b, and may read its slack.
//
//go:noescape
func weave(sums, a, b *float32, sumsApart, aApart, bApart, bStride, k, groups int)

var avx2 = task.Variant{Name: "avx2", Kind: task.CPU, Prepare: func(c *task.Call) (task.Kernel, error) {
	return task.Kernel{Scratch: int(unsafe.Sizeof(packed{})), Run: func(t *task.Tile) error {
		s := (*packed)(unsafe.Pointer(&t.Scratch[0]))
		clear(s.zeros[:])
		for i := range t.Box[2:].Volume() {
			if p := nthProduct(c, t, i); p.n <= thin {
				s.thin(p)
			} else {
				s.product(p)
			}
		}
		return nil
	}}, nil
}}

func (s *packed) product(p product) {
	for x := 0; x < p.n; x += band {
		out, sums, width := p.out.from(0, x), matrix{data: s.zeros[:]}, min(p.n-x, band)
		if p.sums.data != nil {
			sums = p.sums.from(0, x)
		}
		for first := 0; first < p.k; first, sums = first+run, out {
			k := min(run, p.k-first)
			pack(&s.b[0][0][0], &p.b.from(first, x).data[0], p.b.stride, k, stream.CeilDiv(width, columns))
			for y := 0; y < p.m; y += rows {
				s.strip(out.from(y, 0), sums.from(y, 0), p.a.from(y, first), p.a.from(min(y+rows, p.m-1), first), min(rows, p.m-y), width, k)
			}
		}
	}
}

// strip adds one run to up to a block's rows.
func (s *packed) strip(out, sums, a, next matrix, height, width, k int) {
	copyRows(matrix{s.a[:], run}, a, height, k)
	done := 0
	if height == rows && width >= columns {
		multiply(&out.data[0], &sums.data[0], &s.a[0], &s.b[0][0][0], &next.data[0], out.stride, sums.stride, next.stride, k, width/columns)
		done = width / columns * columns
	}
	if done == width {
		return
	}
	// Blocks that hang over the tile are computed in scratch.
	edge, rest := matrix{s.edge[:], band}, width-done
	copyRows(edge, sums.from(0, done), height, rest)
	multiply(&edge.data[0], &edge.data[0], &s.a[0], &s.b[done/columns][0][0], &next.data[0], edge.stride, edge.stride, next.stride, k, stream.CeilDiv(rest, columns))
	copyRows(out.from(0, done), edge, height, rest)
}

// thin computes a product of few columns where its inputs lie, a vector of columns at a time.
func (s *packed) thin(p product) {
	sums := matrix{s.edge[:], lanes}
	for y := 0; y < p.m; {
		height := max(min(p.m-y, band)/strands*strands, 1)
		for x := 0; x < p.n; x += lanes {
			width := min(p.n-x, lanes)
			if clear(s.edge[:height*lanes]); p.sums.data != nil {
				copyRows(sums, p.sums.from(y, x), height, width)
			}
			for first := 0; first < p.k; {
				first += addRuns(&s.edge[0], p.a.from(y, first), p.b.from(first, x), height, p.k-first)
			}
			copyRows(p.out.from(y, x), sums, height, width)
		}
		y += height
	}
}

// addRuns adds the start of a product to a vector of sums for each row, and returns how
// much of k it took. The strands are rows, or with one row, its runs.
func addRuns(sums *float32, a, b matrix, height, k int) int {
	switch {
	case height > 1:
		weave(sums, &a.data[0], &b.data[0], 4*lanes, 4*a.stride, 0, 4*b.stride, min(k, run), height/strands)
	case k >= strands*run:
		weave(sums, &a.data[0], &b.data[0], 0, 4*run, 4*run*b.stride, 4*b.stride, run, 1)
		return strands * run
	default: // all the strands are the same, and only the first is kept
		weave(sums, &a.data[0], &b.data[0], 4*lanes, 0, 0, 4*b.stride, min(k, run), 1)
	}
	return min(k, run)
}

// bytes returns the memory of a matrix, with any slack.
func (m matrix) bytes() []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&m.data[0])), 4*len(m.data)+stream.Slack)
}

func copyRows(dst, src matrix, height, width int) {
	move.Rows(dst.bytes(), src.bytes(), 4*dst.stride, 4*src.stride, 4*width, height)
}
