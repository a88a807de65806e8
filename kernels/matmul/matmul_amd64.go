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

// packed is a kernel's scratch.
type packed struct {
	a     [rows * run]float32
	zeros [band]float32
	edge  [thin * band]float32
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

var avx2 = task.Variant{Name: "avx2", Kind: task.CPU, Prepare: func(c *task.Call) (task.Kernel, error) {
	return task.Kernel{Scratch: int(unsafe.Sizeof(packed{})), Run: func(t *task.Tile) error {
		s := (*packed)(unsafe.Pointer(&t.Scratch[0]))
		clear(s.zeros[:])
		for i := range t.Box[2:].Volume() {
			if p := nthProduct(c, t, i); p.n <= thin && p.m > thin {
				s.turned(p)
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

// turned computes a thin product as the transpose of bᵀ × aᵀ, whose rows fill the lanes.
func (s *packed) turned(p product) {
	sums := matrix{s.edge[:], band}
	for y := 0; y < p.m; y += band {
		height := min(p.m-y, band)
		if clear(s.edge[:stream.CeilDiv(p.n, rows)*rows*band]); p.sums.data != nil {
			transpose(sums, p.sums.from(y, 0), height, p.n)
		}
		for first := 0; first < p.k; first += run {
			k := min(run, p.k-first)
			for i := 0; i < height; i += columns {
				// Transposes take 4 columns at least, which the slack allows.
				transpose(matrix{unsafe.Slice(&s.b[i/columns][0][0], run*columns), columns}, p.a.from(y+i, first), min(columns, height-i), max(k, 4))
			}
			for x := 0; x < p.n; x += rows {
				transpose(matrix{s.a[:], run}, p.b.from(first, x), k, min(rows, p.n-x))
				block := &s.edge[x*band]
				multiply(block, block, &s.a[0], &s.b[0][0][0], block, band, band, 0, k, stream.CeilDiv(height, columns))
			}
		}
		transpose(p.out.from(y, 0), sums, p.n, height)
	}
}

// bytes returns the memory of a matrix, with any slack.
func (m matrix) bytes() []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&m.data[0])), 4*len(m.data)+stream.Slack)
}

func copyRows(dst, src matrix, height, width int) {
	move.Rows(dst.bytes(), src.bytes(), 4*dst.stride, 4*src.stride, 4*width, height)
}

// transpose takes the height and width of src.
func transpose(dst, src matrix, height, width int) {
	move.Sheet{To: dst.bytes(), ToRow: 4 * dst.stride, From: src.bytes(), Step: 4 * src.stride, FromRow: 4, Size: 4, Width: height, Height: width}.Fast()
}
