package denoise

import (
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/accelnode/accelnode/host/task"
)

//go:generate go run -C ../_gen ./denoise -out ../denoise/denoise_amd64.s

func init() {
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		add := func(t *task.Task, prepare func(*task.Call) (task.Kernel, error)) {
			t.Variants = append(t.Variants, task.Variant{Name: "avx2", Kind: task.CPU, Prepare: prepare})
		}
		add(Roughness, roughnessAVX2)
		add(Level, levelAVX2)
		add(Merge, mergeAVX2)
		add(Shrink, shrinkAVX2)
	}
}

// lanes is the floats in a vector. The routines work on whole vectors, so they
// read into the slack of inputs, and write to scratch.
const lanes = 8

func vectors(floats int) int { return (floats + lanes - 1) / lanes }

func measure8(out, frame, neighbour *byte, framePitch, neighbourPitch, blocks int)
func measure16(out, frame, neighbour *byte, framePitch, neighbourPitch, blocks int)

func roughnessAVX2(c *task.Call) (task.Kernel, error) {
	measure := measure8
	if c.In[0].Elem.Bits == 16 {
		measure = measure16
	}
	return task.Kernel{Run: func(t *task.Tile) error {
		xs := t.Box[0]
		for frame := t.Box[2].Lo; frame < t.Box[2].Hi; frame++ {
			for y := t.Box[1].Lo; y < t.Box[1].Hi; y++ {
				own, other := from(t.In[0], xs.Lo*roughSide, y*roughSide, frame), from(t.In[1], xs.Lo*roughSide, y*roughSide, frame)
				measure(&from(t.Out[0], xs.Lo, y, frame)[0], &own[0], &other[0], t.In[0].Stride[1], t.In[1].Stride[1], xs.Len())
			}
		}
		return nil
	}}, nil
}

//go:noescape
func binVectors(out []binned, rough []uint32, top int32)

func levelAVX2(c *task.Call) (task.Kernel, error) {
	return task.Kernel{Run: func(t *task.Tile) error { return estimate(c, t, true) }}, nil
}

// A patchRow is a row of a patch with its margins. The generator knows its layout.
type patchRow struct {
	difference, column, weight, square, pull [patchWidth + lanes]float32
	_                                        [2 * lanes]float32 // spreads a column of rows over the cache's sets
}

type mergeWork struct {
	// Row y has the differences of row y − 2, and the sums of row y − 4.
	rows [patchHeight + window - 1]patchRow
	out  [4 * patchWidth]byte
}

func differ8(rows *patchRow, frame, neighbour *byte, framePitch, neighbourPitch, vectors, height int)
func differ16(rows *patchRow, frame, neighbour *byte, framePitch, neighbourPitch, vectors, height int)
func weigh(rows *patchRow, vectors, height int, least, most, slope float32)
func average8(out *byte, row *patchRow, frame *byte, vectors int, scale float32)
func average16(out *byte, row *patchRow, frame *byte, vectors int, scale float32)

func mergeAVX2(c *task.Call) (task.Kernel, error) {
	differ, average := differ8, average8
	if c.In[0].Elem.Bits == 16 {
		differ, average = differ16, average16
	}
	return task.Kernel{Scratch: int(unsafe.Sizeof(mergeWork{})), Run: func(t *task.Tile) error {
		w := (*mergeWork)(unsafe.Pointer(&t.Scratch[0]))
		rows := w.rows[window-1:]
		for y := range rows[:min(t.Box[1].Len(), patchHeight)] { // average leaves them clear
			clear(rows[y].weight[:])
			clear(rows[y].square[:])
			clear(rows[y].pull[:])
		}
		eachPatch(c, t, func(p patch) {
			corner := func(input int) *byte { return &from(t.In[input], p.x-mergeMargin, p.y-mergeMargin, p.frame)[0] }
			n := vectors(p.width)
			for i, trust := range p.trust {
				if input := firstNeighbour + i; trust != 0 {
					differ(&w.rows[0], corner(0), corner(input), t.In[0].Stride[1], t.In[input].Stride[1], n+1, p.height+window-1)
					weigh(&rows[0], n, p.height, p.ramp.least, p.ramp.most, p.ramp.slope)
				}
			}
			own, out := from(t.In[0], p.x, p.y, p.frame), from(t.Out[0], p.x, p.y, p.frame)
			for y := range p.height {
				average(&w.out[0], &rows[y], &own[y*t.In[0].Stride[1]], n, p.scale)
				copy(out[y*t.Out[0].Stride[1]:], w.out[:4*p.width])
			}
		})
		return nil
	}}, nil
}

// A lane holds one block, or one pair of columns, so nothing is ever transposed.
type laneRow [stripWidth/hop + 12]float32

// shrinkWork is the state of a strip. The generator knows its layout.
type shrinkWork struct {
	columns  [side][hop]laneRow         // by vertical frequency and parity
	blocks   [side][side]laneRow        // shrunken, by vertical frequency and column
	pending  [shrinkMargin][hop]laneRow // by row and parity
	spectrum [2][side][side][lanes]float32
	out      [hop][256]byte
	tuning
}

func transformDown(work *shrinkWork, merged *byte, pitch, vectors int)
func shrinkAcross(work *shrinkWork, middle *byte, gains *[side]line, thresholds *[2 * side]float32, vectors int)
func transformUp8(work *shrinkWork, vectors int, scale, limit float32)
func transformUp16(work *shrinkWork, vectors int, scale, limit float32)

func shrinkAVX2(c *task.Call) (task.Kernel, error) {
	transformUp, size := transformUp8, c.Out[0].Elem.Size()
	if size == 2 {
		transformUp = transformUp16
	}
	return task.Kernel{Scratch: int(unsafe.Sizeof(shrinkWork{})), Run: func(t *task.Tile) error {
		w := (*shrinkWork)(unsafe.Pointer(&t.Scratch[0]))
		eachBand(c, t, &w.tuning, func(b band) {
			left, pairs := b.x-shrinkMargin, b.width/hop
			transformDown(w, &from(t.In[0], left, b.y, b.frame)[0], t.In[0].Stride[1], vectors(pairs+shrinkMargin))
			shrinkAcross(w, &from(t.In[0], left+side/2, b.y+side/2, b.frame)[0], &gains, &w.thresholds, vectors(pairs+overlaps-1))
			transformUp(w, vectors(pairs), w.scale, w.limit)
			for y := 0; y < hop && b.kept; y++ {
				copy(from(t.Out[0], b.x, b.y+y, b.frame), w.out[y][:b.width*size])
			}
		})
		return nil
	}}, nil
}
